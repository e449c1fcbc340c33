"""The nodes of the cluster `c` are seen at hours 0 and 10 and are gone at 20, unless a case says otherwise."""

import pytest

from nodeledger.warehouse.catalog import definitions
from tests.support.events import claim, event
from tests.support.nodes import hour, node, put
from tests.support.views import answers, labels, retire, stamp, taints

CORDONED = {"spec": {"unschedulable": True}}
STATUS = "cluster-autoscaler-status"
COMBINED = "(combined from similar events): "
HEALTH = "AWS Health scheduled change event received. Instance i-1 will be interrupted at 2026-01-01 \n"
STOPPED = "EC2 State Change event received. Instance i-1 went into stopping at 2026-01-01 \n"
GROUP = "ASG Lifecycle Termination event received. Instance will be interrupted at 2026-01-01 \n"
ADVISORY = "SpotRebalanceRecommendation Advisory: Thu, 01 Jan 2026"
CHANGED = 'Node condition PreemptionScheduled is now: True, reason: SpotEvictionIncoming, message: "{}"'


def case(cause, *events, claimed=None, **last):
    """An event is a reason, an hour and maybe a message. `last` is the node at hour 10, as keywords for `node`."""
    return cause, events, claimed, last


def scheduled(message, condition="VMEventScheduled"):
    return {"conditions": [{"type": condition, "status": "True", "message": message}]}


