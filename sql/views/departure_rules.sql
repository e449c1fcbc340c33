-- One row per rule that gives a departure its cause. Of the rules that a node's evidence meets, the first one counts.
--
-- position: The rule's place in the order.
-- cause: The cause that it gives.
-- evidence_kind: event, taint, condition (one that is True) or claim (the node's NodeClaim).
-- name: The Event's reason, the taint's key, the condition's type, or for a claim DisruptionReason or expireAfter.
-- matching: A regular expression that the message must contain. For DisruptionReason, the message is its reason.
-- not_matching: A regular expression that the message must not contain.
-- cancelled_by: The reason of an Event that withdraws the evidence, if it comes at the same time or later.
create view departure_rules as
select position, cause, evidence_kind, name, matching, not_matching, cancelled_by
from (
    values
    (10, 'interrupted', 'event', 'SpotInterrupted', null, null, null),
    (11, 'interrupted', 'event', 'SpotInterruption', null, null, null),
    -- In its default log format, aws-node-termination-handler gives every notice from its queue this reason.
    (12, 'interrupted', 'event', 'SQSTermination', '(?i)^Spot Interruption', null, null),
    (13, 'interrupted', 'taint', 'aws-node-termination-handler/spot-itn', null, null, null),
    -- AKS also raises PreemptScheduled when its metadata service does not answer.
    (14, 'interrupted', 'event', 'PreemptScheduled', '(?i)Preempt (Scheduled|Started)', 'IMDS query failed', null),
    (15, 'interrupted', 'event', 'VMEventScheduled', '(?i)Preempt (Scheduled|Started)', null, null),
    (16, 'interrupted', 'condition', 'VMEventScheduled', '(?i)Preempt (Scheduled|Started)', null, null),

    (20, 'maintenance', 'event', 'InstanceUnhealthy', null, null, null),
    (21, 'maintenance', 'event', 'ScheduledEvent', null, null, 'NodeSchedulable'),
    (22, 'maintenance', 'taint', 'aws-node-termination-handler/scheduled-maintenance', null, null, 'NodeSchedulable'),

    (30, 'repaired', 'event', 'DisruptionTerminating', '(?i): *Unhealthy', null, null),
    (31, 'repaired', 'event', 'NodeReimageStart', null, null, 'NodeReady'),
    (32, 'repaired', 'event', 'NodeRedeployStart', null, null, 'NodeReady'),

    -- AKS reports success once the new node has taken the old one's name.
    (40, 'upgraded', 'event', 'Upgrade', null, '^Successfully', 'NodeSchedulable'),
    (41, 'upgraded', 'event', 'Surge', null, null, null),

    (50, 'drifted', 'event', 'DisruptionTerminating', '(?i): *Drift', null, null),
    (51, 'expired', 'event', 'DisruptionTerminating', '(?i): *Expir', null, null),
    (52, 'consolidated', 'event', 'DisruptionTerminating', '(?i): *(Underutilized|Empt|Consolidat)', null, null),
    (53, 'drifted', 'claim', 'DisruptionReason', '^Drifted$', null, null),
    (54, 'consolidated', 'claim', 'DisruptionReason', '^(Underutilized|Empty)$', null, null),

    (60, 'scaled_down', 'event', 'ScaleDown', null, null, 'ScaleDownFailed'),
    (61, 'scaled_down', 'event', 'ScaleDownEmpty', null, null, 'ScaleDownFailed'),
    (62, 'scaled_down', 'taint', 'ToBeDeletedByClusterAutoscaler', null, null, 'ScaleDownFailed'),

    -- Karpenter reports no expiry, so this one is inferred, and yields to whatever is reported.
    (70, 'expired', 'claim', 'expireAfter', null, null, null),

    -- These two say how the node went, and not why.
    (80, 'drained', 'event', 'Drain', null, null, 'NodeSchedulable'),
    (90, 'instance_gone', 'event', 'DeletingNode', null, null, null)
) as rules (position, cause, evidence_kind, name, matching, not_matching, cancelled_by)
