"""`watch`, as a process, against a real API server."""

import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import pytest

from benchmarks.fleet import Fleet
from nodeledger.times import now
from nodeledger.warehouse.location import Warehouse
from tests.support.apiserver import NODES, RUNTIME_CLASSES, eventually
from tests.support.events import EVENTS, event
from tests.support.faulty import states_in
from tests.support.nodes import load, node, rows


@contextmanager
def watching(server, *flags):
    command = [sys.executable, "-c", "from nodeledger.cli import main; main()", "watch", *flags]
    with subprocess.Popen([*command, "--kubeconfig", server.kubeconfig]) as process:
        try:
            yield
            process.terminate()
            assert process.wait(60) == 0
        finally:
            process.kill()


def written(kind="Node"):
    return states_in(Warehouse().inbox, kind)


def test_a_node_that_lives_one_second_is_caught_and_sigterm_flushes_it(apiserver, warehouse):
    apiserver.create(NODES, node("steady"))
    with watching(apiserver, "--interval", "3600"):
        eventually((warehouse / "manifest.json").exists, 60)
        apiserver.create(NODES, node("brief"))
        apiserver.patch(f"{NODES}/brief", {"metadata": {"labels": {"seen": "last"}}})
        for name, kind in (("SpotInterrupted", "Node"), ("Pulled", "Pod")):
            about = {"kind": kind, "name": "brief", "namespace": "default"}
            apiserver.create(EVENTS, event("brief", name, 0, involvedObject=about))
        time.sleep(1)
        apiserver.delete(f"{NODES}/brief")
        apiserver.delete(EVENTS)
        time.sleep(0.5)
    found = rows(warehouse, "select node_name, labels['seen'], valid_to is null from nodes_history order by 1, 2")
    assert found == [("brief", "last", False), ("brief", None, False), ("steady", None, True)]
    assert rows(warehouse, "select reason from kube_events") == [("SpotInterrupted",)]
    assert rows(warehouse, "select distinct source, status from snapshots") == [("watch", "ok")]


def test_no_brief_node_is_missed_across_resyncs(apiserver, warehouse):
    """Other kinds take turns with the nodes to be listed, which leaves time between a stream and the next list."""
    Path("nodeledger.toml").write_text("parallel = 1")
    names = [f"brief-{number:03}" for number in range(600)]
    with watching(apiserver, "--resync", "1s", "--interval", "1", "--no-load"):
        eventually(written, 60)
        for name in names:
            apiserver.create(NODES, node(name))
            apiserver.delete(f"{NODES}/{name}")
        apiserver.create(NODES, node("last"))
        eventually(lambda: ["last"] in written(), 60)
    assert [state for state, _ in groupby(written()) if state] == [[name] for name in (*names, "last")]


def test_a_second_of_not_ready_and_a_pod_of_ten_seconds_are_kept_by_default(own_apiserver, warehouse):
    server, pods = own_apiserver, "/api/v1/namespaces/default/pods"
    Path("nodeledger.toml").write_text('extra_kinds = ["Pod"]')
    server.create(NODES, node("a"))
    server.create("/api/v1/namespaces/default/serviceaccounts", {"metadata": {"name": "default"}})
    with watching(server):
        eventually((warehouse / "manifest.json").exists, 60)
        spec = {"nodeName": "a", "containers": [{"name": "main", "image": "job:1"}]}
        server.create(pods, {"metadata": {"name": "brief"}, "spec": spec})
        for status, seconds in (("False", 1), ("True", 9)):
            server.patch(f"{NODES}/a/status", {"status": {"conditions": [{"type": "Ready", "status": status}]}})
            time.sleep(seconds)
        server.delete(f"{pods}/brief?gracePeriodSeconds=0")
        time.sleep(1)
    assert rows(warehouse, "select ready from nodes_history order by valid_from") == [(True,), (False,), (True,)]
    assert rows(warehouse, "select name, valid_to > valid_from from pods_history") == [("brief", True)]


