-- One row per node: when it came and went, and what it was when last seen.
--
-- grain: cluster node_uid
-- inputs: Node
-- time: gone_at
-- begins: first_seen_at
-- current: with each load
--
-- pool: The node's last pool, or unknown.
-- instance_type: The node's last machine type, or unknown.
-- capacity_type: spot, on-demand, reserved or unknown, when last seen.
-- zone: The node's last zone, or unknown.
-- started_at: When it counts from: created_at, but no earlier than the cluster's record starts and no later than first_seen_at.
-- first_seen_at: The first observation with the node.
-- last_seen_at: The last observation with the node.
-- gone_at: The first snapshot without the node. NULL while it is there.
-- preexisting: True if it was in the cluster's first observation, or the first after a rebuild or a retirement.
-- ended_by: removed, or retired or rebuilt if it went with its cluster, which is not churn. NULL while it is there.
-- lifetime_hours: From created_at to midway between last_seen_at and gone_at. NULL unless it was removed.
-- reboots: How often its boot id was seen to change. NULL if it never reported one.
-- was_absent: True if it was missing from some snapshots, and came back under the same uid.
-- gpu_count: The most physical GPUs that it ever showed, since the device plugin registers late. NULL if they could not be counted.
-- last_taints: Its taints when last seen, as key=value:Effect.
-- removal_hint: What those taints say of why it went: disruption, interruption, repair, scale-down or shutdown.
select
    l.cluster, l.node_uid, node_name,
    coalesce(pool, 'unknown') as pool,
    coalesce(instance_type, 'unknown') as instance_type,
    coalesce(capacity_type, 'unknown') as capacity_type,
    coalesce(zone, 'unknown') as zone,
    created_at, started_at, first_seen_at, last_seen_at, gone_at, preexisting, ended_by, lifetime_hours, reboots,
    was_absent, last_taints, removal_hint, provider, region, instance_id, is_virtual, cpu_capacity, memory_capacity_bytes,
    most_gpus as gpu_count
from node_endings(start, stop) as l
join (from nodes_history where valid_to is null or valid_to >= start) as n
    on n.cluster = l.cluster and n.node_uid = l.node_uid and n.valid_from = l.last_version_at
