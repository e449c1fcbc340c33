-- Nodes that lost Ready in the same snapshot: those that have not come back, then the largest groups.
--
-- These are the incidents report's episodes. Asking for the seen ones of Ready alone saves a join over all conditions.
with episodes as materialized (
    select cluster, node_uid, node_name, started_at, ended_at, ongoing, hours, reasons
    from condition_episodes_between($start, $stop, only_type := 'Ready')
    where was_seen and cluster in $clusters
)

select
    started_at,
    e.cluster,
    count(*) as nodes,
    case when not bool_or(ongoing) then max(ended_at) end as ended_at,
    max(hours) as hours,
    list_sort(list_distinct(list(coalesce(zone, 'unknown')))) as zones,
    list_sort(list_distinct(list(coalesce(pool, 'unknown')))) as pools,
    list_sort(list_distinct(flatten(list(reasons)))) as reasons,
    list_sort(list(e.node_name)) as node_names
from episodes as e
-- This leaves out the nodes that were born unready.
join nodes_history as n on n.cluster = e.cluster and n.node_uid = e.node_uid and n.valid_to = e.started_at
group by started_at, e.cluster
order by bool_or(ongoing) desc, nodes desc, started_at desc, e.cluster
