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
from nodeledger.warehouse.location import Warehouse
from tests.support.apiserver import eventually
from tests.support.nodes import node, rows
from tests.support.services import kill, postgres_server, redis_server, running

ROOT = Path(__file__).parents[3]
SETTINGS = ROOT / "deploy/celery"


def test_the_workers_dagster_yaml_differs_only_in_its_storage():
    shared, alone = (yaml.safe_load((folder / "dagster.yaml").read_text()) for folder in (SETTINGS, ROOT))
    assert shared == {**alone, "storage": shared["storage"]}


@pytest.mark.slow
def test_workers_killed_while_listing_and_while_loading_lose_nothing(tmp_path, warehouse, monkeypatch):
    asked, may_answer = threading.Event(), threading.Event()

    def slow():
        asked.set()
        may_answer.wait()
        return [node("d")]

    def workers_of(step):
        events = (entry.dagster_event for run in instance.get_run_ids() for entry in instance.all_logs(run))
        started = (e for e in events if e and e.is_engine_event and step in (e.step_key or ""))
        found = (event.engine_event_data.metadata.get("Celery worker") for event in started)
        return [worker.value.partition("@")[0] for worker in found if worker]

    def start_worker(name):
        command = ["dagster-celery", "worker", "start", "-A", "dagster_celery.app", "-y", SETTINGS / "celery.yaml"]
        workers[name] = stack.enter_context(running(*command, "-n", name, "-l", "WARNING", "--", "--concurrency=1"))

    def kill_worker_of(step):
        """Then backdate its step in Redis, in place of waiting for the visibility timeout."""
        [name] = eventually(lambda: workers_of(step), 240)
        [held] = eventually(lambda: len(found := broker.zrange("unacked_index", 0, -1)) == 1 and found, 240)
        kill(workers[name])
        broker.zadd("unacked_index", {held: 1}, xx=True)

    (home := tmp_path / "home").mkdir()
    shutil.copy(SETTINGS / "dagster.yaml", home)
    Path("nodeledger.toml").write_text('contexts = ["*"]\nbatch_size = 2\ntimeout = 600')
    workers = {}
    with ExitStack() as stack:
        fleet = stack.enter_context(SimulatedFleet({"a": [node("a")], "b": [node("b")], "c": [node("c")], "d": slow}))
        stack.callback(may_answer.set)
        for name, value in {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "KUBECONFIG": fleet.write_kubeconfig(tmp_path / "kubeconfig"),
            "DAGSTER_HOME": home,
            "DAGSTER_POSTGRES_URL": stack.enter_context(postgres_server()),
            "NODELEDGER_REDIS_URL": stack.enter_context(redis_server()),
            "NODELEDGER_CELERY": SETTINGS / "celery.yaml",
        }.items():
            monkeypatch.setenv(name, str(value))
        instance = stack.enter_context(dg.DagsterInstance.from_config(str(home)))
        broker = stack.enter_context(redis.from_url(os.environ["NODELEDGER_REDIS_URL"]))
        start_worker("first")
        start_worker("second")
        with FileLock(warehouse / ".lock"):  # It keeps the load waiting until its worker is killed.
            job = stack.enter_context(
                running("dagster", "job", "execute", "-m", "nodeledger.definitions", "-j", "snapshot_fleet")
            )
            eventually(lambda: asked.is_set() and len(Warehouse().inbox.waiting()) == 3 * len(default_kinds()), 240)
            kill_worker_of("[batch_1]")
            may_answer.set()
            start_worker("third")
            kill_worker_of("load_inbox")
        assert job.wait(240) == 0
        assert [len(set(workers_of(step))) for step in ("[batch_0]", "[batch_1]", "load_inbox")] == [1, 2, 2]
        assert instance.event_log_storage.get_concurrency_info("nodeledger_loader").claimed_slots == []
    # The killed worker had already taken c, and that snapshot is kept beside the second.
    taken = rows(warehouse, "select cluster, count(*) from observations group by 1 order by 1")
    assert taken == [("a", 1), ("b", 1), ("c", 2), ("d", 1)]
    assert rows(warehouse, "select node_name, valid_to from nodes_history order by 1") == [(n, None) for n in "abcd"]
    assert (Warehouse().inbox.waiting(), verify()) == ([], [])
