-- One row per UTC day, pool, capacity type, workload and set of labels with what its pods requested, and one with no
-- workload, which has what the machines offered. The amounts are as in utilisation_daily.
--
-- grain: day cluster pool capacity_type namespace workload_kind workload pod_labels namespace_labels
-- inputs: Node Pod Namespace
-- time: day
--
-- namespace: The pods' namespace. NULL in the machines' own row.
-- workload_kind: What controls the pods. NULL in the machines' own row.
-- workload: Its name. NULL in the machines' own row.
select
    day, cluster, pool, capacity_type, namespace, workload_kind, workload, pod_labels, namespace_labels,
    min(counted_from) as counted_from,
    max(surely_until) as surely_until,
    max(possibly_until) as possibly_until,
    round(sum(columns('^hours$|^known_hours$|_allocatable_|_requested_')), 9)
from node_requests(start, stop)
group by all
