"""A warehouse that a release wrote opens, whole, in this one. Release 0.1.0 wrote format 1, and 0.2.0 format 2."""

import json
from datetime import timedelta

import duckdb
import pytest

from nodeledger.tables import TABLES
from nodeledger.warehouse import retention
from nodeledger.warehouse.location import Warehouse
from tests.support.nodes import load, node, put, rows
from tests.support.releases import released_rows, unpack_format

every_format = pytest.mark.parametrize("number", [1, 2])


def assert_rows(cli, released):
    for view, expected in released.items():
        columns = ", ".join(f'"{name}"' for name in expected[0])
        assert json.loads(cli("sql", f"select {columns} from {view} order by all", "-o", "json").stdout) == expected


def empty_inbox(warehouse):
    inbox = Warehouse(warehouse).inbox
    inbox.remove(inbox.waiting())


@every_format
def test_every_row_is_read_before_anything_is_written(cli, tmp_path, number):
    warehouse = unpack_format(number, tmp_path)
    manifest = (warehouse / "manifest.json").read_bytes()
    assert_rows(cli, released_rows(number))
    assert cli("verify").exit_code == 0
    assert (warehouse / "manifest.json").read_bytes() == manifest


@every_format
def test_every_row_outlasts_the_first_write(cli, tmp_path, number):
    empty_inbox(unpack_format(number, tmp_path))
    assert cli("load").exit_code == 0
    assert_rows(cli, released_rows(number))
    assert cli("verify").exit_code == 0


def test_a_prune_of_format_2_is_undone_after_the_migration(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(retention, "UNDO_PERIOD", timedelta(days=36500))
    empty_inbox(unpack_format(2, tmp_path))
    assert [cli(*command.split()).exit_code for command in ("load", "prune --undo", "verify")] == [0, 0, 0]
    assert_rows(cli, released_rows(2, unpruned=True))


def test_the_pods_that_wait_in_a_folder_of_format_2s_inbox_are_loaded(tmp_path):
    warehouse = unpack_format(2, tmp_path)
    load(warehouse)
    assert rows(warehouse, "select name, day(valid_from) from pods") == [("web-3", 7)]
    assert list(warehouse.glob("inbox/**/*.zip")) == []


@every_format
def test_the_waiting_snapshot_and_later_ones_load_with_the_warehouses_settings(cli, tmp_path, number):
    warehouse = unpack_format(number, tmp_path)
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


@every_format
def test_the_released_columns_keep_their_places(number):
    for view, [row, *_] in released_rows(number).items():
        assert TABLES[view.removesuffix("_history")].names[: len(row)] == list(row)
