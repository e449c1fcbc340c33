"""Scenarios that simpler SCD2 loaders get wrong."""

import io
import json
import random
from datetime import timedelta

import pytest

from nodeledger.config import NO_CONFIG, Cluster, Config
from nodeledger.load.commit import transact
from nodeledger.maintain.verify import verify
from nodeledger.times import now
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.storage import DiskStorage
from tests.support import model
from tests.support.nodes import hour, load, node, put, rows

SPANS = "select node_name, valid_from, valid_to from nodes_history order by all"


@pytest.mark.with_facts
def test_a_row_that_comes_back_is_a_new_version(anywhere):
    for at, fleet in enumerate([[node("a")], [], [node("a")]]):
        put(anywhere, "c", at * 30, fleet)
        load(anywhere)
    assert rows(anywhere, SPANS) == [("a", hour(0), hour(30)), ("a", hour(60), None)]
    model.assert_facts_are_current(anywhere)


def test_a_failed_list_and_a_missing_cluster_end_nothing(anywhere):
    put(anywhere, "one", 0, [node("a")])
    put(anywhere, "two", 0, [node("b")])
    put(anywhere, "three", 0, [node("c")])
    load(anywhere)
    put(anywhere, "one", 1, status="failed", error_class="forbidden", error="denied")
    put(anywhere, "three", 1, [])
    load(anywhere)
    assert rows(anywhere, SPANS) == [("a", hour(0), None), ("b", hour(0), None), ("c", hour(0), hour(1))]
    assert rows(anywhere, "select cluster, error_class from snapshots where status = 'failed'") == [
        ("one", "forbidden")
    ]


def test_a_snapshot_that_changed_nothing_bounds_a_later_arrival(warehouse):
    put(warehouse, "c", 0, [node("a")])
    put(warehouse, "c", 2, [node("a")])
    load(warehouse)
    put(warehouse, "c", 1, [])
    load(warehouse)
    assert rows(warehouse, SPANS) == [("a", hour(0), hour(1)), ("a", hour(2), None)]


def test_a_fingerprint_from_a_later_time_does_not_hide_a_late_change(warehouse):
    put(warehouse, "c", 0, [node("a", ready="False")])
    put(warehouse, "c", 2, [node("a")])
    load(warehouse)
    put(warehouse, "c", 1, [node("a")])
    load(warehouse)
    assert rows(warehouse, SPANS) == [("a", hour(0), hour(1)), ("a", hour(1), None)]


def _busy_node():
    return node(
        "a",
        labels={"x": "1", "y": "2"},
        spec={"taints": [{"key": "k", "effect": "NoSchedule"}, {"key": "k", "effect": "NoExecute"}]},
        conditions=[{"type": "Ready", "status": "True"}, {"type": "DiskPressure", "status": "False"}],
        images=[{"names": ["r.io/a:1", "r.io/a@sha256:0a"], "sizeBytes": 5}, {"names": ["r.io/b:1"], "sizeBytes": 5}],
        volumesAttached=[{"name": "v1", "devicePath": ""}, {"name": "v2", "devicePath": ""}],
        volumesInUse=["v1", "v3"],
        runtimeHandlers=[{"name": ""}, {"name": "runc"}],
    )


def _shuffled(value, dice):
    if isinstance(value, dict):
        return {key: _shuffled(value[key], dice) for key in dice.sample(list(value), len(value))}
    return dice.sample([_shuffled(item, dice) for item in value], len(value)) if isinstance(value, list) else value


def test_order_heartbeats_and_ignored_keys_start_no_version(warehouse):
    dice = random.Random(7)
    for at in range(6):
        document = _busy_node()
        document["metadata"] |= {"resourceVersion": str(at), "selfLink": f"/{at}", "managedFields": [{"time": at}]}
        document["metadata"]["annotations"] = {"management.cattle.io/pod-limits": str(at)}
        document["status"]["conditions"][0]["lastHeartbeatTime"] = f"2026-01-01T0{at}:00:00Z"
        put(warehouse, "c", at, [_shuffled(document, dice)])
        if at % 2:
            load(warehouse)
    for table in ("nodes", "conditions", "taints", "images", "volumes", "runtime_handlers", "labels", "resources"):
        assert rows(warehouse, f"select distinct valid_from, valid_to from {table}_history") == [(hour(0), None)], table