CASES = {
    "spot": case("interrupted", ("SpotInterrupted", 15), ("InstanceTerminating", 15.1), ("DeletingNode", 15.2)),
    "handler": case("interrupted", ("SpotInterruption", 15)),
    "queue": case("interrupted", ("SQSTermination", 15, "Spot Interruption notice for instance i-1 was sent at")),
    "queue-other": case("unknown", ("SQSTermination", 15, "Rebalance recommendation event received.")),
    "queue-old": case("interrupted", ("SQSTermination", 15, "Spot Interruption event received. Instance i-1 will be")),
    "queue-combined": case("interrupted", ("SQSTermination", 15, f"{COMBINED}Spot Interruption notice for instance")),
    "queue-health": case("maintenance", ("SQSTermination", 15, HEALTH), ("DeletingNode", 15.2)),
    "queue-health-undone": case("unknown", ("SQSTermination", 15, HEALTH), ("NodeSchedulable", 16)),
    "queue-group": case("group_terminated", ("SQSTermination", 15, GROUP), ("SQSTermination", 15.1, STOPPED)),
    "queue-launch": case("unknown", ("SQSTermination", 15, "ASG Lifecycle Launch event received. Instance was")),
    "queue-stopped": case("instance_gone", ("SQSTermination", 15, STOPPED)),
    "queue-silent": case("unknown", ("SQSTermination", 15, None)),
    "scheduled": case("maintenance", ("ScheduledEvent", 15, "instance-retirement will occur between")),
    "group": case(
        "group_terminated", ("ASGLifecycle", 15, "AST target lifecycle state received."), ("DeletingNode", 16)
    ),
    "group-taint": case(
        "group_terminated", spec=taints("aws-node-termination-handler/asg-lifecycle-termination=1:NoSchedule")
    ),
    "group-scaled-down": case("scaled_down", ("ScaleDown", 15), ("ASGLifecycle", 15.1, GROUP)),
    "group-spot": case("interrupted", ("SpotInterruption", 15), ("ASGLifecycle", 15.1, GROUP)),
    "stopped": case("instance_gone", ("StateChange", 15, STOPPED)),
    "started-again": case("unknown", ("StateChange", 15, STOPPED), ("NodeReady", 16)),
    "risk-taint": case("unknown", spec=taints("aws-node-termination-handler/rebalance-recommendation=1:NoSchedule")),
    "spot-taint": case("interrupted", spec=taints("aws-node-termination-handler/spot-itn=1:NoSchedule")),
    "risk": case("unknown", ("SpotRebalanceRecommendation", 15), ("RebalanceRecommendation", 15)),
    "echoes": case("unknown", ("InstanceTerminating", 15), ("Shutdown", 15)),
    "stopping": case("instance_gone", ("InstanceStopping", 15)),
    "terminated": case(
        "instance_gone", ("InstanceTerminating", 12), ("TerminatingOnInterruption", 12), claimed={"expire_after": "15h"}
    ),
    "reservation": case(
        "interrupted", ("CapacityReservationInstanceInterrupted", 15), ("TerminatingOnInterruption", 15)
    ),
    "eviction": case("interrupted", ("SpotEvictionIncoming", 15, "Preempt Started.")),
    "eviction-quoted": case("interrupted", ("SpotEvictionIncoming", 15, CHANGED.format("Preempt Scheduled: Thu, 0"))),
    "eviction-condition": case("interrupted", **scheduled("Preempt Scheduled: Thu, 01", "PreemptionScheduled")),
    "advisory": case("unknown", ("SpotEvictionIncoming", 15, CHANGED.format(ADVISORY))),
    "advisory-condition": case("unknown", **scheduled(ADVISORY, "PreemptionScheduled")),
    "preempted": case("interrupted", ("PreemptScheduled", 15, "Preempt Scheduled: Thu, 01 Jan 2026")),
    "timeout": case("unknown", ("PreemptScheduled", 15, "IMDS query failed, exit code: 28")),
    "notice": case("interrupted", **scheduled("Preempt Scheduled: Thu, 01 Jan 2026")),
    "freeze": case("unknown", **scheduled("Freeze Scheduled: Thu, 01 Jan 2026")),
    "gke": case("unknown", spec=taints("cloud.google.com/impending-node-termination:NoSchedule")),
    "disrupted": case("unknown", spec=taints("karpenter.sh/disrupted:NoSchedule")),
    "health": case("unhealthy", ("InstanceUnhealthy", 15), ("TerminatingOnInterruption", 15)),
    "reimaged": case("repaired", ("NodeReimageStart", 15)),
    "recovered": case("unknown", ("NodeReimageStart", 15), ("NodeReady", 16)),
    "repair": case("repaired", ("DisruptionTerminating", 15, "Disrupting Node: Unhealthy")),
    "repair-chosen": case("repaired", claimed={"DisruptionReason": "Unhealthy"}),
    "rebooted": case("unknown", ("NodeReady", 11), claimed={"DisruptionReason": "Unhealthy"}),
    "repair-blocked": case("unknown", ("NodeRepairBlocked", 15)),
    "upgrade": case("upgraded", ("Drain", 15), ("Upgrade", 15.1, "Deleting node from API server")),
    "upgrade-done": case("unknown", ("Upgrade", 9.9, "Successfully upgraded node")),
    "upgrade-done-combined": case("unknown", ("Upgrade", 9.9, f"{COMBINED}Successfully upgraded node")),
    "upgrade-uncordoned": case(
        "upgraded", ("Drain", 15), ("Upgrade", 15.1, "Deleting node a from API server"), ("NodeSchedulable", 15.101)
    ),
    "upgrade-undone": case("unknown", ("Upgrade", 15, "Soak duration 5m0s after draining"), ("NodeSchedulable", 16)),
    "surge": case("upgraded", ("Surge", 15, "Removing surge node: a"), ("Drain", 15)),
    "surge-kept": case("scaled_down", ("Surge", 9.9, "Created a surge node a for agentpool b"), ("ScaleDown", 15)),
    "drain": case("drained", ("Drain", 15)),
    "drain-undone": case("unknown", ("Drain", 15), ("NodeSchedulable", 16)),
    "slow-drain": case("drained", ("Drain", 2), **CORDONED),
    "underused": case("consolidated", ("DisruptionTerminating", 15, "Disrupting Node: Underutilized/Delete")),
    "empty": case("consolidated", ("DisruptionTerminating", 15, "Disrupting Node: Empty")),
    "drift": case("drifted", ("DisruptionTerminating", 15, "Disrupting Node: Drifted")),
    "new-reason": case("unknown", ("DisruptionTerminating", 15, "Disrupting Node: Bored")),
    "chosen": case("drifted", claimed={"DisruptionReason": "Drifted"}),
    "eligible": case("unknown", claimed={"Drifted": "AMIDrift", "Consolidatable": "Consolidatable"}),
    "expiry": case("expired", claimed={"expire_after": "15h"}),
    "not-yet": case("unknown", claimed={"expire_after": "21h"}),
    "removed-first": case("unknown", ("RemovingNode", 12), claimed={"expire_after": "15h"}),
    "deleted-first": case("unknown", claimed={"expire_after": "15h", "deleted": 9}),
    "slow-expiry": case("expired", claimed={"expire_after": "3h", "deleted": 3}, **CORDONED),
    "scale-down": case("scaled_down", ("ScaleDown", 15)),
    "failed": case("unknown", ("ScaleDown", 15), ("ScaleDownFailed", 15.1)),
    "tried-again": case("scaled_down", ("ScaleDown", 15), ("ScaleDownFailed", 15.1), ("ScaleDown", 16)),
    "outlived": case("unknown", ("ScaleDown", 2)),
    "marked": case("scaled_down", spec=taints("ToBeDeletedByClusterAutoscaler=1:NoSchedule")),
    "unmarked": case("unknown", ("ScaleDownFailed", 11), spec=taints("ToBeDeletedByClusterAutoscaler=1:NoSchedule")),
    "candidate": case("unknown", spec=taints("DeletionCandidateOfClusterAutoscaler=1:PreferNoSchedule")),
    "vanished": case("instance_gone", ("NodeNotReady", 15), ("DeletingNode", 15.1), ("RemovingNode", 15.1)),
    "vanished-old": case(
        "instance_gone",
        ("Deleting node a because it does not exist in the cloud provider", 15, "Node a event: DeletingNode"),
    ),
}


