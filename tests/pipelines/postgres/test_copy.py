"""What the copy holds, and what it leaves alone."""

import json
import shutil
from datetime import timedelta
from pathlib import Path

import psycopg2
import pytest

import nodeledger
from nodeledger.config import Config, Rule
from nodeledger.errors import NodeledgerError
from nodeledger.postgres import contents
from nodeledger.postgres import run as syncing
from nodeledger.times import now
from nodeledger.warehouse import catalog
from nodeledger.warehouse.attempt import BACKFILL
from nodeledger.warehouse.location import Warehouse
from tests.support.custom import NODE_NAME, WATTS, declare, save, slot
from tests.support.nodes import hour, load, load_early, node, put
from tests.support.postgres import NO_FILE, ask, assert_copy_is_exact, record
from tests.support.releases import unpack_format


def test_awkward_values_arrive_as_they_are(only, warehouse, database):
    only("node_events")
    text = {
        "empty": "",
        "quotes": "'\"\\ $1 {a,b} NULL \n\t😀",
        "escape": "\\u0000",
        "long": "".join(map(str, range(9000))),
    }
    numbers = {"large": 1e22, "small": 1.5e-7, "whole": 10**18, "nested": [{"b": None, "a": 1.0}]}
    taint = {"key": "k", "effect": "NoSchedule"}
    spec = {"taints": [taint, taint, taint | {"value": ""}], "unknown": numbers, "podCIDRs": ["", "NULL", 'a"b']}
    record(warehouse, 0, node(text["long"], labels=text, spec=spec), node("b"), cluster="it's; -- $1")
    nodeledger.sync(database, warehouse, schema='A "b" $1')
    record(warehouse, 1, node("b", labels=text, spec=spec), cluster="it's; -- $1")
    result = nodeledger.sync(database, warehouse, schema='A "b" $1', verify=True)
    assert [each.table for each in result.comparisons if not each.is_equal] == result.refilled == []
    names = ["nodes_history", "labels_history", "taints_history", "node_events", "nodes"]
    assert_copy_is_exact(database, warehouse, names, schema='A ""b"" $1')
    values = """select labels ->> 'empty', labels ->> 'absent', pg_typeof(labels)::text from "A ""b"" $1".nodes"""
    assert ask(database, values) == [("", None, "jsonb")]


def test_a_nul_becomes_the_replacement_character(only, warehouse, database):
    only()
    record(warehouse, 0, node("a", annotations={"k\0": "a\0b\\\0"}, spec={"podCIDRs": ["\0"], "other": "\0"}))
    assert all(each.is_equal for each in nodeledger.sync(database, warehouse, verify=True).comparisons)
    assert ask(database, "select key, value from nodeledger.annotations") == [("k\ufffd", "a\ufffdb\\\ufffd")]
    assert ask(database, "select annotations from nodeledger.nodes") == [({"k\ufffd": "a\ufffdb\\\ufffd"},)]


def test_a_run_writes_only_what_changed_and_leaves_the_other_rows_where_they_are(only, warehouse, database):
    only("node_lifetimes")
    fleet = [node(f"n{number}") for number in range(50)]
    record(warehouse, 0, *fleet)
    nodeledger.sync(database, warehouse)
    record(warehouse, 1, *fleet[1:], node("n0", labels={"a": "b"}))
    result = nodeledger.sync(database, warehouse)
    assert ask(database, "select count(*) from nodeledger.nodes_history group by xmin::text order by 1") == [
        (2,),
        (49,),
    ]
    assert result.commit == Warehouse(warehouse).manifest().generation
    before = ask(database, "select xmin::text, commit from nodeledger._sync")
    again = nodeledger.sync(database, warehouse)
    assert (again.added, again.removed) == (0, 0)
    assert ask(database, "select xmin::text, commit from nodeledger._sync") == before == [(before[0][0], result.commit)]


