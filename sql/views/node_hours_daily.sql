-- One row per node and UTC day: how long it existed, with what joins it to a bill. Hours run from started_at in
-- node_lifetimes and stop at the cluster's last observation. node_hours_between(start, stop) reads a range faster.
--
-- day: The UTC day.
-- zone: The node's last zone, or unknown.
-- pool: The node's last pool, or unknown.
-- instance_type: The node's last machine type, or unknown.
-- capacity_type: spot, on-demand, reserved or unknown, when last seen.
-- hours_min: Hours until the last observation with the node.
-- hours_max: Hours until the first observation without it.
-- hours: Midway between the two.
-- cpu_hours: hours times its cores. 0 for a virtual node.
-- gpu_hours: hours times the most physical GPUs that it ever showed. 0 for a virtual node.
-- gpu_hours_min: The same for hours_min.
-- gpu_hours_max: The same for hours_max.
-- memory_gib_hours: hours times its memory in GiB. 0 for a virtual node.
create view node_hours_daily as
select
    day, cluster, node_uid, node_name, provider, region, zone, pool, instance_type, capacity_type, instance_id, is_virtual,
    hours_min, hours_max, hours, cpu_hours, gpu_hours, gpu_hours_min, gpu_hours_max, memory_gib_hours
from node_hours_between('0001-01-01', '9999-01-01')
