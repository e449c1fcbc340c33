-- Nodes that lost Ready in the same snapshot, the largest groups first.
--
-- The join leaves out nodes that were born unready.
with episodes as (
    select cluster, node_uid, started_at, hours, ongoing
    from condition_episodes_between($start, $stop)
    where type = 'Ready' and was_seen and cluster in $clusters and started_at >= $start
)

select
    e.started_at,
    e.cluster,
    count(*) as nodes,
    list_sort(list_distinct(list(coalesce(zone, 'unknown')))) as zones,
    max(hours) as hours,
    bool_or(ongoing) as ongoing
from episodes as e
join nodes_history as n on n.cluster = e.cluster and n.node_uid = e.node_uid and n.valid_to = e.started_at
where n.valid_to between $start and $stop
group by e.started_at, e.cluster
order by nodes desc, started_at desc, e.cluster
