-- One row per node: when it came and went, and what it was when last seen.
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
-- was_absent: True if it went and came back under the same uid.
-- gpu_count: The most physical GPUs that it ever showed, since the device plugin registers late. NULL if they could not be counted.
-- last_taints: Its taints when last seen, as key=value:Effect.
-- removal_hint: What those taints say of why it went: disruption, interruption, repair, scale-down or shutdown.
create view node_lifetimes as
from node_lifetimes_since(timestamptz '0001-01-01')
