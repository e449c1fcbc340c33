-- One row per chosen cluster: is_stale, and the tags to group by as they were at the end of the time in question.
select cluster, $tags state = 'stale' as is_stale
from (select cluster, state from clusters where cluster in $clusters)
left join (
    from cluster_tag_periods where valid_from <= $latest and (valid_to is null or valid_to > $latest)
) using (cluster)
