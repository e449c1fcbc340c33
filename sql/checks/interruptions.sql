-- In a cluster's last observed hour, at least the threshold's number of nodes were interrupted, and over three times
-- as many as in an average hour of the week before.
--
-- threshold: 5
-- needs: Event
with counts as (
    select
        cluster,
        count(*) filter (hours_between(gone_at, last_ok_at) < 1) as in_hour,
        count(*) filter (hours_between(gone_at, last_ok_at) between 1 and 169) as in_week,
        greatest(least(hours_between(first_ok_at, last_ok_at) - 1, 168), 1) as hours_before
    from node_departures_between(
        (select min(last_ok_at) - interval 169 hour from clusters where state <> 'retired'), '9999-01-01'
    )
    join clusters using (cluster)
    where cause = 'interrupted' and state <> 'retired'
    group by cluster, first_ok_at, last_ok_at
)

select cluster, format('{} nodes interrupted in an hour, and {} in the week before', in_hour, in_week) as detail
from counts
where in_hour >= $threshold and in_hour > 3 * in_week / hours_before