def record(w):
    put(w, "c", 0, [node(name) for name in CASES])
    put(w, "c", 10, [node(name, **last) for name, (*_, last) in CASES.items()])
    put(w, "c", 10, [claim(f"{n}-claim", n, **c) for n, (_, _, c, _) in CASES.items() if c], kind="NodeClaim")
    put(w, "c", 20, [])
    put(w, "c", 20, [], kind="NodeClaim")
    put(w, "c", 20, [event(name, *each) for name, (_, events, *_) in CASES.items() for each in events], kind="Event")

    put(w, "indirect", 0, [node("a"), node("b"), node("abandoned")])
    put(w, "indirect", 0, [claim("x", "a"), claim("y", "abandoned", DisruptionReason="Empty")], kind="NodeClaim")
    put(w, "indirect", 0.5, [claim("x", "a"), claim("y", "abandoned")], kind="NodeClaim")
    put(w, "indirect", 1, [])
    about_others = [
        event("x", "DisruptionTerminating", 0.7, "Disrupting NodeClaim: Drifted", kind="NodeClaim", uid="uid-x"),
        event(STATUS, "ScaleDownEmpty", 0.7, 'Scale-down: removing empty node "b"', kind="ConfigMap"),
    ]
    put(w, "indirect", 1, about_others, kind="Event")

    record_reuse(w)
    record_unseen(w)
    record_combined(w)
    record_early(w)

    put(w, "blind", 0, [node("a"), node("b")])
    put(w, "blind", 1, [node("b")])
    put(w, "blind", 1, kind="Event", status="failed", error_class="forbidden", error="no")
    retire(w, "blind", 2)


def record_reuse(w):
    """Each name has one node from hour 0 and another from 5.1. They are seen at 0 and at 6, and all are gone at 7."""
    names = ("by-time", "by-name", "late", "repeated", "second", "claimed")
    put(w, "reuse", 0, [node(name, uid=f"old-{name}") for name in names])
    put(w, "reuse", 0, [claim("x", "claimed", DisruptionReason="Drifted")], kind="NodeClaim")
    put(w, "reuse", 6, [node(name, uid=f"new-{name}", created=hour(5.1)) for name in names])
    put(w, "reuse", 6, [claim("y", "claimed", created=5.08)], kind="NodeClaim")
    put(w, "reuse", 7, [])
    repeated = event("repeated", "SpotInterruption", 5)
    events = [
        event("by-time", "SpotInterrupted", 5.05),
        event("by-time", "Starting", 5.09, uid="by-time"),
        event("by-name", "Drain", 5, uid="by-name"),
        event("late", "ScaleDown", 5.2, uid="old-late"),
        repeated,
    ]
    put(w, "reuse", 6, events, kind="Event")
    again = repeated | {"lastTimestamp": stamp(6.5), "count": 2}
    put(w, "reuse", 7, [again, event("second", "ScaleDown", 6.5)], kind="Event")


