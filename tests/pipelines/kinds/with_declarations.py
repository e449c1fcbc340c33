"""Every command over the kinds and columns of declarations.py, on the warehouse of format 1.

Declarations last as long as their process, so test_declarations.py runs this file in one of its own.
"""

import json
import threading
from itertools import permutations
from pathlib import Path

import duckdb
import pytest

import nodeledger
from nodeledger.jobs import collect
from nodeledger.orchestration import build_definitions
from nodeledger.warehouse.location import Warehouse
from tests.pipelines.kinds.declarations import ALARM, WORKSPACE
from tests.releases.make_format_1 import CONFIG
from tests.releases.make_format_1 import node as released_node
from tests.support.nodes import hour, load, put, rows
from tests.support.releases import unpack_format

HEAD = {"apiVersion": "example.com/v1"}


def workspace(name, on="a", mounts=("Disk", "Workspace"), namespace="default", probed="1", **labels):
    metadata = {
        "name": name,
        "namespace": namespace,
        "labels": labels or {"team": "x"},
        "annotations": {"a": "hunter2"},
    }
    spec = {"nodeName": on, "password": "hunter2", "mounts": [{"kind": kind, "token": "hunter2"} for kind in mounts]}
    return HEAD | {"kind": "Workspace", "metadata": metadata, "spec": spec, "status": {"probedAt": probed}}


def alarm(name, count, **labels):
    return HEAD | {"kind": "Alarm", "metadata": {"name": name, "labels": labels}, "count": count}


def day(number):
    return hour(24 * (number - 1))


@pytest.fixture
def old(tmp_path):
    Path("nodeledger.toml").write_text(f'extra_kinds = ["Workspace", "Alarm"]\n{CONFIG}')
    return unpack_format(1, tmp_path)


def test_a_reader_that_has_not_migrated_sees_every_table_and_column(old, run):
    query = """select (select count(*) from workspaces_at('2026-01-05')), (select count(*) from alarms),
        (select list(distinct swap_bytes) from nodes_at('2026-01-05')),
        (select bool_and(is_hard) from taints_history)"""
    assert rows(old, query) == [(0, 0, [None], True)]
    assert nodeledger.connect(old).sql("from workspace_mounts_history").fetchall() == []
    run("verify")
    assert Warehouse(old).manifest().format == 1


def test_the_first_write_fills_the_new_columns_and_changes_no_document(old, run):
    get = ("get", "nodes", "--cluster", "prod", "--at", "2026-01-05", "-o", "json")
    documents, before = run(*get).stdout, Warehouse(old).manifest().commit_ids
    assert "was migrated" in run("load").stderr
    assert Warehouse(old).manifest().commit_ids[:-2] == before  # One commit, and then its facts.
    assert run(*get).stdout == documents
    query = """select distinct swap_bytes, extra, is_hard, size_bytes
        from nodes_history, (select is_hard from taints_history where day(valid_from) < 7),
            (select size_bytes from volumes_history)"""
    assert rows(old, query) == [(1024, '{"metadata":{"generation":7}}', True, None)]

    put(old, "prod", day(8), [released_node("a", 5)])
    assert "migrated" not in run("load").stderr
    assert rows(old, "select day(valid_from) from nodes where cluster = 'prod'") == [(4,)]
    run("verify")


def test_files_go_through_every_command(old, run):
    saved = {
        10: [workspace("w"), workspace("w", namespace="other"), alarm("fire", 1, noise="1"), alarm("flood", 1)],
        11: [workspace("w", probed="2"), workspace("w", namespace="other"), alarm("fire", 2), alarm("fire", 3)],
        12: [workspace("w", on="b", mounts=["Disk"], noise="2"), alarm("smoke", 1)],
    }
    for number in (12, 10, 11):
        Path("saved.json").write_text(json.dumps({"kind": "List", "items": saved[number]}))
        run("import", "saved.json", "--cluster", "prod", "--at", day(number).isoformat())

    spans = "select namespace, node_name, day(valid_from), day(valid_to) from workspaces_history order by all"
    history = [("default", "a", 10, 12), ("default", "b", 12, None), ("other", "a", 10, 12)]
    alarms = "select name, count from alarms order by all"
    assert rows(old, spans) == history
    assert rows(old, "select kind, day(valid_from) from workspace_mounts") == [("Disk", 10)]
    assert run("sql", alarms, "-o", "csv").stdout.split() == ["name,count", "fire,3", "flood,1", "smoke,1"]
    assert rows(old, "select name, count from alarms_at('2026-01-10') order by all") == [("fire", 1), ("flood", 1)]

    at = ("--cluster", "prod", "-o", "json")
    assert json.loads(run("get", "workspaces", "w", *at).stdout) == HEAD | {
        "kind": "Workspace",
        "metadata": {"name": "w", "namespace": "default", "labels": {"noise": "2"}},
        "spec": {"nodeName": "b", "mounts": [{"kind": "Disk"}]},
    }
    assert json.loads(run("get", "alarms", "fire", *at).stdout)["count"] == 3
    assert run("get", "workspaces", "--cluster", "prod").stdout.split()[3:] == ["w", "default", "b"]
    differences = json.loads(run("diff", "--from", "2026-01-10", "--to", "2026-01-13", *at).stdout)
    assert {
        ("Alarm", "smoke", "added", None),
        ("Alarm", "fire", "field_changed", "3"),
        ("Workspace", "w", "removed", None),
        ("Workspace", "w", "field_changed", "b"),
    } <= {(row["kind"], row["name"], row["event"], row["new_value"]) for row in differences}
    docs = run("schema", "docs").stdout
    assert all(text in docs for text in ("### workspace_mounts", "### alarms", "`swap_bytes`"))
    assert "resources: [workspaces]" in run("schema", "rbac").stdout

    run("scrub", "noise")
    assert (
        rows(
            old,
            "from (select labels from alarms_history union all select labels from workspaces) where labels is not null",
        )
        == []
    )
    run("forget", "--cluster", "prod", "--at", day(12).isoformat())
    assert rows(old, spans) == [("default", "a", 10, None), ("other", "a", 10, None)]
    assert rows(old, "select count(*) from workspace_mounts") == [(4,)]
    assert rows(old, alarms) == [("fire", 3), ("flood", 1)]
    run("verify")
    run("prune", "--before", "2026-01-10T12:00:00Z")
    run("rename", "prod", "live")
    run("retire", "live", "--at", "2026-01-20")
    with duckdb.connect(old / "nodeledger.duckdb", read_only=True) as copy:
        assert copy.sql("select cluster, name, count from alarms").fetchall() == [("live", "fire", 3)]
        assert copy.sql("select distinct cluster, day(valid_to) from workspaces_history").fetchall() == [("live", 20)]
    with pytest.raises(duckdb.Error, match="alarms was pruned"):
        rows(old, "from alarms_at('2026-01-10')")
    run("verify")


