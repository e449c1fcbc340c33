-- Which nodes went bad together, where, and for how long?
--
-- range: 7d
-- groups: pool zone
with episodes as materialized (
    from condition_episodes_between($start, $stop)
),

placed as (
    select cluster, node_uid,
        coalesce(arg_max(pool, valid_from), 'unknown') as pool,
        coalesce(arg_max(zone, valid_from), 'unknown') as zone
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
    array_to_string(list_sort(list_distinct(list(zone))), ' ') as zones,
    array_to_string(list_sort(list_distinct(list(pool))), ' ') as pools,
    nullif(array_to_string(list_sort(list_distinct(flatten(list(reasons)))), ' '), '') as reasons,
    is_stale,
    list_sort(list(node_name)) as node_names
from episodes
join placed using (cluster, node_uid)
join $node_scope using (cluster, node_uid)
where scope_from <= started_at and started_at < scope_to
    and ($match is null or contains(lower(concat_ws(' ', node_name, pool, zone, type, reasons)), lower($match)))
group by all
order by $by started_at, cluster, type, was_seen
