"""The job on Celery workers, with Redis, PostgreSQL and the files of deploy/celery as they are."""

import os
import shutil
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import dagster as dg
import pytest
import redis
import yaml
from filelock import FileLock

from nodeledger.demo.server import SimulatedFleet
from nodeledger.kinds import default_kinds
from nodeledger.maintain.verify import verify
from nodeledger.registry import built_in
from nodeledger.warehouse import prepared
from nodeledger.warehouse.location import Warehouse
from tests.support.apiserver import eventually
from tests.support.gateway import forward_to_s3, refusal, serving
from tests.support.nodes import load, node, put, rows
from tests.support.services import kill, postgres_server, redis_server, running

ROOT = Path(__file__).parents[3]
SETTINGS = ROOT / "deploy/celery"


def test_the_workers_dagster_yaml_differs_only_in_its_storage():
    shared, alone = (yaml.safe_load((folder / "dagster.yaml").read_text()) for folder in (SETTINGS, ROOT))
    assert shared == {**alone, "storage": shared["storage"]}


class Workers:
    """Dagster, Redis and PostgreSQL, for the clusters of a simulated fleet."""

    def __init__(self, stack, folder, monkeypatch, clusters):
        self._stack, self._processes = stack, {}
        (home := folder / "home").mkdir()
        shutil.copy(SETTINGS / "dagster.yaml", home)
        Path("nodeledger.toml").write_text('contexts = ["*"]\nbatch_size = 2\ntimeout = 600')
        for name, value in {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "KUBECONFIG": stack.enter_context(SimulatedFleet(clusters)).write_kubeconfig(folder / "kubeconfig"),
            "DAGSTER_HOME": home,
            "DAGSTER_POSTGRES_URL": stack.enter_context(postgres_server()),
            "NODELEDGER_REDIS_URL": stack.enter_context(redis_server()),
            "NODELEDGER_CELERY": SETTINGS / "celery.yaml",
        }.items():
            monkeypatch.setenv(name, str(value))
        self.instance = stack.enter_context(dg.DagsterInstance.from_config(str(home)))
        self._broker = stack.enter_context(redis.from_url(os.environ["NODELEDGER_REDIS_URL"]))

    def start(self, *names):
        command = ["dagster-celery", "worker", "start", "-A", "dagster_celery.app", "-y", SETTINGS / "celery.yaml"]
        for name in names:
            process = running(*command, "-n", name, "-l", "WARNING", "--", "--concurrency=1")
            self._processes[name] = self._stack.enter_context(process)

    def start_job(self):
        command = ["dagster", "job", "execute", "-m", "nodeledger.definitions", "-j", "snapshot_fleet"]
        return self._stack.enter_context(running(*command))

    def of(self, step):
        logs = (entry for run in self.instance.get_run_ids() for entry in self.instance.all_logs(run))
        events = (entry.dagster_event for entry in logs)
        started = (e for e in events if e and e.is_engine_event and step in (e.step_key or ""))
        found = (event.engine_event_data.metadata.get("Celery worker") for event in started)
        return [worker.value.partition("@")[0] for worker in found if worker]

    def kill_that_of(self, step):
        """Then backdate its step in Redis, in place of waiting for the visibility timeout."""
        [name] = eventually(lambda: self.of(step), 240)
        [held] = eventually(lambda: len(found := self._broker.zrange("unacked_index", 0, -1)) == 1 and found, 240)
        kill(self._processes[name])
        self._broker.zadd("unacked_index", {held: 1}, xx=True)


@pytest.mark.slow
def test_workers_killed_while_listing_and_while_loading_lose_nothing(tmp_path, warehouse, monkeypatch):
    asked, may_answer = threading.Event(), threading.Event()

    def slow():
        asked.set()
        may_answer.wait()
        return [node("d")]

    with ExitStack() as stack:
        workers = Workers(stack, tmp_path, monkeypatch, {**{name: [node(name)] for name in "abc"}, "d": slow})
        stack.callback(may_answer.set)
        workers.start("first", "second")
        with FileLock(warehouse / ".lock"):  # It keeps the load waiting until its worker is killed.
            job = workers.start_job()
            eventually(lambda: asked.is_set() and len(Warehouse().inbox.waiting()) == 3 * len(default_kinds()), 240)
            workers.kill_that_of("[batch_1]")
            may_answer.set()
            workers.start("third")
            workers.kill_that_of("load_inbox")
        assert job.wait(240) == 0
        assert [len(set(workers.of(step))) for step in ("[batch_0]", "[batch_1]", "load_inbox")] == [1, 2, 2]
        assert workers.instance.event_log_storage.get_concurrency_info("nodeledger_loader").claimed_slots == []
    # The killed worker had already taken c, and that snapshot is kept beside the second.
    taken = rows(warehouse, "select cluster, count(*) from observations group by 1 order by 1")
    assert taken == [("a", 1), ("b", 1), ("c", 2), ("d", 1)]
    assert rows(warehouse, "select node_name, valid_to from nodes_history order by 1") == [(n, None) for n in "abcd"]
    assert (Warehouse().inbox.waiting(), verify()) == ([], [])


def test_two_workers_on_s3_with_one_killed_while_it_prepares_give_the_rows_of_one_loader(
    tmp_path, warehouse, monkeypatch, s3_endpoint, s3_warehouse
):
    held, may_answer = [], threading.Event()

    def answer(request):
        """The second group's first try has stored its files, and hangs before it can say that it is finished."""
        if request.method == "PUT" and "/prepared/" in request.path and b'"first":"c"' in request.body and not held:
            held.append(request)
            may_answer.wait()
            return refusal(400, "Gone")
        return forward_to_s3(s3_endpoint, request)

    for location in (warehouse, s3_warehouse):
        for name in "abcd":
            put(location, name, 0, [node(name, ready="False"), node("gone")])
        load(location)
    bucket = Warehouse(s3_warehouse)
    (scratch := tmp_path / "scratch").mkdir()
    with ExitStack() as stack:
        monkeypatch.setenv("AWS_ENDPOINT_URL", stack.enter_context(serving(answer)))
        monkeypatch.setenv("NODELEDGER_WAREHOUSE", s3_warehouse)
        workers = Workers(stack, tmp_path, monkeypatch, {name: [node(name), node("new")] for name in "abcd"})
        stack.callback(may_answer.set)
        monkeypatch.setenv("TMPDIR", str(scratch))
        workers.start("first", "second")
        job = workers.start_job()
        eventually(lambda: held, 240)
        for name, attempt in bucket.inbox.attempts(bucket.inbox.waiting()).items():
            Warehouse(warehouse).inbox.put(attempt, bucket.inbox.documents(name))
        workers.kill_that_of("[group_1]")
        assert prepared.names(bucket.storage) and list(scratch.glob(".nodeledger-*"))
        assert job.wait(240) == 0
        assert [len(set(workers.of(step))) for step in ("[group_0]", "[group_1]")] == [1, 2]
    load(warehouse, jobs=1)
    for table in ("snapshots", *(f"{name}_history" for name in built_in().history)):
        assert rows(bucket, f"from {table} order by all") == rows(warehouse, f"from {table} order by all")
    assert rows(bucket, "select count(*), count(valid_to) from nodes_history") == [(16, 8)]
    assert (prepared.names(bucket.storage), list(scratch.glob(".nodeledger-*")), verify(bucket)) == ([], [], [])