def record_unseen(w):
    put(w, "unseen", 0, [node("stays"), node("reused")])
    put(w, "unseen", 4, [node("stays")])
    put(w, "unseen", 8, [node("stays"), node("slow", created=hour(4.01))])
    machine = labels("web", "spot", "m5.large", "z1")
    put(w, "unseen", 2, [claim("x", "claimed", created=1.9, labels=machine)], kind="NodeClaim")
    events = [
        event("short", "Starting", 1, uid="short"),
        event("short", "SpotInterruption", 1.4),
        event("short", "RemovingNode", 1.5, uid="uid-short"),
        event("nameless", "SpotInterrupted", 2),
        event("x", "SpotInterrupted", 2.5, kind="NodeClaim"),
        *(event("twice", reason, at) for reason, at in [("Starting", 1), ("ScaleDown", 1.2), ("RemovingNode", 1.25)]),
        *(event("twice", reason, at) for reason, at in [("Starting", 2), ("NodeReady", 2.1), ("RemovingNode", 3)]),
        event("reused", "RemovingNode", 1, uid="uid-reused"),
        event("reused", "Starting", 1.5),
        event("reused", "SpotInterruption", 1.75),
        event("never-joined", "Starting", 1),
        event("slow", "Starting", 3.99),
        event("before-the-record", "SpotInterrupted", -0.5),
    ]
    put(w, "unseen", 4, events, kind="Event")
    put(w, "unseen", 9, [event("not-missed-yet", "SpotInterrupted", 8.5, uid="u")], kind="Event")


def record_combined(w):
    """One Event names two nodes in turn. It began before the second was created."""
    put(w, "combined", 0, [node("a")])
    put(w, "combined", 1, [node("a"), node("b", created=hour(0.9))])
    put(w, "combined", 2, [])
    put(w, "combined", 2, [], kind="Event")
    first = event(STATUS, "ScaleDownEmpty", 0.5, kind="ConfigMap")
    for times, (name, at) in enumerate([("a", 1.2), ("b", 1.4)], 20):
        message = f'{COMBINED}Scale-down: removing empty node "{name}"'
        put(w, "combined", at, [first | {"message": message, "lastTimestamp": stamp(at), "count": times}], kind="Event")


def record_early(w):
    """Two nodes stay, after Events from just before their creation. Another goes before any snapshot sees it."""
    put(w, "early", 0, [])
    put(w, "early", 1, [node(name, created=hour(0.5)) for name in ("timeout", "launch")])
    events = [
        event("timeout", "PreemptScheduled", 0.49, "IMDS query failed, exit code: 28"),
        event("launch", "SQSTermination", 0.49, "ASG Lifecycle Launch event received."),
        event("reserved", "CapacityReservationInstanceInterrupted", 0.5),
    ]
    put(w, "early", 1, events, kind="Event")


@pytest.fixture(scope="module")
def causes(recorded):
    return dict(answers(recorded, "select node_name, cause from node_departures where cluster = 'c' order by 1"))


@pytest.mark.parametrize("name", CASES)
def test_only_what_the_evidence_proves_is_a_cause(causes, name):
    assert causes[name] == CASES[name][0]


def test_evidence_reaches_a_node_through_its_claim_or_the_autoscalers_message(ask):
    assert ask("select node_name, cause, evidence from node_departures where cluster = 'indirect' order by 1") == [
        ("a", "drifted", "Event DisruptionTerminating from kubelet: Disrupting NodeClaim: Drifted"),
        ("abandoned", "unknown", None),
        ("b", "scaled_down", 'Event ScaleDownEmpty from kubelet: Scale-down: removing empty node "b"'),
    ]


