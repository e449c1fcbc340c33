"""`sql` reads anything and writes nothing."""

import json
from pathlib import Path

import pytest

from tests.support.nodes import load, node, put


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("query") / "warehouse"
    put(folder, "prod", 0, [node("a")])
    load(folder)
    return folder


def files(*folders):
    return {path: path.stat().st_mtime_ns for folder in folders for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "query",
    [
        "delete from nodes",
        "create table t as from nodes",
        "copy nodes to '{w}/manifest.json'",
        "select 1; copy nodes to '{w}/manifest.json'",
        "with x as (copy nodes to '{w}/manifest.json') from x",
        "explain analyze copy nodes to '{w}/manifest.json'",
        "explain analyze /* c */ COPY(select 1) to '{w}/manifest.json'",
        "attach '{w}/nodeledger.duckdb' as w; delete from w.nodes",
        "export database '{w}/parquet'",
        "from enable_logging(storage = 'file', storage_path = '{w}/log')",
        "from query('select 1')",
        "set profiling_output = '{w}/manifest.json'",
        "pragma profile_output = '{w}/manifest.json'",
    ],
)
def test_a_write_is_refused_and_changes_nothing(filled, cli, query):
    before = files(filled, Path())
    result = cli("sql", query.format(w=filled), "--warehouse", filled)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "only reads" in result.stderr
    assert files(filled, Path()) == before


@pytest.mark.parametrize(
    "query",
    [
        "select 'copy x to y' is not null as n from nodes -- attach",
        "select load + 0 as n from (select 1 as load)",
        "select export * import as n from (select 1 as export, 1 as import) where export between 0 and 2",
        "select count(*) as n from NODES_HISTORY",
        'select count(*) as n from "nodes"',
        "select count(*) as n from (show tables) where name = 'fleet_daily'",
        "select prod as n from (pivot (select cluster from nodes) on cluster)",
        "select count(*) as n from nodes_at('2026-01-01T01:00:00+01:00')",
    ],
)
def test_a_read_is_answered(filled, cli, query):
    result = cli("sql", query, "--warehouse", filled, "-o", "json")
    assert json.loads(result.stdout) == [{"n": 1}], result.stderr


@pytest.mark.parametrize(
    ("query", "cause"), [("selec 1", "syntax error"), ("from nodez", "nodes"), ("from nodes_at('tuesday')", "tuesday")]
)
def test_bad_sql_gets_one_message(filled, cli, query, cause):
    result = cli("sql", query, "--warehouse", filled)
    assert (result.exit_code, result.stdout, result.stderr.count("error: the query failed")) == (1, "", 1)
    assert cause in result.stderr
