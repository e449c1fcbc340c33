import json

import pytest

from nodeledger import to_tables
from tests.support.events import claim, event
from tests.support.nodes import hour
from tests.support.views import stamp


def flattened(document):
    [table] = to_tables([document], kind=document["kind"], at="2026-01-01").values()
    return table.to_pylist(maps_as_pydicts="strict")


def test_both_apis_give_the_same_row():
    core = event("a", "Rebooted", 1, "boot id: 2", lastTimestamp=stamp(2), count=3, reportingComponent="kubelet")
    new = {
        "apiVersion": "events.k8s.io/v1",
        "kind": "Event",
        "metadata": core["metadata"],
        "regarding": {"kind": "Node", "name": "a"},
        "type": "Normal",
        "reason": "Rebooted",
        "note": "boot id: 2",
        "eventTime": None,
        "reportingController": "kubelet",
        "deprecatedSource": {"component": "kubelet"},
        "deprecatedFirstTimestamp": stamp(1),
        "deprecatedLastTimestamp": stamp(2),
        "deprecatedCount": 3,
    }
    [row] = flattened(core)
    assert flattened(new) == [row]
    columns = ("node_name", "message", "source", "first_at", "last_at", "count")
    assert [row[column] for column in columns] == ["a", "boot id: 2", "kubelet", hour(1), hour(2), 3]


@pytest.mark.parametrize(
    ("series", "last", "count"), [(None, 1, 1), ({"count": 7, "lastObservedTime": stamp(4)}, 4, 7)]
)
def test_a_new_style_event_has_its_times_and_count_elsewhere(series, last, count):
    unset = {"firstTimestamp": None, "lastTimestamp": "0001-01-01T00:00:00Z", "count": None}
    new = {"eventTime": "2026-01-01T01:00:00.000000Z", "reportingComponent": "kube-proxy", "series": series}
    [row] = flattened(event("a", "Starting", 0, source=None, **unset, **new))
    assert (row["first_at"], row["last_at"], row["count"], row["source"]) == (hour(1), hour(last), count, "kube-proxy")


@pytest.mark.parametrize(
    "message",
    [
        'Scale-down: removing empty node "ip-1.ec2.internal"',
        "Scale-down: removing empty node ip-1.ec2.internal",
        "Scale-down: empty node ip-1.ec2.internal removed",
        "Scale-down: removing node ip-1.ec2.internal, utilization: {0.1 0.2}, pods to reschedule: web",
        "Scale-down: node ip-1.ec2.internal removed with drain",
        "(combined from similar events): Scale-down: empty node ip-1.ec2.internal removed",
        "Scale-down: removing node ip-1.ec2.internal, utiliz ...",
    ],
)
def test_the_autoscaler_names_the_node_in_its_message(message):
    [row] = flattened(event("cluster-autoscaler-status", "ScaleDownEmpty", 1, message, kind="ConfigMap"))
    assert row["node_name"] == "ip-1.ec2.internal"


@pytest.mark.parametrize(
    "about",
    [
        {"kind": "Pod", "name": "web"},
        {"kind": "ConfigMap", "name": "cluster-autoscaler-status"},
        {"kind": "Node", "apiVersion": "longhorn.io/v1beta2", "name": "a"},
        {"kind": ["Node"]},
        "Node",
    ],
)
def test_an_event_that_concerns_no_node_is_left_out(about):
    assert flattened(event("a", "ScaledUpGroup", 1, "Scale-up: setting group size to 3", involvedObject=about)) == []


def test_what_an_exporter_adds_about_the_object_is_not_kept():
    about = {"kind": "Node", "name": "a", "annotations": {"token": "hunter2"}}
    assert "hunter2" not in repr(flattened(event("a", "Starting", 1, involvedObject=about)))


@pytest.mark.parametrize(("after", "hours"), [("720h", 720), ("1h30m0s", 1.5), ("Never", None), ("", None)])
def test_a_claim_expires_after_its_duration(after, hours):
    [row] = flattened(claim("c", "a", expire_after=after))
    assert row["expires_at"] == (hours and hour(hours))


def test_only_the_condition_disruption_reason_says_why_a_claim_is_removed():
    [eligible] = flattened(claim("c", "a", Drifted="NodePoolDrifted"))
    [chosen] = flattened(claim("c", "a", Drifted="NodePoolDrifted", DisruptionReason="Drifted"))
    assert (eligible["disruption_reason"], chosen["disruption_reason"]) == (None, "Drifted")
    assert len(json.loads(chosen["conditions"])) == 2
