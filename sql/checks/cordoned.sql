-- A node has been cordoned for the threshold.
--
-- threshold: 1d
with cordoned as materialized (
    select cluster, node_uid, node_name from nodes where unschedulable
),

starts as (
    select cluster, node_uid, coalesce(max(valid_to) filter (not unschedulable), min(valid_from)) as began_at
    from nodes_history
    semi join cordoned using (cluster, node_uid)
    group by all
    union all
    select cluster, node_uid, added_at from taints where key = 'node.kubernetes.io/unschedulable'
)

select cluster, node_name, min(began_at) as since, 'no new pod can be scheduled on it' as detail
from cordoned
join starts using (cluster, node_uid)
join cluster_cadence using (cluster)
group by cluster, node_name, confirmed_at
having confirmed_at - since >= $threshold