def test_pulling_an_image_adds_one_row_and_rewrites_no_other_table(warehouse):
    document = _busy_node()
    put(warehouse, "c", 0, [document])
    load(warehouse)
    before = Warehouse(warehouse).manifest().files
    document["status"]["images"].append({"names": ["r.io/new:1"]})
    put(warehouse, "c", 1, [document])
    load(warehouse)
    after = Warehouse(warehouse).manifest().files
    assert [table for table in ("nodes", "images", "labels", "conditions") if before[table] != after[table]] == [
        "images"
    ]
    assert rows(warehouse, f"select repository from images_history where valid_from > '{hour(0)}'") == [("r.io/new",)]


def test_only_changed_nodes_are_flattened_and_dropping_fingerprints_changes_no_row(warehouse):
    fleet = [node(name) for name in "abc"]
    put(warehouse, "c", 0, fleet)
    load(warehouse)
    fleet[1] = node("b", ready="False")
    put(warehouse, "c", 1, fleet)
    assert load(warehouse).changed_objects == 1
    history = rows(warehouse, SPANS)

    def drop(tx, change):
        tx.rewrite(tx.connection, "fingerprints", tx.manifest.current("fingerprints"), "select * from file limit 0")

    transact(Warehouse(warehouse), NO_CONFIG, drop)
    put(warehouse, "c", 2, fleet)
    assert load(warehouse).changed_objects == 3
    assert rows(warehouse, SPANS) == history


def test_a_new_ignore_list_is_not_hidden_by_fingerprints_and_outlasts_the_config(warehouse):
    for at, config in enumerate([Config(), Config(ignore_labels=["x*"]), NO_CONFIG]):
        put(warehouse, "c", at, [node("a", labels={"x1": "1"})])
        load(warehouse, config)
    assert rows(warehouse, "select key, valid_to from labels_history") == [("x1", hour(1))]


@pytest.mark.with_facts
def test_the_same_snapshot_again_does_nothing_and_another_at_its_instant_is_refused(anywhere):
    put(anywhere, "it's", 0, [_busy_node()])
    load(anywhere)
    generation = Warehouse(anywhere).manifest().generation
    put(anywhere, "it's", 0, [_busy_node()])
    put(anywhere, "it's", 0, [_shuffled(_busy_node(), random.Random(1))])
    put(anywhere, "it's", 0, [node("other")])
    result = load(anywhere)
    [reason] = result.set_aside.values()
    assert len(result.repeated) == 2
    assert """nodeledger forget --cluster 'it'"'"'s' --at 2026-01-01T00:00:00Z""" in reason.message
    assert Warehouse(anywhere).manifest().generation == generation


@pytest.mark.parametrize(
    "broken",
    [
        [b"[1]"],
        [b'{"metadata": {}}'],
        [b'{"status": {}}'],
        [b'{"metadata": "a"}'],
        [b'{"metadata": {"name": "a", "labels": {"k": "\xff"}}}'],
        [json.dumps(node("a", ready=ready)).encode() for ready in ("False", "Unknown")],
    ],
)
def test_a_node_that_cannot_be_read_never_counts_as_deleted(warehouse, broken):
    put(warehouse, "c", 0, [node("a")])
    bad = Warehouse(warehouse).inbox.put(Attempt("c", "Node", hour(1)), broken)
    put(warehouse, "c", 2, [node("a"), node("b")])
    put(warehouse, "other", 1, [node("z")])
    assert list(load(warehouse).set_aside) == [bad.name]
    assert rows(warehouse, SPANS) == [("a", hour(0), None), ("b", hour(2), None), ("z", hour(1), None)]


def test_a_snapshot_that_was_set_aside_can_be_retried(anywhere, cli):
    storage, name = Warehouse(anywhere).storage, put(anywhere, "c", 0, [node("a")]).name
    whole = storage.read(f"inbox/{name}")
    storage.put(f"inbox/{name}", io.BytesIO(whole[:100]))
    result = cli("load", "--warehouse", anywhere)
    assert (result.exit_code, "moved to inbox/set-aside/" in result.stderr) == (1, True)
    storage.put(f"inbox/set-aside/{name}", io.BytesIO(whole))
    assert cli("load", "--warehouse", anywhere).exit_code == 0
    assert rows(anywhere, SPANS) == []
    assert cli("load", "--retry", "--warehouse", anywhere).exit_code == 0
    assert rows(anywhere, SPANS) == [("a", hour(0), None)]
    assert Warehouse(anywhere).storage.sizes("inbox/") == {}


