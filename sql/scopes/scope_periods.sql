-- One row per chosen cluster and period in which it had the chosen tags: is_stale, and the tags to group by. A row
-- at time t belongs to the period with scope_from <= t and t < scope_to.
select cluster, $tags state = 'stale' as is_stale,
    -- The first period in question stands for all before it, so that what began earlier is not lost.
    case when valid_from > $earliest then valid_from else '-infinity' end as scope_from,
    case when valid_to <= $latest then valid_to else 'infinity' end as scope_to
from (select cluster, state from clusters where cluster in $clusters)
left join (
    from cluster_tag_periods where valid_from <= $latest and (valid_to is null or valid_to > $earliest)
) using (cluster)
where $tagged
