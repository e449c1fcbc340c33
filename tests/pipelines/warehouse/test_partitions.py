"""Open rows that are divided among files by cluster."""

import duckdb
import pytest

import nodeledger
from nodeledger.warehouse import partitions
from nodeledger.warehouse.location import Warehouse
from tests.support.model import assert_facts_are_current
from tests.support.nodes import load, node, put, rows
from tests.support.views import ago

pytestmark = pytest.mark.slow

OPEN = "select cluster, node_name from {} order by all"


@pytest.fixture
def divided(warehouse, monkeypatch):
    """Each cluster has files of its own."""
    monkeypatch.setattr(partitions, "MAX_BYTES", 1)
    for cluster in ("b", "d", "é"):
        put(warehouse, cluster, ago(30), [node("x")])
    load(warehouse)
    return warehouse


def assert_everywhere(warehouse, expected):
    assert rows(warehouse, OPEN.format("nodes")) == rows(warehouse, OPEN.format("conditions")) == expected
    assert duckdb.sql(OPEN.format(f"'{warehouse}/parquet/nodes/current*.parquet'")).fetchall() == expected
    with duckdb.connect(warehouse / "nodeledger.duckdb", read_only=True) as copy:
        assert copy.sql(OPEN.format("nodes")).fetchall() == expected
    assert_facts_are_current(warehouse)
    assert nodeledger.verify(warehouse) == []


def test_a_load_leaves_the_other_clusters_files_alone(divided):
    before = Warehouse(divided).manifest()
    put(divided, "d", ago(2), [node("y")])
    load(divided)
    after = Warehouse(divided).manifest()
    for table in ("nodes", "conditions", "fingerprints", "node_lifetimes"):
        kept = set(before.current(table)) & set(after.current(table))
        assert sorted(file.first_cluster for file in kept) == ["", "é"], table
    assert_everywhere(divided, [("b", "x"), ("d", "y"), ("é", "x")])


def test_a_new_or_renamed_cluster_finds_its_file(divided):
    for cluster in ("a", "c"):
        put(divided, cluster, ago(3), [node("x")])
    load(divided)
    nodeledger.rename(divided, "b", "z")
    for cluster in ("a", "z"):
        put(divided, cluster, ago(2), [node("y")])
    load(divided)
    assert_everywhere(divided, [("a", "y"), ("c", "x"), ("d", "x"), ("z", "y"), ("é", "x")])


def test_repair_rebuilds_one_file_of_several(divided):
    [file] = [file for file in Warehouse(divided).manifest().current("conditions") if file.first_cluster == "d"]
    (divided / file.name).write_bytes(b"damaged")
    assert nodeledger.repair(divided).lost == []
    put(divided, "d", ago(2), [node("y")])
    load(divided)
    assert_everywhere(divided, [("b", "x"), ("d", "y"), ("é", "x")])


def test_every_cluster_gets_a_day_that_began_while_the_last_load_was_committing(divided):
    manifest = Warehouse(divided).manifest()
    manifest.summarised_at = ago(48)
    manifest.files["fleet_daily"] = manifest.current("fleet_daily")
    (divided / "manifest.json").write_bytes(manifest.encode())
    put(divided, "d", ago(2), [node("y")])
    load(divided)
    assert_facts_are_current(divided)
