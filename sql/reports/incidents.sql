-- Which nodes went bad together, where, and for how long?
--
-- range: 7d
-- has: node_name pool zone
-- shows: cluster
-- day: utc_day(started_at)
with episodes as materialized (
    from node_incidents($start, $stop)
),

-- Where a node was when its episode began, or when the range did.
placed as (
    select e.cluster, e.node_uid, observed_at,
        coalesce(arg_max(pool, valid_from), 'unknown') as pool,
        coalesce(arg_max(zone, valid_from), 'unknown') as zone
    from episodes as e
    join bridged('nodes_history', $start, $stop) as n
        on n.cluster = e.cluster and n.node_uid = e.node_uid and valid_from <= greatest(observed_at, $start)
    group by all
),

listed as (
    select $calendar *
    from episodes
    join placed using (cluster, node_uid, observed_at)
    $join_scope
    where scope_from <= started_at and started_at < scope_to
        and ($match is null or contains(lower(concat_ws(' ', node_name, pool, zone, type, reasons)), lower($match)))
)

select $by min(started_at) as started_at, cluster, type,
    count(distinct node_uid) as nodes,
    case when not bool_or(ongoing) then max(ended_at) end as ended_at,
    max(hours) as hours,
    was_seen,
    array_to_string(list_sort(list_distinct(list(zone))), ' ') as zones,
    array_to_string(list_sort(list_distinct(list(pool))), ' ') as pools,
    nullif(array_to_string(list_sort(list_distinct(flatten(list(reasons)))), ' '), '') as reasons,
    is_stale,
    list_sort(list(distinct node_name)) as node_names,
    first_observed_at as observed_at,
    nullif(array_to_string(list_sort(list_distinct(list(class))), ' '), '') as classes
from listed
group by all
order by $order started_at, cluster, type, was_seen
