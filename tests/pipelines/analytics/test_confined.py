"""A query from an assistant reads the warehouse's tables, and nothing else."""

from pathlib import Path

import duckdb
import pytest

from nodeledger.analytics.confined import confine, run_confined
from nodeledger.analytics.connection import Reader
from nodeledger.analytics.tables import described, queryable
from nodeledger.analytics.user_sql import query_doubts
from nodeledger.config import NO_CONFIG, Config
from nodeledger.errors import NodeledgerError
from tests.support.nodes import load, node, put, skip_facts

pytestmark = pytest.mark.slow


def confined(warehouse, config=NO_CONFIG):
    reader = Reader(warehouse, config)
    confine(reader, 500_000_000)
    return reader


@pytest.fixture(scope="module")
def reader(demo_warehouse):
    with confined(demo_warehouse) as reader:
        yield reader


@pytest.mark.parametrize(
    "query",
    [
        "from 'secret.csv'",
        "from secret.csv",
        'from "main.csv"',
        "from read_text('secret.csv')",
        "select (select count(*) from system.main.READ_CSV('secret.csv'))",
        "describe from glob('*')",
        "summarize 'secret.csv'",
        "from query('from duckdb_settings()')",
        "from query_table('pg_settings')",
        "from bridged('pg_settings', now(), now())",
        "from duckdb_settings()",
        "from duckdb_secrets()",
        "from PG_SETTINGS",
        "from pg_catalog.pg_settings",
        "from main.duckdb_views",
        "from (with pg_settings as (select 1) select 1), pg_settings",
        "select current_setting('temp_directory')",
        "select 'home_directory'.current_setting()",
        "select [system.main.\"Current_Setting\"(x) for x in ['timezone']]",
        "select json_serialize_plan('select current_setting(''timezone'')')",
        "select getenv('HOME')",
        "show timezone",
        "set threads = 1",
        "pragma database_list",
        "call enable_logging()",
        "explain analyze select 1",
        "attach 'new.duckdb'",
        "install httpfs",
        "create table t as select 1",
        "copy (select 1) to 'new.csv'",
        "with x as (copy (select 1) to 'new.csv') select 1",
        "with x as (delete from nodes returning *) from x",
        "select 1; select 2",
        "select 1\0; select 2",
    ],
)
def test_what_reaches_beyond_the_tables_is_refused(reader, query):
    Path("secret.csv").write_text("hunter2\n")
    with pytest.raises(NodeledgerError, match=r"is refused|give one SELECT|NUL"):
        run_confined(reader, query).fetchall()
    assert [file.name for file in Path().iterdir()] == ["secret.csv"]


@pytest.mark.parametrize(
    "query",
    [
        "from 'secret.csv'",
        "from read_text('{warehouse}/manifest.json')",
        "from glob('{warehouse}/data/*/*')",
        "copy (select 1) to 'new.csv'",
        "set enable_external_access = true",
    ],
)
def test_duckdb_refuses_it_too(reader, query):
    Path("secret.csv").write_text("hunter2\n")
    with pytest.raises(duckdb.Error, match=r"disabled|locked"):
        reader.connection.execute(query.format(warehouse=reader.warehouse)).fetchall()


@pytest.mark.parametrize(
    "query",
    [
        "-- Every way to read a table.\nfrom nodes, main.settings, nodes_at(now()) limit 1;",
        "with recursive tables(n) as (select 1 union all select n + 1 from tables where n < 3) from tables",
        "select current_date, typeof(1), x from unnest([1]) as t(x), range(2), json_each('[1]')",
        "pivot nodes on ready in (true, false) using count(*) group by cluster",
        "select count(*) from fleet_series('2026-09-20', '2026-09-21', interval 1 hour)",
        "select 'read_csv(copy)' as \"current_setting\" from workload_costs_daily limit 1",
    ],
)
def test_ordinary_queries_run(reader, query):
    assert run_confined(reader, query).fetchall()


def test_a_warehouse_is_read_wherever_it_lies_and_the_users_views_are_confined_too(anywhere, monkeypatch):
    skip_facts(monkeypatch)
    warehouse = anywhere / "a [b]*" if isinstance(anywhere, Path) else anywhere
    put(warehouse, "c", 0, [node("a")])
    load(warehouse, Config(duckdb="none"))
    Path("secret.csv").write_text("hunter2\n")
    Path("sql/views").mkdir(parents=True)
    Path("sql/views/named.sql").write_text("select node_name from nodes")
    Path("sql/views/outside.sql").write_text("from 'secret.csv'")
    with confined(warehouse, Config(sql_dir="sql")) as reader:
        assert run_confined(reader, "from named").fetchall() == [("a",)]
        with pytest.raises(NodeledgerError, match=r"outside\.sql.*disabled"):
            run_confined(reader, "from outside").fetchall()
        doubts = {name: " ".join(query_doubts(reader, f"from {name}")) for name in ("named", "pods", "images")}
        doubts |= {name: " ".join(query_doubts(reader, f"from {name}")) for name in ("utilisation_daily", "advisories")}
    assert all("stale" in each for each in doubts.values())
    assert [name for name, each in doubts.items() if "Pod not collected" in each] == ["pods", "utilisation_daily"]
    assert [name for name, each in doubts.items() if "nothing was observed before" in each] == ["utilisation_daily"]
    assert "list no images" in doubts["images"] and "no advisories were imported" in doubts["advisories"]


def test_all_that_is_listed_can_be_described(demo_warehouse):
    with Reader(demo_warehouse) as reader:
        listed = {name: sort for name, sort, _ in queryable(reader)}
        assert {
            "nodes": "history table",
            "node_faults": "view",
            "fleet_series(start, stop, step)": "macro",
        }.items() <= listed.items()
        for name, sort in listed.items():
            doc, columns = described(reader, name)
            assert doc and all(text for *_, text in columns) and (columns or sort == "macro"), name
