import json

import pytest

from nodeledger.config import Config
from tests.support.nodes import hour, load, node, put
from tests.support.views import condition, gke_pool, labels, retire, runtime_class, stamp, taints


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    w = tmp_path_factory.mktemp("diff") / "warehouse"
    before = node(
        "a",
        labels={"rack": "1"},
        annotations={"note": "x"},
        spec={"future": {"mode": "old"}, **taints("keep:NoSchedule", "old:NoSchedule")},
        images=[{"names": ["app:1"]}, {"names": ["base:1"]}],
        addresses=[{"type": "InternalIP", "address": "10.0.0.1"}],
        conditions=[condition("Ready", "True"), condition("DiskPressure", "False"), condition("PIDPressure", "False")],
    )
    after = node(
        "a",
        labels={"rack": "\x1b[2J"},
        annotations={"note": "y"},
        spec={"unschedulable": True, "providerID": "kind://a", "future": {"mode": "new"}, **taints("keep:NoSchedule")},
        info={"bootID": "boot-2"},
        images=[{"names": ["app:2"]}, {"names": ["base:1"]}],
        addresses=[{"type": "InternalIP", "address": "10.0.0.2"}],
        volumesInUse=["disk"],
        runtimeHandlers=[{"name": "kata"}],
        conditions=[
            condition("Ready", "True", 1),
            condition("DiskPressure", "True", 1),
            condition("PIDPressure", "False", 1),
        ],
    )
    reused = node("twin", uid="second", created=hour(2), labels=labels("web", "spot"), spec=taints("new:NoSchedule"))
    put(w, "c", 0, [before, node("back"), node("twin", uid="first")])
    put(w, "c", 1, [before, node("back", ready="False"), node("brief")])
    put(w, "c", 2, [after, node("back"), reused])
    put(w, "declares", 0, [])
    put(w, "declares", 0, [runtime_class("old")], kind="RuntimeClass")
    put(w, "declares", 2, [runtime_class("new")], kind="RuntimeClass")
    for at in (0, 2):
        put(w, "declares", at, [gke_pool("web", "c", nodeCount=at)], kind="ContainerNodePool")
    put(w, "late", 1, [node("a")])
    put(w, "retired", 0, [node("a")])
    retire(w, "retired", 1)
    load(w, Config(duckdb="none"))
    return w


@pytest.fixture
def diff(cli, recorded):
    return lambda *flags: cli("diff", "--from", stamp(0), "--to", stamp(2), "--warehouse", recorded, *flags)


def test_it_reads_like_a_review(diff):
    result = diff()
    assert result.stdout.splitlines() == [
        "c: 1 added, 1 removed, 1 changed",
        "+ twin  web, spot, v1.33.3",
        "- twin  v1.33.3",
        "~ a",
        "    address InternalIP: 10.0.0.1 -> 10.0.0.2",
        "    condition DiskPressure: False -> True",
        "    condition Ready.last_transition_at: 2026-01-01T00:00:00Z -> 2026-01-01T01:00:00Z",
        "    cordoned",
        "    .spec.future.mode: old -> new",
        "    provider_id: (none) -> kind://a",
        "    runtime handler kata: (none) -> reported",
        "    label rack: 1 -> \\u001b[2J",
        "    rebooted, boot_id: boot-1 -> boot-2",
        "    untainted old:NoSchedule",
        "    volume disk: (none) -> in use",
        "",
        "declares: 1 added, 1 removed, 1 changed",
        "+ RuntimeClass/new",
        "- RuntimeClass/old",
        "~ ContainerNodePool/c-web",
        "    .spec.nodeCount: 0 -> 2",
        "",
        "late: 1 there when the record starts",
        "* a  v1.33.3",
        "",
        "retired: 1 there when the record ends",
        "x a  v1.33.3",
    ]
    assert "1 node came and went in between" in result.stderr
    assert "late was first observed at 2026-01-01T01:00:00Z" in result.stderr


def test_images_and_annotations_come_on_request(diff):
    plain, full = (
        json.loads(diff("--cluster", "c", "-o", "json", *f).stdout) for f in ([], ["--images", "--annotations"])
    )
    assert [(row["name"], row["event"], row["old_value"], row["new_value"]) for row in full if row not in plain] == [
        ("a", "annotation_changed", "x", "y"),
        ("a", "image_added", None, "app:2"),
        ("a", "image_removed", "app:1", None),
    ]


def test_no_differences_and_wrong_requests(diff):
    same = diff("--from", stamp(2))
    assert (same.exit_code, same.stdout, "No differences" in same.stderr) == (0, "", True)
    assert "is after --to" in diff("--from", stamp(3)).stderr
    assert 'Did you mean "late"?' in diff("--cluster", "lat").stderr
