-- One row per rule that gives a departure its cause. Of the rules that a node's evidence meets, the first one counts.
--
-- position: The rule's place in the order.
-- cause: The cause that it gives.
-- evidence_kind: event, taint, condition (one that is True), claim (the node's NodeClaim) or machine (what Cluster API says of it).
-- name: The Event's reason, the taint's key, the condition's type, for a claim DisruptionReason or expireAfter, and for a machine Remediated, UpToDate, RollingOut or a taint's key.
-- matching: A regular expression that the message must contain. For DisruptionReason, the message is its reason, and for Remediated that of the health check.
-- not_matching: A regular expression that the message must not contain.
-- cancelled_by: The reason of an Event that withdraws the evidence, if it comes at the same time or later.
create view departure_rules as
select position, cause, evidence_kind, name, matching, not_matching, cancelled_by
from (
    values
    -- In its default log format, aws-node-termination-handler gives every notice from its queue the reason
    -- SQSTermination. In its other format, and without a queue, each kind of notice has a reason of its own.
    (10, 'interrupted', 'event', 'SpotInterrupted', null, null, null),
    (11, 'interrupted', 'event', 'SpotInterruption', null, null, null),
    (12, 'interrupted', 'event', 'SQSTermination', '(?i)^Spot Interruption', null, null),
    (13, 'interrupted', 'taint', 'aws-node-termination-handler/spot-itn', null, null, null),
    -- AKS uses these names for rebalance advisories too, and when its metadata service does not answer.
    (14, 'interrupted', 'event', 'PreemptScheduled', '(?i)\bPreempt\s+(Scheduled|Started)', 'IMDS query failed', null),
    (15, 'interrupted', 'event', 'VMEventScheduled', '(?i)\bPreempt\s+(Scheduled|Started)', null, null),
    (16, 'interrupted', 'condition', 'VMEventScheduled', '(?i)\bPreempt\s+(Scheduled|Started)', null, null),
    (17, 'interrupted', 'event', 'SpotEvictionIncoming', '(?i)\bPreempt\s+(Scheduled|Started)', null, null),
    (18, 'interrupted', 'condition', 'PreemptionScheduled', '(?i)\bPreempt\s+(Scheduled|Started)', null, null),
    (19, 'interrupted', 'event', 'CapacityReservationInstanceInterrupted', null, null, null),

    (20, 'maintenance', 'event', 'SQSTermination', '(?i)^AWS Health', null, 'NodeSchedulable'),
    (21, 'maintenance', 'event', 'ScheduledEvent', null, null, 'NodeSchedulable'),
    (22, 'maintenance', 'taint', 'aws-node-termination-handler/scheduled-maintenance', null, null, 'NodeSchedulable'),
    -- Karpenter has one message for scheduled maintenance and for a failed status check.
    (25, 'unhealthy', 'event', 'InstanceUnhealthy', null, null, null),

    (30, 'repaired', 'event', 'DisruptionTerminating', '(?i): *Unhealthy', null, null),
    (31, 'repaired', 'event', 'NodeReimageStart', null, null, 'NodeReady'),
    (32, 'repaired', 'event', 'NodeRedeployStart', null, null, 'NodeReady'),
    -- Karpenter also sets this to reboot a node.
    (33, 'repaired', 'claim', 'DisruptionReason', '^Unhealthy$', null, 'NodeReady'),
    (34, 'repaired', 'machine', 'Remediated', null, '^NodeDeleted$', null),

    -- A kubelet can report NodeSchedulable when its cordoned Node is deleted, so that does not cancel a deletion.
    (40, 'upgraded', 'event', 'Upgrade', '^Deleting node', null, null),
    -- AKS reports success once the new node has taken the old one's name, and a surge node's creation on that node.
    (41, 'upgraded', 'event', 'Upgrade', null, '^Successfully', 'NodeSchedulable'),
    (42, 'upgraded', 'event', 'Surge', null, '^Created', null),

    (50, 'drifted', 'event', 'DisruptionTerminating', '(?i): *Drift', null, null),
    (51, 'expired', 'event', 'DisruptionTerminating', '(?i): *Expir', null, null),
    (52, 'consolidated', 'event', 'DisruptionTerminating', '(?i): *(Underutilized|Empt|Consolidat)', null, null),
    (53, 'drifted', 'claim', 'DisruptionReason', '^Drifted$', null, null),
    (54, 'consolidated', 'claim', 'DisruptionReason', '^(Underutilized|Empty)$', null, null),

    (60, 'scaled_down', 'event', 'ScaleDown', null, null, 'ScaleDownFailed'),
    (61, 'scaled_down', 'event', 'ScaleDownEmpty', null, null, 'ScaleDownFailed'),
    (62, 'scaled_down', 'taint', 'ToBeDeletedByClusterAutoscaler', null, null, 'ScaleDownFailed'),

    -- Karpenter reports this only if a notice from AWS started the deletion, so the node had not expired. With none of
    -- the notices above, the machine was stopped or terminated. InstanceTerminating follows its own deletions too.
    (65, 'instance_gone', 'event', 'TerminatingOnInterruption', null, null, null),

    -- A rollout marks every old Machine from its start, so it yields to whatever took one of them first.
    (66, 'upgraded', 'machine', 'UpToDate', null, null, null),
    (67, 'upgraded', 'machine', 'RollingOut', null, null, null),
    (68, 'upgraded', 'machine', 'node.cluster.x-k8s.io/outdated-revision', null, null, null),

    -- Karpenter reports no expiry, so this one is inferred, and yields to whatever is reported.
    (70, 'expired', 'claim', 'expireAfter', null, null, null),

    -- The rest say how the node went, and not why.
    (75, 'group_terminated', 'event', 'ASGLifecycle', null, null, null),
    (76, 'group_terminated', 'event', 'SQSTermination', '(?i)^ASG Lifecycle Termination', null, null),
    (77, 'group_terminated', 'taint', 'aws-node-termination-handler/asg-lifecycle-termination', null, null, null),
    (80, 'drained', 'event', 'Drain', null, null, 'NodeSchedulable'),
    (90, 'instance_gone', 'event', 'DeletingNode', null, null, null),
    -- A machine that was stopped can be started again.
    (91, 'instance_gone', 'event', 'InstanceStopping', null, null, 'NodeReady'),
    (92, 'instance_gone', 'event', 'StateChange', '(?i)^EC2 State Change', null, 'NodeReady'),
    (93, 'instance_gone', 'event', 'SQSTermination', '(?i)^EC2 State Change', null, 'NodeReady'),
    -- The Machine failed its check because its node had gone.
    (95, 'repaired', 'machine', 'Remediated', '^NodeDeleted$', null, null)
) as rules (position, cause, evidence_kind, name, matching, not_matching, cancelled_by)