def test_a_pruned_time_is_refused_and_a_scrubbed_value_is_gone(only, warehouse, database):
    only("node_events")
    for at in (0, 30, 60):
        record(warehouse, at, *(node(name, labels={"token": f"hunter{at}"}) for name in "abc"))
    nodeledger.sync(database, warehouse)
    tables = ask(database, "select tablename from pg_tables where schemaname = 'nodeledger'")
    every_row = " union all ".join(f"select t::text from nodeledger.{name} as t" for (name,) in tables)
    samples = "select concat(most_common_vals, histogram_bounds) from pg_stats where schemaname = 'nodeledger'"
    assert "hunter" in str(ask(database, every_row))
    assert "hunter" in str(ask(database, samples))
    ask(database, "create view mine as select node_name from nodeledger.nodes")

    nodeledger.prune(warehouse, hour(40))
    assert nodeledger.sync(database, warehouse).refilled == []
    assert_copy_is_exact(database, warehouse, ["nodes_history", f"labels_at('{hour(45)}')"])
    with pytest.raises(psycopg2.Error, match="nodes was pruned before"):
        ask(database, "select count(*) from nodeledger.nodes_at(%s)", hour(-5))

    nodeledger.scrub(warehouse, "token", redact=True)
    assert "labels_history" in nodeledger.sync(database, warehouse).refilled
    assert "hunter" not in str(ask(database, every_row) + ask(database, samples))
    assert_copy_is_exact(database, warehouse, ["nodes_history", "labels_history", "node_events"])
    assert ask(database, "select count(*) from mine") == [(3,)]


def test_a_backfill_its_undo_and_a_rederive_are_followed_without_starting_again(only, warehouse, database):
    def backfill():
        for at in (1, 30):
            put(warehouse, "c", at, [node("a"), node(f"old-{at}")], source=f"{BACKFILL}test")
        load(warehouse, NO_FILE)

    only("node_lifetimes")
    record(warehouse, 60, node("a", labels={"rack": "r1"}))
    nodeledger.sync(database, warehouse)
    for change in (
        backfill,
        lambda: nodeledger.rederive(warehouse, Config(duckdb="none", rules=[Rule(column="pool", label="rack")])),
        lambda: nodeledger.undo_backfill(warehouse, "c", NO_FILE),
    ):
        change()
        result = nodeledger.sync(database, warehouse)
        assert result.added + result.removed and not result.refilled
        assert_copy_is_exact(database, warehouse, ["nodes_history", "labels_history", "snapshots", "node_lifetimes"])
    assert ask(database, "select node_name, pool from nodeledger.nodes_history") == [("a", "r1")]


def test_a_custom_kind_comes_gains_a_column_and_goes_with_a_restored_backup(only, run, warehouse, database):
    only()
    run(*save([node("a")], 0), "--config", declare(NODE_NAME, before='duckdb = "none"', path="first.toml"))
    shutil.copytree(warehouse, "backup")
    run(*save([node("a"), slot("s")], 1), "--config", "first.toml")
    run("sync", database)
    ask(database, "create view mine as select name from nodeledger.rackslots")
    run(
        *save([node("b"), slot("s")], 2),
        "--config",
        declare(NODE_NAME, WATTS, before='duckdb = "none"', path="next.toml"),
    )
    run("sync", database)
    assert ask(database, "select watts from nodeledger.rackslots_history order by valid_from") == [(None,), (300,)]
    assert_copy_is_exact(database, warehouse, ["rackslots_history", "rackslots", f"rackslots_at('{hour(2)}')"])

    with pytest.raises(NodeledgerError, match="drop your own views of it"):
        nodeledger.sync(database, "backup")
    assert_copy_is_exact(database, warehouse, ["rackslots_history", "nodes_history"])
    ask(database, "drop view mine")
    assert "nodes_history" in nodeledger.sync(database, "backup").refilled
    assert_copy_is_exact(database, "backup", ["rackslots_history", "nodes_history", "snapshots"])
    assert not ask(database, "select 1 from information_schema.columns where column_name = 'watts'")


@pytest.mark.parametrize("number", [1, 2])
def test_a_warehouse_of_a_release_is_copied_before_and_after_its_migration(only, tmp_path, database, number):
    only("node_lifetimes")
    warehouse = unpack_format(number, tmp_path)
    for _ in range(2):
        assert all(each.is_equal for each in nodeledger.sync(database, warehouse, verify=True).comparisons)
        assert_copy_is_exact(database, warehouse, ["nodes_history", "snapshots", "node_lifetimes"])
        load(warehouse, NO_FILE)


