"""`watch`, as a process, against a real API server."""

import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from nodeledger.times import now
from nodeledger.warehouse.location import Warehouse
from tests.support.apiserver import NODES, RUNTIME_CLASSES, eventually
from tests.support.events import EVENTS, event
from tests.support.faulty import names_in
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
    inbox = Warehouse().inbox
    attempts = {name: inbox.attempt(name) for name in inbox.waiting()}
    return [each.error_class or names_in(inbox, name) for name, each in attempts.items() if each.kind == kind]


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
    found = rows(warehouse, "select node_name, labels['seen'], valid_to is null from nodes_history order by 1")
    assert found == [("brief", "last", False), ("steady", None, True)]
    assert rows(warehouse, "select reason from kube_events") == [("SpotInterrupted",)]
    assert rows(warehouse, "select distinct source, status from snapshots") == [("watch", "ok")]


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
