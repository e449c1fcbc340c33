import json

import pytest

from nodeledger.config import Config
from tests.support.events import event
from tests.support.nodes import hour, load, node, put
from tests.support.views import condition, fail, labels, stamp, taints

NAME = "ip-10-0-0-1.ec2.internal"


def machine(uid, instance, *addresses, spec=None, **more):
    listed = [{"type": "InternalIP", "address": address} for address in addresses]
    return node(NAME, uid=uid, spec={"providerID": f"aws:///z1/{instance}", **(spec or {})}, addresses=listed, **more)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    w = tmp_path_factory.mktemp("node") / "warehouse"

    def first(since, **more):
        return machine(
            "first",
            "i-0aaa",
            "10.0.0.1",
            "fd00::1",
            created=hour(0.5),
            labels=labels("web", "spot", "m6i"),
            conditions=[condition("Ready", "True", since)],
            **more,
        )

    other = node("10.9.9.9", info={"bootID": "other"})
    put(w, "c", 0, [other])
    put(w, "c", 1, [other, first(0.5)])
    fail(w, "c", 2)
    put(
        w,
        "c",
        3,
        [other, first(2.5, info={"bootID": "boot-2"}, spec=taints("ToBeDeletedByClusterAutoscaler:NoSchedule"))],
    )
    put(w, "c", 4, [other])
    put(w, "c", 6, [other, machine("second", "i-0bbb", "10.0.0.1", created=hour(5))])
    reports = [
        event(NAME, "ScaleDown", 3.5, "marked the node", source="autoscaler", firstTimestamp=stamp(2.9), count=2),
        event(NAME, "Starting", 4.99, "Starting kubelet."),
        event("brief.ec2.internal", "Starting", 4.5),
        event("brief.ec2.internal", "SpotInterrupted", 4.75, uid="brief-uid"),
        event("briefer", "SpotInterrupted", 4.75),
    ]
    put(w, "c", 6, reports, kind="Event")
    load(w, Config(duckdb="none"))
    return w


@pytest.fixture
def find(cli, recorded):
    return lambda *arguments: cli("node", *arguments, "--warehouse", recorded)


@pytest.mark.parametrize(
    ("arguments", "uids"),
    [
        (NAME, ["second", "first"]),
        ("IP-10-0-0-1", ["second", "first"]),
        ("10.0.0.1:9100", ["second", "first"]),
        ("fd00::1", ["first"]),
        ("[fd00::1]:9100", ["first"]),
        ("i-0bbb", ["second"]),
        ("aws:///z1/i-0aaa", ["first"]),
        ("first", ["first"]),
        ("brief", ["brief-uid"]),
        ("brief-uid", ["brief-uid"]),
        (f"briefer@{stamp(4.75)}", [f"briefer@{stamp(4.75)}"]),
        (f"10.0.0.1 --at {stamp(3.5)}", ["first"]),
        (f"10.0.0.1 --at {stamp(5.5)}", ["second"]),
    ],
)
def test_what_an_alert_gives_finds_the_node(find, arguments, uids):
    assert [story["node_uid"] for story in json.loads(find(*arguments.split(), "-o", "json").stdout)] == uids


def test_the_life_story(find):
    assert [" ".join(line.split()) for line in find("i-0aaa").stdout.splitlines()] == [
        f"{NAME} in c",
        "uid first",
        "pool web",
        "machine m6i, spot, i-0aaa",
        "addresses 10.0.0.1, fd00::1",
        "software v1.33.3",
        f"created {stamp(0.5)}",
        f"last seen {stamp(3)}, Ready, tainted ToBeDeletedByClusterAutoscaler:NoSchedule",
        f"gone by {stamp(4)}, after about 3h; its taints suggest scale-down",
        "cause scaled_down (Event ScaleDown from autoscaler: marked the node)",
        "",
        "observed_at event field old_value new_value",
        f"{stamp(1)} added",
        f"{stamp(2)} not_observed failing until {stamp(3)}",
        f"{stamp(3)} flapped Ready changed back at {stamp(2.5)}",
        f"{stamp(3)} rebooted boot_id boot-1 boot-2",
        f"{stamp(3)} tainted ToBeDeletedByClusterAutoscaler ToBeDeletedByClusterAutoscaler:NoSchedule",
        f"{stamp(3.5)} reported ScaleDown marked the node (2 times)",
        f"{stamp(4)} removed",
        "",
        "The machine's faults:",
        "started_at ended_at hours node_name class planned evidence",
        f"{stamp(2.5)} {stamp(2.5)} {NAME} not_ready removal Ready went bad and recovered between two snapshots",
    ]


def test_the_story_of_a_node_that_only_events_show(find):
    assert [" ".join(line.split()) for line in find("brief").stdout.splitlines()] == [
        "brief.ec2.internal in c",
        "uid brief-uid",
        "pool unknown",
        "machine spot",
        f"created {stamp(4.5)}",
        f"last seen {stamp(4.75)}, in an Event; no snapshot saw it",
        f"gone by {stamp(6)}, after about 15m",
        "cause interrupted (Event SpotInterrupted from kubelet)",
        "",
        "observed_at event field old_value new_value",
        f"{stamp(4.5)} reported Starting",
        f"{stamp(4.75)} reported SpotInterrupted",
    ]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("i-0aab", 1, 'Did you mean "i-0aaa"'),
        ("10", 1, "No node has had"),
        ("'%", 1, "A node that no snapshot saw is not recorded"),
        (f"10.0.0.1 --at {stamp(4.1)}", 1, f"It was gone by {stamp(4)}"),
        ("10.0.0.1 --limit 1", 0, "2 nodes match"),
    ],
)
def test_messages(find, arguments, status, message):
    result = find(*arguments.split())
    assert result.exit_code == status
    assert message in result.stderr