def test_a_release_that_changes_a_facts_columns_changes_the_table(only, warehouse, database, monkeypatch):
    only("node_lifetimes")
    record(warehouse, 0, node("a"))
    with monkeypatch.context() as earlier:
        columns = contents.Relation.columns
        earlier.setattr(catalog, "digest", lambda: "earlier")
        earlier.setattr(
            contents.Relation,
            "columns",
            lambda self, views: (
                {"cluster": "VARCHAR", "gone_at": "TIMESTAMP WITH TIME ZONE", "gpu_count": "UBIGINT"}
                if self.fact
                else columns(self, views)
            ),
        )
        nodeledger.sync(database, warehouse)
    nodeledger.sync(database, warehouse)
    assert_copy_is_exact(database, warehouse, ["node_lifetimes"])
    assert ask(database, "select pg_typeof(gpu_count)::text from nodeledger.node_lifetimes") == [("integer",)]


def test_a_collector_that_stops_shows_with_no_commit(only, warehouse, database, monkeypatch):
    only("clusters", "coverage")
    put(warehouse, "c", now() - timedelta(hours=2), [node("a")])
    load(warehouse, Config(duckdb="none", stale_after="1h"))
    with monkeypatch.context() as earlier:
        earlier.setattr(syncing, "now", lambda: now() - timedelta(minutes=90))
        nodeledger.sync(database, warehouse)
    assert ask(database, "select state, age > '119 minutes' from nodeledger.clusters") == [("stale", True)]
    assert ask(database, "select state, round(hours) from nodeledger.coverage") == [("observed", 2)]
    nodeledger.sync(database, warehouse)
    assert ask(database, "select state from nodeledger.coverage where ongoing") == [("silent",)]


def test_a_snapshot_of_the_future_is_no_part_of_the_copys_history(only, warehouse, database):
    only()
    record(warehouse, 0, node("a"))
    nodeledger.sync(database, warehouse)
    put(warehouse, "c", later := now() + timedelta(days=9), [node("b")])
    load_early(warehouse)
    nodeledger.sync(database, warehouse)
    assert ask(database, "select node_name, valid_to from nodeledger.nodes_history") == [("a", None)]
    nodeledger.forget(warehouse, "c", later)
    nodeledger.sync(database, warehouse)
    assert_copy_is_exact(database, warehouse, ["nodes_history", "snapshots"])


def test_verify_finds_what_was_changed_and_full_mends_it(only, cli, run, warehouse, database):
    only("node_lifetimes")
    record(warehouse, 0, node("a", labels={"k": ""}), node("b"))
    run("sync", database)
    ask(
        database,
        """update nodeledger.labels_history set value = null;
        update nodeledger.nodes_history set labels = '{}';
        update nodeledger.node_lifetimes set cpu_capacity = 4.0001;
        delete from nodeledger.snapshots""",
    )
    result = cli("sync", database, "--verify", "-o", "json")
    differing = {row["table"]: row["rows_in_copy"] for row in json.loads(result.stdout) if not row["is_equal"]}
    assert (result.exit_code, differing) == (
        1,
        {"labels_history": 1, "nodes_history": 2, "node_lifetimes": 2, "snapshots": 0},
    )
    assert "--full" in result.stderr
    run("sync", database, "--full", "--verify")
    ask(database, "drop table nodeledger.labels_history cascade; drop function nodeledger.nodes_at")
    run("sync", database, "--verify")
    assert_copy_is_exact(database, warehouse, ["labels", f"nodes_at('{hour(0)}')"])


def test_it_touches_nothing_of_the_users_or_of_another_warehouse(only, cli, run, warehouse, database):
    only()
    record(warehouse, 0, node("a"))
    record("other", 0, node("a"))
    listing = "select count(*) from pg_class where relnamespace = 'public'::regnamespace"
    for name in ("nodes_history", "nodes", "_sync"):
        ask(database, f"create table {name} as select 1 as mine")
        result = cli("sync", database, "--schema", "public")
        assert (result.exit_code, "--schema" in result.stderr) == (1, True)
        assert ask(database, f"table {name}") == ask(database, listing) == [(1,)]
        ask(database, f"drop table {name}")
    ask(database, "create table mine as select 1")
    run("sync", database, "--schema", "public")
    result = cli("sync", database, "--schema", "public", "--warehouse", "other", "--full")
    assert (result.exit_code, "the copy of another warehouse" in result.stderr) == (1, True)
    Path("warehouse").rename("moved")
    run("sync", database, "--schema", "public", "--warehouse", "moved")
    ask(database, "drop table prices; create table prices as select 1")
    assert (
        "is not the table that sync made" in cli("sync", database, "--schema", "public", "--warehouse", "moved").stderr
    )
    assert ask(database, "table mine") == ask(database, "table prices") == [(1,)]