def test_a_damaged_inbox_entry_blocks_no_other(warehouse):
    cut = warehouse / "inbox" / put(warehouse, "c", 0, [node("a")]).name
    cut.write_bytes(cut.read_bytes()[:100])
    put(warehouse, "c", 1, [node("b")])
    assert list(load(warehouse).set_aside) == [cut.name]
    assert rows(warehouse, SPANS) == [("b", hour(1), None)]


def test_a_new_uid_is_a_rebuild_and_an_old_one_returning_is_set_aside(warehouse):
    for at, uid in enumerate(["A", None, "B"]):
        put(warehouse, "default", at, [node(f"n{at}")], cluster_uid=uid)
    [warning] = load(warehouse).warnings
    assert "rebuilt" in warning
    put(warehouse, "default", 3, [node("n0")], cluster_uid="A")
    put(warehouse, "default", 1.5, [node("n0")], cluster_uid="A")
    [reason] = load(warehouse).set_aside.values()
    assert (reason.cause, "T03:00" in reason.message, "[clusters.NAME]" in reason.message) == (
        "shared_name",
        True,
        True,
    )


def test_a_late_uid_between_two_of_another_is_set_aside(warehouse):
    for at in (0, 2):
        put(warehouse, "default", at, [node("a")], cluster_uid="A")
    load(warehouse)
    put(warehouse, "default", 1, [node("b")], cluster_uid="B")
    assert [reason.cause for reason in load(warehouse).set_aside.values()] == ["shared_name"]


@pytest.mark.parametrize(
    "name", ["arn:aws:eks:eu-west-1:1:cluster/prod", "../../x", "cluster=123", "a'; drop--", "群 \n*"]
)
def test_any_cluster_name_is_text(tmp_path, name):
    warehouse = tmp_path / "cluster=9" / "it's [a] w*"
    put(warehouse, name, 0, [node("a")])
    assert not load(warehouse, Config(clusters={name: Cluster(tags={name: name})})).warnings
    assert rows(warehouse, "select cluster, tags from clusters") == [(name, {name: name})]
    assert verify(warehouse) == []


@pytest.mark.with_facts
@pytest.mark.slow
def test_summaries_follow_their_views_through_changes_that_reach_into_old_days(warehouse):
    """An old node moves pool, the cluster is rebuilt, and it goes from daily to hourly, which makes no old gaps."""
    old = node("old", created=hour(20), labels={"agentpool": "blue"})
    for day in range(30):
        put(warehouse, "c", day * 24 + 12, [node("first"), *[old] * (day > 0), node(f"n{day}")], cluster_uid="A")
    load(warehouse)
    old["metadata"]["labels"]["agentpool"] = "green"
    for at in range(740, 765, 12):
        for extra in range(12):
            put(warehouse, "c", at + extra, [old, node(f"m{at}")], cluster_uid="A" if at < 760 else "B")
        load(warehouse)
        model.assert_facts_are_current(warehouse)
    assert rows(warehouse, "select count(*) > 20, bool_or(is_stale) from fleet_daily") == [(True, False)]


@pytest.mark.with_facts
def test_summaries_of_a_live_fleet_follow_their_views(warehouse):
    for back in (80, 50, 26, 2, 1):
        put(warehouse, "c", now() - timedelta(hours=back), [node("a"), node(f"n{back}")])
        put(warehouse, "down", now() - timedelta(hours=back), status="failed", error_class="timeout")
        load(warehouse)
    model.assert_facts_are_current(warehouse)


@pytest.mark.with_facts
@pytest.mark.slow
def test_facts_follow_a_rhythm_that_slows_after_a_retirement(warehouse):
    for day in (0, 10, 20, 27, 34, 41):
        put(warehouse, "c", 24 * day, [node("a")] * (day != 10), status="retired" if day == 10 else "ok")
        load(warehouse)
    model.assert_facts_are_current(warehouse)


def test_a_read_that_fails_once_does_not_set_a_good_snapshot_aside(warehouse, monkeypatch):
    class Unavailable(io.BytesIO):
        def read(self, *_):
            raise OSError("503 Slow Down")

    put(warehouse, "c", 0, [node("a")])
    with monkeypatch.context() as patch, pytest.raises(OSError, match="503"):
        patch.setattr(DiskStorage, "open", lambda *_: Unavailable(bytes(100)))
        load(warehouse)
    assert len(load(warehouse).loaded) == 1
