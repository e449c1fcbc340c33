"""Changing the past of a warehouse in which single tables were pruned."""

from datetime import timedelta

import pytest

from nodeledger.config import Config, Rule
from nodeledger.errors import NodeledgerError
from nodeledger.maintain.forget import forget
from nodeledger.maintain.prune import prune
from nodeledger.maintain.rederive import rederive
from nodeledger.maintain.rename import rename
from nodeledger.maintain.scrub import scrub
from nodeledger.maintain.undo_backfill import undo_backfill
from nodeledger.maintain.verify import verify
from nodeledger.warehouse import retention
from tests.support.nodes import hour, load, node, put, rows

NO_COPY = Config(duckdb="none")
RULES = [Rule("pool", taint="dedicated"), Rule("pool", label="team")]
DERIVED = "select node_name, is_virtual, pool from nodes_history order by all"


@pytest.fixture
def without_taints(warehouse, monkeypatch):
    taints = [{"key": key, "value": "x", "effect": "NoSchedule"} for key in ("virtual-node.x", "dedicated")]
    plain = node("plain", labels={"team": "secret", "rack": "r1"})
    put(warehouse, "c", 0, [plain, node("tainted", labels={"team": "secret"}, spec={"taints": taints})])
    for at in (1, 3):
        put(warehouse, "c", at, [plain])
    load(warehouse, Config(duckdb="none", rules=RULES))
    prune(warehouse, hour(2), "taints")
    monkeypatch.setattr(retention, "UNDO_PERIOD", timedelta())
    return warehouse


def test_scrub_keeps_what_came_from_pruned_taints_and_not_what_came_from_the_key(without_taints):
    scrub(without_taints, "team")
    assert rows(without_taints, DERIVED) == [("plain", False, None), ("tainted", True, "x")]


def test_rederive_keeps_what_came_from_pruned_taints_and_corrects_the_rest(without_taints):
    rederive(without_taints, Config(duckdb="none", rules=[RULES[0], Rule("pool", label="rack")]))
    assert rows(without_taints, DERIVED) == [("plain", False, "r1"), ("tainted", True, "x")]
    rederive(without_taints, NO_COPY)
    assert rows(without_taints, DERIVED) == [("plain", False, None), ("tainted", True, None)]


@pytest.fixture
def backfilled(warehouse):
    for at in range(3):
        put(warehouse, "c", at, [node("old", uid="prometheus:old", labels={"v": str(at)})], source="prometheus:h")
    for at in range(4, 8):
        put(warehouse, "c", at, [node("a", labels={"v": str(at)})])
    load(warehouse, NO_COPY)
    return warehouse


def test_a_backfill_is_not_undone_while_a_prune_of_one_table_holds_part_of_it(backfilled):
    prune(backfilled, hour(3), "labels")
    with pytest.raises(NodeledgerError, match="prune --undo"):
        undo_backfill(backfilled, "c")
    prune(backfilled, undo=True)
    undo_backfill(backfilled, "c")
    assert rows(backfilled, "select value from labels_history order by all") == [("4",), ("5",), ("6",), ("7",)]


def test_a_prune_that_holds_only_real_rows_does_not_stop_the_undo(warehouse):
    for at in range(3):
        put(warehouse, "c", at, [node("a", labels={"v": str(at)})])
    put(warehouse, "c", 3, [node("a", labels={"v": "3"})], source="prometheus:h")
    load(warehouse, NO_COPY)
    prune(warehouse, hour(2), "labels")
    undo_backfill(warehouse, "c")
    prune(warehouse, undo=True)
    assert rows(warehouse, "select value from labels_history order by all") == [("0",), ("1",), ("2",)]
    assert verify(warehouse) == []


def test_forget_and_rename_leave_a_prune_of_one_table_fit_to_be_undone(backfilled):
    prune(backfilled, hour(6), "labels")
    with pytest.raises(NodeledgerError, match="was pruned"):
        forget(backfilled, "c", hour(5))
    forget(backfilled, "c", hour(6))
    rename(backfilled, "c", "d")
    prune(backfilled, undo=True)
    values = rows(backfilled, "select cluster, string_agg(value, '' order by value) from labels_history group by all")
    assert (values, verify(backfilled)) == ([("d", "012457")], [])