def test_a_combined_event_stands_for_its_last_occurrence(ask):
    assert ask("select node_uid, cause, evidence_at from node_departures where cluster = 'combined' order by 1") == [
        ("uid-a", "scaled_down", pytest.approx(1.2)),
        ("uid-b", "scaled_down", pytest.approx(1.4)),
    ]
    assert ask("select message, count from node_kube_events where cluster = 'combined' and node_name = 'b'") == [
        ('Scale-down: removing empty node "b"', 1)
    ]


def test_a_rules_reason_without_its_message_makes_no_departure(ask):
    assert ask("select node_name from node_departures where cluster = 'early'") == [("reserved",)]
    assert ask("select node_uid from node_kube_events where cluster = 'early' and not is_from_events order by 1") == [
        ("uid-launch",),
        ("uid-timeout",),
    ]


def test_a_reservation_that_was_taken_back_is_not_spot(ask):
    assert ask("select cause, capacity_type from node_departures where cluster = 'early'") == [
        ("interrupted", "reserved")
    ]


def test_evidence_goes_to_the_node_that_had_the_name(ask):
    found = "select node_name, list(cause order by gone_at) from node_departures where cluster = 'reuse' group by 1"
    assert dict(ask(f"{found} order by 1")) == {
        "by-time": ["interrupted", "unknown"],
        "by-name": ["drained", "unknown"],
        "late": ["scaled_down", "unknown"],
        "repeated": ["interrupted", "interrupted"],
        "second": ["unknown", "scaled_down"],
        "claimed": ["drifted", "unknown"],
    }
    assert ask("select node_uid from node_kube_events where cluster = 'reuse' and reason = 'Starting'") == [
        ("new-by-time",)
    ]


def test_a_node_between_two_snapshots_is_counted_and_marked(ask):
    columns = "node_uid, is_from_events, gone_at, cause, pool, capacity_type, lifetime_hours"
    assert ask(f"select {columns} from node_departures where cluster = 'unseen' order by 1") == [
        (f"claimed@{stamp(2.5)}", True, 4, "interrupted", "web", "spot", None),
        (f"nameless@{stamp(2)}", True, 4, "interrupted", "unknown", "spot", None),
        (f"reused@{stamp(1.5)}", True, 4, "interrupted", "unknown", "spot", 0.25),
        (f"twice@{stamp(1)}", True, 4, "scaled_down", "unknown", "unknown", 0.25),
        (f"twice@{stamp(2)}", True, 4, "unknown", "unknown", "unknown", 1),
        ("uid-reused", False, 4, "unknown", "unknown", "unknown", 2),
        ("uid-short", True, 4, "interrupted", "unknown", "spot", 0.5),
    ]


def test_the_departures_that_were_seen_are_the_removals_of_node_lifetimes(ask):
    columns = "select cluster, node_uid, gone_at, lifetime_hours, removal_hint"
    removed = ask(f"{columns} from node_lifetimes where ended_by = 'removed' order by all")
    assert ask(f"{columns} from node_departures where not is_from_events order by all") == removed


def test_unknown_says_whether_events_were_collected(ask):
    """The one list of `c` came ten hours after its nodes were last seen, and that of `indirect` one hour after."""
    known = "select distinct cluster, were_events_collected from node_departures"
    found = ask(f"{known} where cluster in ('blind', 'c', 'indirect') order by all")
    assert found == [("blind", False), ("c", False), ("indirect", True)]
    assert ask("from event_coverage where cluster = 'reuse'") == [("reuse", 5, 7)]


@pytest.mark.parametrize("at", [4, 7, 20])
def test_a_range_gives_the_views_rows(ask, at):
    whole = ask(f"from node_departures where gone_at = '{stamp(at)}' order by all")
    assert whole
    assert ask(f"from node_departures_between('{stamp(at)}', '{stamp(at)}') order by all") == whole


def test_the_rules_have_one_order_and_give_the_documented_causes(ask):
    [(rules, positions, causes)] = ask(
        "select count(*), count(distinct position), list_sort(list(distinct cause)) from departure_rules"
    )
    documented = definitions()["node_departures"].column_docs["cause"].partition(" or unknown")[0]
    assert (positions, causes) == (rules, sorted(documented.split(", ")))
