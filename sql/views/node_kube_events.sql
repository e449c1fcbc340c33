-- One row per Kubernetes Event and node that it concerns. Names are reused, so an Event with no uid goes to the node
-- that had the name at its time. An Event about a NodeClaim goes to the claim's node, if a snapshot showed the claim.
--
-- node_uid: The node's uid. If neither a snapshot nor an Event gave one, its name and first Event's time, as name@time.
-- uid: The Event's own uid.
-- object_kind: What the Event is about: Node, NodeClaim, or ConfigMap for the autoscaler's status.
-- type: Normal or Warning.
-- reason: What happened, in one word, such as SpotInterrupted.
-- message: What happened, in a sentence. An Event that Kubernetes combined from similar ones has no prefix here, and stands for its last occurrence only.
-- source: The component that reported it, such as kubelet or karpenter.
-- first_at: When it is first known to have happened to this node.
-- last_at: When it is last known to have happened to this node.
-- count: How many times it had happened by then, also to earlier nodes of this name.
-- is_by_uid: True if the Event gave the node's uid, false if it was placed by name and time.
-- is_from_events: True if no snapshot saw the node.
create view node_kube_events as
select
    cluster, node_uid, node_name, uid, object_kind, type, reason, message, source, first_at, last_at, count, is_by_uid,
    is_from_events
from kube_events_by_node('0001-01-02', '9999-01-01')
