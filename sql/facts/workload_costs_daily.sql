-- One row per UTC day, pool, capacity type, workload, set of labels, currency and source: the workload's part of what the
-- nodes cost. The rows add up to those of node_costs_daily. workload_costs_between(start, stop) has the same for each node.
--
-- grain: day cluster pool capacity_type namespace workload_kind workload pod_labels namespace_labels currency source
-- inputs: Node Pod Namespace bill_charges prices
-- time: day
--
-- namespace: The pods' namespace; (idle) for what no pod requested, and (unknown) for the time in which pods are not known.
-- workload_kind: What controls the pods, or (idle) or (unknown).
-- workload: Its name, or (idle) or (unknown).
-- hours: Its part of the nodes' hours.
-- cost: Its part of the nodes' cost. NULL if they have none.
-- currency: The currency's code, or NULL with no cost. Group by it whenever you add costs.
-- source: billed, estimated or unknown.
-- unpriced_hours: The hours that cost leaves out.
select
    day, cluster, pool, capacity_type, namespace, workload_kind, workload, pod_labels, namespace_labels, currency, source,
    round(sum(hours), 9) as hours,
    round(sum(cost), 9) as cost,
    round(sum(unpriced_hours), 9) as unpriced_hours,
    min(counted_from) as counted_from,
    max(surely_until) as surely_until,
    max(possibly_until) as possibly_until
from workload_costs(start, stop)
group by all