def test_a_scale_down_adds_its_changes_to_the_inbox_and_not_a_list_for_each_node(apiserver, warehouse):
    def size():
        return sum(Warehouse().inbox.waiting_bytes().values())

    Path("nodeledger.toml").write_text('kinds = ["Node"]')
    names = []
    for document in Fleet(300).nodes(0):
        del document["metadata"]["resourceVersion"], document["metadata"]["uid"]
        names.append(apiserver.create(NODES, document)["metadata"]["name"])
    with watching(apiserver, "--interval", "0.1", "--no-load"):
        one_list = eventually(size, 60)
        for name in names[:60]:
            apiserver.patch(f"{NODES}/{name}", {"spec": {"unschedulable": True}})
            apiserver.delete(f"{NODES}/{name}")
            time.sleep(0.05)
        eventually(lambda: len(written()[-1]) == 240)
    assert size() - one_list < 3 * one_list
    load(warehouse)
    assert rows(warehouse, "select count(*), count(valid_to) from nodes_history where unschedulable") == [(60, 60)]


def test_a_name_that_is_reused_between_two_writes_is_a_node_each_time_on_s3_too(apiserver, s3_warehouse):
    uids = [apiserver.create(NODES, node("a"))["metadata"]["uid"]]
    with watching(apiserver, "--interval", "3600", "--warehouse", s3_warehouse):
        eventually(lambda: Warehouse(s3_warehouse).storage.sizes("parquet/"), 60)
        for _ in range(2):
            apiserver.delete(f"{NODES}/a")
            uids.append(apiserver.create(NODES, node("a"))["metadata"]["uid"])
        time.sleep(1)
    found = rows(s3_warehouse, "select node_uid, valid_to is null from nodes_history")
    assert sorted(found) == sorted(zip(uids, (False, False, True), strict=True))
    assert rows(s3_warehouse, "select max(object_count) from observations") == [(1,)]


def test_it_survives_a_restart_of_the_server_and_follows_other_kinds(own_apiserver, warehouse):
    server = own_apiserver
    server.create(NODES, node("before"))
    with watching(server, "--interval", "0.2", "--no-load"):
        eventually(lambda: written("RuntimeClass"), 60)
        server.stop()
        eventually(lambda: "connection" in written())
        server.start()
        server.create(NODES, node("after"))
        server.create(RUNTIME_CLASSES, {"metadata": {"name": "gvisor"}, "handler": "runsc"})
        eventually(lambda: ["after", "before"] in written() and ["gvisor"] in written("RuntimeClass"), 90)
    load(warehouse)
    found = rows(warehouse, "select node_name, valid_to from nodes_history order by 1")
    assert found == [("after", None), ("before", None)]


@pytest.mark.parametrize("flags", [[], ["--no-load"]])
@pytest.mark.with_facts
def test_a_node_that_stays_not_ready_is_found_though_nothing_else_changes(apiserver, warehouse, cli, flags):
    def check(seconds):
        Path("checks.toml").write_text(f'[[checks]]\nname = "not_ready"\nthreshold = "{seconds}s"')
        if flags:
            load(warehouse)
        return cli("check", "not_ready", "--dry-run", "--config", "checks.toml").exit_code

    Path("nodeledger.toml").write_text('kinds = ["Node"]\nduckdb = "none"')
    apiserver.create(NODES, node("a"))
    with watching(apiserver, "--interval", "0.5", *flags):
        eventually(written if flags else (warehouse / "manifest.json").exists, 60)
        down = {"type": "Ready", "status": "Unknown", "lastTransitionTime": f"{now():%Y-%m-%dT%H:%M:%SZ}"}
        apiserver.patch(f"{NODES}/a/status", {"status": {"conditions": [down]}})
        eventually(lambda: check(0) == 4, 60)
        commit = Warehouse().manifest().generation
        eventually(lambda: check(8) == 4, 60)
        assert (check(3600), Warehouse().manifest().generation) == (0, commit)
    load(warehouse)
    assert rows(warehouse, "select count(*) from observations") == [(2,)]
    assert list(warehouse.glob("inbox/confirmations/*")) == []
