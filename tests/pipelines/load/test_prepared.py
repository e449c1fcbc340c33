"""Groups of clusters that are prepared apart give the rows of one loader, whatever happens before their commit."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

import nodeledger
from nodeledger.config import Config
from nodeledger.flatten.objects import Flattener
from nodeledger.load import groups, workers
from nodeledger.load.prepare import prepare
from nodeledger.warehouse import partitions, prepared
from nodeledger.warehouse.location import Warehouse
from tests.support import model
from tests.support.nodes import load, node, prepare_each, put, rows

pytestmark = pytest.mark.slow

DEFAULTS = Config()


class Fleet:
    """Clusters that have one node for good and another for an hour, with what the naive model needs."""

    def __init__(self, warehouse):
        self.warehouse, self.snapshots = warehouse, {}

    def put(self, clusters, at):
        for cluster in clusters:
            documents = [node(name, labels={"pool": "p"}, spec={"taints": []}, images=[]) for name in ("x", f"n{at}")]
            put(self.warehouse, cluster, at, documents)
            self.snapshots[cluster, at] = documents

    def check(self):
        warehouse = Warehouse(self.warehouse)
        model.assert_history(warehouse, self.snapshots)
        if folder := warehouse.storage.folder:
            with duckdb.connect(folder / "nodeledger.duckdb", read_only=True) as copy:
                assert model.stored_history(copy, "nodes") == model.expected_history(self.snapshots, "nodes")
        assert (nodeledger.verify(warehouse), warehouse.inbox.everything(), prepared.names(warehouse.storage)) == (
            [],
            [],
            [],
        )


@pytest.fixture
def fleet(warehouse):
    made = Fleet(warehouse)
    made.put("abcd", 0)
    load(warehouse)
    return made


@pytest.fixture
def flattened(monkeypatch):
    """The clusters that this process has flattened nodes of."""
    clusters, add = set(), Flattener.add
    monkeypatch.setattr(Flattener, "add", lambda self, name, *rest: (clusters.add(name), add(self, name, *rest)))
    return clusters


@pytest.mark.parametrize("file_bytes", [1, 1 << 20])
def test_preparing_changes_nothing_and_the_commit_flattens_nothing(anywhere, flattened, monkeypatch, file_bytes):
    monkeypatch.setattr(partitions, "MAX_BYTES", file_bytes)
    fleet, storage = Fleet(anywhere), Warehouse(anywhere).storage
    for at, (clusters, size) in enumerate([("bdf", 1), ("abdé", 2), ("cdf", 2)]):
        fleet.put(clusters, at)
        before = [storage.sizes(folder) for folder in ("inbox/", "data/", "manifests/")]
        assert len(prepare_each(anywhere, size=size)) > 1
        assert [storage.sizes(folder) for folder in ("inbox/", "data/", "manifests/")] == before
        flattened.clear()
        assert (len(load(anywhere).loaded), flattened) == (len(clusters), set())
    fleet.check()
    assert (len(Warehouse(anywhere).manifest().current("nodes")) == 1) == (file_bytes > 1)


def test_a_group_with_nothing_new_keeps_its_rows_in_a_file_that_another_rewrites(fleet, warehouse):
    fleet.put("b", 1)
    for cluster in "ad":
        put(warehouse, cluster, 1, fleet.snapshots[cluster, 0])
        fleet.snapshots[cluster, 1] = fleet.snapshots[cluster, 0]
    prepare_each(warehouse)
    load(warehouse)
    fleet.check()


def test_a_result_that_a_load_has_overtaken_is_prepared_again(fleet, warehouse, flattened):
    fleet.put("ab", 2)
    prepare_each(warehouse)
    kept = {path: path.read_bytes() for path in (*warehouse.glob("prepared/*"), *warehouse.glob("inbox/*.zip"))}
    for path in kept:
        path.unlink()
    fleet.put("a", 1)
    load(warehouse)
    for path, content in kept.items():
        path.write_bytes(content)
    flattened.clear()
    load(warehouse)
    assert flattened == {"a", "b"}
    fleet.check()


def test_a_result_outlasts_no_change_of_what_is_redacted(fleet, warehouse):
    fleet.put("ab", 1)
    prepare_each(warehouse)
    load(warehouse, Config(redact_labels=["pool"]))
    assert rows(warehouse, "select distinct value from labels where node_name = 'n1'") == [("<redacted>",)]
    assert prepared.names(Warehouse(warehouse).storage) == []


@pytest.mark.parametrize("fault", [Path.unlink, lambda path: path.write_bytes(b"damaged")], ids=["missing", "damaged"])
@pytest.mark.parametrize("pattern", ["*-1.parquet", "*.json"])
def test_a_result_with_a_bad_file_is_not_used(fleet, warehouse, flattened, fault, pattern):
    fleet.put("ab", 1)
    prepare_each(warehouse)
    fault(next(warehouse.glob(f"prepared/{pattern}")))
    flattened.clear()
    load(warehouse)
    assert len(flattened) == 1
    fleet.check()


@pytest.mark.with_facts
def test_late_snapshots_that_rewrite_one_file_a_group_prepared_twice_and_later_arrivals_all_load(fleet, warehouse):
    fleet.put("abcd", 2)
    load(warehouse)
    fleet.put("ab", 1)
    fleet.put("cd", 3)
    again = prepare_each(warehouse)[-1]
    assert prepare(Warehouse(warehouse), DEFAULTS, again) is None
    fleet.put("cd", 4)
    assert len(load(warehouse).loaded) == 6
    fleet.check()
    model.assert_facts_are_current(warehouse)


def test_jobs_share_the_clusters_among_processes(anywhere, cli, flattened):
    fleet = Fleet(anywhere)
    fleet.put("abcd", 0)
    result = cli("load", "--jobs", 2, "--warehouse", anywhere)
    assert (result.exit_code, result.stderr, flattened) == (0, "Loaded 4 snapshots of 4 clusters.\n", {"a", "b"})
    fleet.check()


def test_by_default_only_much_work_starts_a_second_process(fleet, warehouse, monkeypatch):
    fleet.put("abcd", 1)
    monkeypatch.setattr(groups, "most_jobs", lambda config: 2)
    assert groups.for_jobs(Warehouse(warehouse), DEFAULTS, None) == []
    monkeypatch.setattr(groups, "_JOB_BYTES", 100)
    assert [group.first for group in groups.for_jobs(Warehouse(warehouse), DEFAULTS, None)] == ["", "c"]


def test_no_jobs_is_refused(fleet, cli):
    result = cli("load", "--jobs", 0)
    assert (result.exit_code, "from 1 to" in result.stderr) == (2, True)


DYING_WORKER = """
import os, runpy, signal
real, left = os.replace, iter(range(2))
os.replace = lambda *a: real(*a) if next(left, None) is not None else os.kill(os.getpid(), signal.SIGKILL)
runpy.run_module("nodeledger.load.workers", run_name="__main__")
"""
FULL_DISK_WORKER = """
import resource, runpy
resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
runpy.run_module("nodeledger.load.workers", run_name="__main__")
"""


@pytest.mark.parametrize(
    ("script", "cause"),
    [(DYING_WORKER, f"ended with status {-signal.SIGKILL}"), (FULL_DISK_WORKER, "File too large")],
    ids=["killed", "full disk"],
)
def test_a_worker_that_fails_loses_nothing_and_leaves_nothing(fleet, warehouse, monkeypatch, script, cause):
    start, before = subprocess.Popen, sorted(os.listdir(warehouse))
    monkeypatch.setattr(
        workers.subprocess, "Popen", lambda _, **pipes: start([sys.executable, "-B", "-c", script], **pipes)
    )
    fleet.put("abcd", 1)
    [warning] = load(warehouse, jobs=2).warnings
    assert cause in warning
    fleet.check()
    assert sorted(os.listdir(warehouse)) == sorted([*before, "prepared"])
