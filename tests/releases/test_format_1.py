"""A warehouse written by release 78dcf29 opens, whole, in this one."""

import json

import duckdb

from nodeledger.tables import TABLES
from tests.support.nodes import load, node, put, rows
from tests.support.releases import format_1_rows, unpack_format_1


def assert_released_rows(cli):
    for view, expected in format_1_rows().items():
        columns = ", ".join(f'"{name}"' for name in expected[0])
        assert json.loads(cli("sql", f"select {columns} from {view} order by all", "-o", "json").stdout) == expected


def test_every_row_is_read_before_anything_is_written(cli, tmp_path):
    warehouse = unpack_format_1(tmp_path)
    manifest = (warehouse / "manifest.json").read_bytes()
    assert_released_rows(cli)
    assert cli("verify").exit_code == 0
    assert (warehouse / "manifest.json").read_bytes() == manifest


def test_every_row_outlasts_the_first_write(cli, tmp_path):
    warehouse = unpack_format_1(tmp_path)
    for entry in (warehouse / "inbox").glob("*.zip"):
        entry.unlink()
    assert cli("load").exit_code == 0
    assert_released_rows(cli)
    assert cli("verify").exit_code == 0


def test_the_waiting_snapshot_and_later_ones_load_with_the_warehouses_settings(cli, tmp_path):
    warehouse = unpack_format_1(tmp_path)
    secrets = {"example.com/password": "hunter2", "example.com/token": "t9"}
    put(warehouse, "staging", 7 * 24, [node("e", labels={"example.com/rack": "r9"}, annotations=secrets)])
    put(warehouse, "staging", 0, [node("too-early")])
    result = load(warehouse)

    assert [reason.cause for reason in result.set_aside.values()] == ["horizon"]
    current = [("prod", "a", "r1"), ("prod", "d", "r1"), ("staging", "e", "r9")]
    query = "select cluster, node_name, pool from nodes order by all"
    assert rows(warehouse, query) == current
    with duckdb.connect(warehouse / "nodeledger.duckdb", read_only=True) as copy:
        assert copy.sql(query).fetchall() == current
    assert rows(warehouse, "select annotations from nodes where node_name = 'e'") == [
        ({"example.com/password": "<redacted>"},)
    ]
    # The unchanged node starts no version.
    assert rows(warehouse, "select day(valid_from) from nodes where node_name = 'a'") == [(4,)]
    assert cli("verify").exit_code == 0


def test_the_released_columns_keep_their_places():
    for view, [row, *_] in format_1_rows().items():
        assert TABLES[view.removesuffix("_history")].names[: len(row)] == list(row)
