-- Which nodes went bad together, where, and for how long?
--
-- range: 7d
with episodes as materialized (
    from condition_episodes_between($start, $stop)
),

placed as (
    select cluster, node_uid, arg_max(pool, valid_from) as pool, arg_max(zone, valid_from) as zone
    from nodes_history
    semi join episodes using (cluster, node_uid)
    where valid_from <= $stop and (valid_to is null or valid_to >= $start)
    group by cluster, node_uid
)

select $by started_at, cluster, type,
    count(*) as nodes,
    case when not bool_or(ongoing) then max(ended_at) end as ended_at,
    max(hours) as hours,
    was_seen,
    array_to_string(list_sort(list_distinct(list(coalesce(zone, 'unknown')))), ' ') as zones,
    array_to_string(list_sort(list_distinct(list(coalesce(pool, 'unknown')))), ' ') as pools,
    nullif(array_to_string(list_sort(list_distinct(flatten(list(reasons)))), ' '), '') as reasons,
    is_stale,
    list_sort(list(node_name)) as node_names
from episodes
join placed using (cluster, node_uid)
join $scope using (cluster)
where $match is null or contains(lower(concat_ws(' ', node_name, pool, zone, type, reasons)), lower($match))
group by all
order by $by started_at, cluster, type, was_seen