def test_a_kind_that_is_not_asked_for_is_not_imported(cli):
    Path("saved.json").write_text(json.dumps(workspace("w")))
    result = cli("import", "saved.json", "--cluster", "prod", "--at", "now")
    assert (result.exit_code, "extra_kinds" in result.stderr, Warehouse().inbox.waiting()) == (1, True, [])


def test_sightings_are_the_same_in_any_order_and_two_at_one_instant_add_up(tmp_path):
    snapshots = [(1, [alarm("a", 2)]), (1, [alarm("a", 2), alarm("b", 1)]), (2, [alarm("a", 1)])]
    for number, order in enumerate(list(permutations(snapshots))[::2]):
        folder = tmp_path / str(number)
        for at, documents in order:
            put(folder, "c", at, documents, "Alarm")
            if number:
                assert load(folder).set_aside == {}
        put(folder, "c", *order[0], "Alarm")
        assert load(folder).repeated
        stored = rows(folder, "select name, count, hour(seen_at) from alarms_history order by all")
        assert stored == [("a", 1, 2), ("a", 2, 1), ("b", 1, 1)]
        assert rows(folder, "select name, count from alarms order by all") == [("a", 2), ("b", 1)]
        assert rows(folder, "select object_count from snapshots order by taken_at") == [(2,), (1,)]
        assert nodeledger.verify(folder) == []


def test_verify_finds_sightings_that_went_missing(warehouse):
    put(warehouse, "c", 0, [alarm("a", 1)], "Alarm")
    load(warehouse)
    manifest = Warehouse(warehouse).manifest()
    manifest.files["alarms"] = manifest.current("alarms")
    (warehouse / "manifest.json").write_bytes(manifest.encode())
    assert ("miscounted", "alarms") in [finding[:2] for finding in nodeledger.verify(warehouse)]


def test_a_real_server_through_snapshot_watch_and_dagster(old, run, apiserver, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(apiserver.kubeconfig))
    Path("nodeledger.toml").write_text('extra_kinds = ["Workspace", "Alarm"]')  # The old clusters have no context.
    workspaces, alarms = apiserver.define(WORKSPACE, namespaced=True), apiserver.define(ALARM)
    apiserver.create(workspaces, workspace("listed"))
    apiserver.create(alarms, alarm("listed", 1))

    def waiting():
        inbox = Warehouse(old).inbox
        names = [name for name in inbox.waiting() if inbox.attempt(name).kind == "Workspace"]
        found = [doc for name in names for doc in inbox.documents(name)]
        assert found
        assert b"hunter2" not in b"".join(found)
        return b"".join(found)

    run("snapshot", "--no-load")
    waiting()
    apiserver.delete(alarms)
    stop, is_listed = threading.Event(), False
    for number, result in enumerate(collect.watch(stop=stop, interval=0.1, load=False)):
        assert number < 600
        if not is_listed and (is_listed := any(attempt.kind == "Alarm" for attempt in result.attempts)):
            apiserver.create(alarms, alarm("watched", 1))
            apiserver.delete(alarms)
            apiserver.create(workspaces, workspace("watched"))
        if b"watched" in waiting() and any(a.kind == "Alarm" and a.object_count for a in result.attempts):
            stop.set()
    waiting()

    apiserver.create(workspaces, workspace("scheduled"))
    result = build_definitions().resolve_job_def("snapshot_fleet").execute_in_process()
    made = {event.materialization.asset_key.path[-1] for event in result.get_asset_materialization_events()}
    assert {"workspaces", "workspace_mounts", "alarms"} <= made
    assert rows(old, "select name from workspaces order by valid_from") == [("listed",), ("watched",), ("scheduled",)]
    assert rows(old, "select name from alarms order by name") == [("listed",), ("watched",)]
    assert build_definitions().resolve_job_def("maintain_warehouse").execute_in_process().success
