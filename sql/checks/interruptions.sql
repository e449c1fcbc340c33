-- In a cluster's last observed hour, at least the threshold's number of nodes were interrupted, and over three times
-- as many as in an average hour of the week before.
--
-- threshold: 5
-- needs: Event
with counts as (
    select
        cluster,
        count(*) filter (hours_between(gone_at, confirmed_at) < 1) as in_hour,
        count(*) filter (hours_between(gone_at, confirmed_at) between 1 and 169) as in_week,
        greatest(least(hours_between(first_ok_at, confirmed_at) - 1, 168), 1) as hours_before
    from node_departures
    join cluster_cadence using (cluster)
    semi join (from clusters where state <> 'retired') using (cluster)
    where cause = 'interrupted'
    group by cluster, first_ok_at, confirmed_at
)

select cluster, format('{} nodes interrupted in an hour, and {} in the week before', in_hour, in_week) as detail
from counts
where in_hour >= $threshold and in_hour > 3 * in_week / hours_before
