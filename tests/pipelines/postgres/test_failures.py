"""Runs that meet each other, are killed, lose their connection or have none, and what is then said."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psycopg2
import pytest

import nodeledger
from nodeledger.errors import NodeledgerError
from nodeledger.postgres.run import Busy
from nodeledger.warehouse.location import Warehouse
from tests.support.apiserver import eventually
from tests.support.nodes import node
from tests.support.postgres import ask, assert_copy_is_exact, record
from tests.support.services import free_port, kill, running

TABLES = ["nodes_history", "labels_history", "snapshots"]
OURS = "from pg_stat_activity where application_name = 'nodeledger' and datname = current_database()"


def test_a_run_that_is_cut_off_leaves_the_last_commit_and_readers_see_no_part_of_a_run(only, warehouse, database):
    only()
    record(warehouse, 0, node("a"))
    nodeledger.sync(database, warehouse)
    shutil.copytree(warehouse, "before")
    record(warehouse, 1, node("b", labels={"k": "v"}))

    def cut_off(done, total):
        assert_copy_is_exact(database, "before", TABLES)
        with pytest.raises(Busy):
            nodeledger.sync(database, warehouse, wait=False)
        if done > 3:
            ask(database, f"select pg_terminate_backend(pid, 5000) {OURS}")

    with pytest.raises(NodeledgerError, match=r"PostgreSQL: .*connection"):
        nodeledger.sync(database, warehouse, full=True, progress=cut_off)
    assert_copy_is_exact(database, "before", TABLES)
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: nodeledger.sync(database, warehouse), range(3)))
    assert sum(bool(result.added) for result in results) == 1
    assert_copy_is_exact(database, warehouse, TABLES)


def test_follow_waits_for_a_warehouse_and_goes_on_after_kill_9(warehouse, database):
    command = [sys.executable, "-m", "nodeledger", "sync", database, "--follow"]
    commit = "select 1 from nodeledger._sync where commit = %s"

    def has_caught_up():
        has_state = ask(database, "select to_regclass('nodeledger._sync')") != [(None,)]
        return has_state and ask(database, commit, Warehouse(warehouse).manifest().generation)

    with closing(psycopg2.connect(database)) as other, running(*command, stderr=subprocess.PIPE, text=True) as process:
        assert "there is no warehouse here" in process.stderr.readline()
        record(warehouse, 0, node("a"))
        eventually(has_caught_up, 120)
        shutil.copytree(warehouse, "before")
        other.cursor().execute("lock nodeledger._sync in share mode")  # The run's last write waits for this.
        record(warehouse, 1, node("b"))
        eventually(lambda: ask(database, f"select 1 {OURS} and wait_event_type = 'Lock'"), 120)
        kill(process)
    assert_copy_is_exact(database, "before", TABLES)
    with running(*command) as process:
        eventually(has_caught_up, 120)
        process.terminate()
        assert process.wait() == 0
    assert_copy_is_exact(database, warehouse, TABLES)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://me:hunter2@{place}/db", "Connection refused"),
        ("postgresql://me:hun%ter2@{place}/db", "percent code"),
        ("postgresql://me:hun ter2@{place}/db", "percent code"),
        ("postgresql://me:hun@ter2@{place}/db", "%40"),
        ("postgresql://me:hun/ter2@{place}/db", "%2F"),
        ("postgresql://me:hun?ter2@{place}/db", "Connection refused"),
        ("postgresql://{place}/db?password=hun&ter2", "percent code"),
        ("postgresql://{place}/db?password=hun&ter2=x", "percent code"),
        ("postgresql+psycopg2://me:hunter2@{place}/db", "must look like"),
        ("host=127.0.0.1 password=hunter2", "must look like"),
    ],
)
def test_no_message_has_a_part_of_the_password(only, cli, warehouse, url, cause):
    only()
    record(warehouse, 0)
    url = url.format(place=f"127.0.0.1:{free_port()}")
    for words in ([url], url.split()):
        result = cli("sync", *words)
        assert result.exit_code in (1, 2)
        assert "hun" not in result.output and "ter2" not in result.output
    assert cause in cli("sync", url).stderr


def test_libpqs_variables_log_in_a_role_that_owns_only_its_schema(only, cli, run, warehouse, database, monkeypatch):
    only()
    record(warehouse, 0, node("a"))
    [(rules,)] = ask(database, "show hba_file")
    Path(rules).write_text(f"host all limited 127.0.0.1/32 scram-sha-256\n{Path(rules).read_text()}")
    ask(
        database,
        """create role limited login password 'hunter2';
        alter role limited set default_transaction_isolation = serializable;
        alter role limited set timezone = 'Asia/Tokyo';
        alter role limited set standard_conforming_strings = off;
        create schema nodeledger authorization limited;
        select pg_reload_conf()""",
    )
    assert cli("sync").exit_code == 2
    place = psycopg2.extensions.parse_dsn(database)
    given = {"HOST": place["host"], "PORT": place["port"], "DATABASE": place["dbname"], "USER": "limited"}
    for name, value in (given | {"PASSWORD": "wrong-hunter2"}).items():
        monkeypatch.setenv(f"PG{name}", value)
    refused = cli("sync")
    assert "password authentication failed" in refused.stderr and "hunter2" not in refused.output
    monkeypatch.setenv("PGPASSWORD", "hunter2")
    run("sync", "--verify")


def test_status_and_the_metrics_say_how_far_behind_the_configs_copy_is(
    only, cli, run, warehouse, database, monkeypatch
):
    def metrics():
        lines = run("status", "-o", "prometheus").stdout.splitlines()
        return {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines if line[0] != "#")}

    only()
    behind, seconds = 'nodeledger_copy_behind{copy="postgres"}', "nodeledger_sync_behind_seconds"
    record(warehouse, 0, node("a"))
    assert behind not in metrics()
    Path("nodeledger.toml").write_text('duckdb = "none"\n[sync]\nurl = "${COPY_URL}"\nschema = "fleet"')
    assert "needs the variable COPY_URL" in cli("sync").stderr
    run("sync", database)
    assert (metrics()[behind], seconds in metrics()) == (1, False)
    monkeypatch.setenv("COPY_URL", database)
    run("sync")
    assert (metrics()[behind], metrics()[seconds]) == (0, 0)
    assert "PostgreSQL" not in run("status").stderr
    assert_copy_is_exact(database, warehouse, TABLES, schema="fleet")
    ask(database, "delete from fleet.nodes_history")
    assert (cli("sync", "--verify").exit_code, cli("sync").exit_code, metrics()[behind]) == (1, 0, 1)
    assert "is wrong in nodes_history" in run("status").stderr
    run("sync", "--full")
    assert metrics()[behind] == 0

    monkeypatch.setenv("COPY_URL", f"postgresql://me:hunter2@127.0.0.1:{free_port()}/db")
    scrubbed = cli("scrub", "token", "--yes")
    assert (scrubbed.exit_code, "holds the key until" in scrubbed.stderr) == (3, True)
    assert cli("sync").exit_code == 1
    assert metrics()[behind] == 1 and metrics()[seconds] > 0
    said = run("status").stderr
    assert "The PostgreSQL copy is behind by" in said and "Connection refused" in said
    assert not any(b"hunter2" in file.read_bytes() for file in warehouse.rglob("*") if file.is_file())
