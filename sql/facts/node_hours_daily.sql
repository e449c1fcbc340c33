-- One row per node and UTC day: how long it existed, with what joins it to a bill. A node whose pool, type or place
-- changed has a row for each. Hours run from started_at in node_lifetimes and stop at the cluster's last observation.
--
-- grain: day cluster node_uid node_name provider region zone pool instance_type capacity_type instance_id is_virtual
-- inputs: Node
-- time: day
--
-- hours_min: Hours until the last observation with the node.
-- hours_max: Hours until the first observation without it.
-- hours: Midway between the two.
-- cpu_hours: hours times its cores. 0 for a virtual node.
-- gpu_hours: hours times the physical GPUs that it had at the time. 0 for a virtual node.
-- gpu_hours_min: The same for hours_min.
-- gpu_hours_max: The same for hours_max.
-- memory_gib_hours: hours times its memory in GiB. 0 for a virtual node.
with spans as (
    from node_spans(start, stop)
)

select
    day, cluster, node_uid, node_name, provider, region, zone, pool, instance_type, capacity_type, instance_id, is_virtual,
    sum(hours_min) as hours_min,
    sum(hours_max) as hours_max,
    sum(hours) as hours,
    sum(columns(['cpu_hours', 'gpu_hours', 'gpu_hours_min', 'gpu_hours_max', 'memory_gib_hours']))
from span_hours('spans')
group by all
