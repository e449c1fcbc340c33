-- One row per pod that was on a node: at a time, or with none given at any time. Pods name their node, and a name is
-- reused, so a pod counts only while this node had it.
select
    p.namespace,
    p.name,
    p.workload_kind,
    p.workload,
    min(greatest(p.valid_from, n.valid_from)) as first_seen_at,
    arg_max_null(least(p.valid_to, n.valid_to), greatest(p.valid_from, n.valid_from)) as gone_at,
    arg_max(p.cpu_request, p.valid_from) as cpu_request,
    arg_max(p.memory_request_bytes, p.valid_from) as memory_request_bytes,
    arg_max(p.gpu_request, p.valid_from) as gpu_request
from (from nodes_history where cluster = $cluster and node_uid = $uid) as n
join (from pods_history where cluster = $cluster) as p
    on p.node_name = n.node_name and periods_overlap(p.valid_from, p.valid_to, n.valid_from, n.valid_to)
group by p.uid, p.namespace, p.name, p.workload_kind, p.workload
having $at::timestamptz is null or (first_seen_at <= $at and (gone_at is null or gone_at > $at))
order by gone_at desc nulls first, p.namespace, p.name
