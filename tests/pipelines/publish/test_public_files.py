"""parquet/ and nodeledger.duckdb, as other tools use them."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from datetime import timedelta

import duckdb
import polars as pl
import pyarrow.parquet as pq
import pytest

import nodeledger
from nodeledger.config import Config
from nodeledger.registry import built_in
from nodeledger.warehouse import catalog, transaction
from nodeledger.warehouse.facts import facts
from nodeledger.warehouse.location import Warehouse
from tests.support.nodes import hour, load, node, put, rows

pytestmark = pytest.mark.slow


def step(warehouse, at, config=None):
    fleet = [node("stays", labels={"k": "v"}), node(f"n{at}", images=[{"names": ["app:1"], "future": {"a": 1}}])]
    put(warehouse, "123", at, fleet)
    return load(warehouse, config or Config())


@contextmanager
def held_open(path, read_only):
    script = f"import duckdb, sys; c = duckdb.connect(sys.argv[1], read_only={read_only}); print(flush=True)\n"
    script += "for line in sys.stdin: print(c.sql(line).fetchall(), flush=True)"
    with subprocess.Popen(
        [sys.executable, "-c", script, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as tool:
        tool.stdout.readline()

        def ask(sql):
            print(sql, file=tool.stdin, flush=True)
            return tool.stdout.readline().strip()

        yield ask


def test_every_folder_reads_with_no_options_in_duckdb_polars_and_pyarrow(warehouse):
    for at in (0, 1, 30):
        step(warehouse, at)
    assert sorted(os.listdir(warehouse / "parquet")) == sorted([*built_in().public, *facts()])
    for name in (*built_in().public, *facts()):
        folder = warehouse / "parquet" / name
        source, fact = f"{name}{'_history' * (name in built_in().history)}", facts().get(name)
        if fact and not fact.is_summary:
            source += f" where {fact.begins or fact.time} < (select max(facts_until) from clusters)"
        [(expected,)] = rows(warehouse, f"select count(*) from {source}")
        found = (
            len(duckdb.sql(f"from '{folder}/*.parquet'").fetchall()),
            pl.read_parquet(f"{folder}/*.parquet").height,
            pq.read_table(folder).num_rows,
        )
        assert found == (expected,) * 3, name
        schemas = [pq.read_schema(file) for file in folder.iterdir()]
        assert all(schema == schemas[0] for schema in schemas), name
        if name in built_in().public:
            assert [f.type for f in schemas[0]] == [f.type for f in built_in().public[name].arrow_schema()], name
    current = pl.read_parquet(f"{warehouse}/parquet/images/current*.parquet")
    assert current.select("cluster", "node_name", "extra").rows() == [("123", "n30", '{"future":{"a":1}}')]


def test_a_copy_of_the_duckdb_file_works_alone_with_every_view_and_comment(warehouse, tmp_path):
    for at in (0, 1):
        step(warehouse, at)
    with nodeledger.connect(warehouse) as live:
        views = [name for name, definition in catalog.definitions().items() if definition.is_view]
        expected = {name: live.sql(f"select count(*) from {name}").fetchall() for name in views}
    shutil.copy(warehouse / "nodeledger.duckdb", tmp_path / "mailed.duckdb")
    shutil.rmtree(warehouse)
    with duckdb.connect(tmp_path / "mailed.duckdb", read_only=True) as copy:
        copy.execute("set timezone = 'Pacific/Auckland'")
        assert copy.sql("select node_name from nodes_at('2026-01-01 00:59') order by 1").fetchall() == [
            ("n0",),
            ("stays",),
        ]
        assert {name: copy.sql(f"select count(*) from {name}").fetchall() for name in views} == expected
        bare = "from duckdb_columns() where not internal and schema_name = 'main' and comment is null"
        assert copy.sql(bare).fetchall() == []
        assert copy.sql("select tags['storage_version'] from duckdb_databases() where not internal").fetchall() == [
            ("v1.4.0+",)
        ]


@pytest.mark.parametrize("read_only", [True, False])
def test_holding_the_file_open_stops_no_load_and_the_next_catches_up(warehouse, read_only):
    step(warehouse, 0)
    with held_open(warehouse / "nodeledger.duckdb", read_only) as ask:
        for at in (1, 30):
            [warning] = step(warehouse, at).warnings
            assert "is behind: another program has it open" in warning
        assert ask("select count(*) from nodes_history") == "[(2,)]"
    assert step(warehouse, 0.5).warnings == []
    query = "select node_name, valid_from, valid_to from nodes_history order by all"
    with duckdb.connect(warehouse / "nodeledger.duckdb") as copy:
        assert copy.sql(query).fetchall() == rows(warehouse, query)


def test_a_file_of_views_can_be_held_for_ever_and_sees_each_load(warehouse, tmp_path, monkeypatch):
    assert step("warehouse", 0, Config(duckdb="views")).warnings == []
    monkeypatch.chdir("/")
    with held_open(warehouse / "nodeledger.duckdb", read_only=False) as ask:
        assert step(warehouse, 1, Config(duckdb="views")).warnings == []
        assert ask("select count(*), (select count(*) from nodes) from nodes_history") == "[(3, 2)]"


def test_the_copy_is_made_again_when_deleted_or_damaged_and_goes_with_its_setting(warehouse):
    path = warehouse / "nodeledger.duckdb"
    step(warehouse, 0)
    for harm in (path.unlink, lambda: path.write_bytes(b"not a database")):
        harm()
        assert load(warehouse).warnings == []
        with duckdb.connect(path) as copy:
            assert copy.sql("select count(*) from nodes").fetchall() == [(2,)]
    load(warehouse, Config(duckdb="none"))
    assert not path.exists()


def test_files_stay_few_and_superseded_ones_go_after_their_grace(warehouse, monkeypatch):
    step(warehouse, 0, Config(duckdb="none"))
    early_reader = nodeledger.connect(warehouse)
    for at in (*range(1, 7), *range(24, 24 * 11, 24), 24 * 40):
        step(warehouse, at, Config(duckdb="none"))
        assert len(Warehouse(warehouse).manifest().files["nodes"]) <= 10
    assert [file.span for file in Warehouse(warehouse).manifest().files["nodes"]].count("month") == 1
    assert len(os.listdir(warehouse / "parquet" / "snapshots")) == 3
    assert early_reader.sql("select max(valid_from) from nodes_history").fetchall() == [(hour(0),)]
    later = transaction.now() + transaction.GRACE + timedelta(seconds=1)
    monkeypatch.setattr(transaction, "now", lambda: later)
    load(warehouse)
    assert sorted(os.listdir(warehouse / "data" / "nodes")) == sorted(os.listdir(warehouse / "parquet" / "nodes"))


def test_the_inbox_is_the_owners_alone(warehouse):
    entry = put(warehouse, "c", 0, [node("a")])
    assert [path.stat().st_mode & 0o777 for path in (warehouse / "inbox", warehouse / "inbox" / entry.name)] == [
        0o700,
        0o600,
    ]


@pytest.mark.parametrize("mode", ["tables", "views", "none"])
def test_a_users_own_database_is_never_replaced(warehouse, tmp_path, mode):
    path = str(tmp_path / "mine.duckdb")
    with duckdb.connect(path) as mine:
        mine.execute("create table invoices as select 42")
    warnings = step(warehouse, 0, Config(duckdb=mode, duckdb_path=path)).warnings
    assert ["left alone" in warning for warning in warnings] == [True] * (mode != "none")
    with duckdb.connect(path) as mine:
        assert mine.sql("from invoices").fetchall() == [(42,)]


def test_scrub_is_done_in_part_while_the_duckdb_file_is_held_open(warehouse, cli):
    step(warehouse, 0)
    with held_open(warehouse / "nodeledger.duckdb", read_only=True):
        assert cli("scrub", "k").exit_code == 3
    load(warehouse)
    with duckdb.connect(warehouse / "nodeledger.duckdb") as copy:
        assert copy.sql("from labels_history").fetchall() == []
