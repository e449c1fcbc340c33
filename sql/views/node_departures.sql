-- One row per node that was removed, with the cause that the evidence proves. A node that went with its cluster is not
-- here. node_departures_between(start, stop) reads a range faster.
--
-- node_uid: The node's uid. If neither a snapshot nor an Event gave one, its name and first Event's time, as name@time.
-- gone_at: The first snapshot after the node went.
-- cause: interrupted, scaled_down, consolidated, drifted, expired, upgraded, repaired, maintenance, unhealthy, group_terminated, drained, instance_gone or unknown. departure_rules chooses it.
-- evidence: The Event, taint, condition or NodeClaim that gave the cause, in words. NULL if the cause is unknown.
-- evidence_at: When that evidence first appeared.
-- pool: The node's last pool, or unknown.
-- instance_type: The node's last machine type, or unknown.
-- zone: The node's last zone, or unknown.
-- capacity_type: spot, on-demand, reserved or unknown, when last seen.
-- lifetime_hours: As in node_lifetimes. For a node known only from Events, from its start to its removal or last Event; NULL if no Event shows its start.
-- created_at: When the Node was created, or for one known only from Events, when its kubelet started.
-- last_seen_at: The last observation with the node, or for one known only from Events, its last Event.
-- removed_at: When an Event reported that the Node was deleted. NULL if none did.
-- removal_hint: As in node_lifetimes: what its last taints suggest, which is not proof.
-- is_from_events: True if it came and went between two snapshots, and is known only from Events.
-- were_events_collected: False if the cluster's Events were not collected at that time, so that unknown says nothing.
create view node_departures as
select
    cluster, node_uid, node_name, gone_at, cause, evidence, evidence_at, pool, instance_type, zone, capacity_type,
    lifetime_hours, created_at, last_seen_at, removed_at, removal_hint, is_virtual, is_from_events, were_events_collected
from node_departures_between('0001-01-02', '9999-01-01')
