"""A large cluster's open rows are in segments, and a load rewrites only those that it changes."""

import duckdb
import pytest

import nodeledger
from nodeledger.load import segments
from nodeledger.warehouse.location import Warehouse
from tests.support.nodes import hour, load, node, prepare_each, put, rows

OPEN = "select node_name, status from {} where cluster = 'c' order by all"


def nodes(numbers, not_ready=()):
    return [node(f"n{n:02}", created=hour(n - 99), ready=str(n not in not_ready)) for n in numbers]


@pytest.fixture
def split(warehouse, monkeypatch):
    monkeypatch.setattr(segments, "MAX_BYTES", 1000)
    put(warehouse, "c", 0, nodes(range(40)))
    load(warehouse)
    monkeypatch.setattr(segments, "MAX_BYTES", 4000)
    return warehouse


def files(warehouse):
    return set(Warehouse(warehouse).manifest().current("conditions"))


def assert_everywhere(warehouse, documents):
    expected = [(each["metadata"]["name"], each["status"]["conditions"][0]["status"]) for each in documents]
    assert rows(warehouse, OPEN.format("conditions")) == expected
    assert duckdb.sql(OPEN.format(f"'{warehouse}/parquet/conditions/current*.parquet'")).fetchall() == expected
    with duckdb.connect(warehouse / "nodeledger.duckdb", read_only=True) as copy:
        assert copy.sql(OPEN.format("conditions")).fetchall() == expected
    assert nodeledger.verify(warehouse) == []


def test_replacing_the_oldest_nodes_rewrites_one_segment(split):
    before = files(split)
    put(split, "c", 1, nodes(range(2, 42)))
    load(split)
    assert (len(before) > 3, len(before - files(split))) == (True, 1)
    assert_everywhere(split, nodes(range(2, 42)))


def test_segments_that_shrink_are_joined_so_their_number_stays_small(split, monkeypatch):
    monkeypatch.setattr(segments, "MAX_BYTES", 40_000)
    count = len(files(split))
    for at in range(1, 5):
        put(split, "c", at, nodes(range(at * 9, 40), not_ready=[35 + at]))
        load(split)
    assert len(files(split)) < count
    assert_everywhere(split, nodes(range(36, 40), not_ready=[39]))


def test_groups_may_end_within_a_partition_of_several_segments(split):
    for at, others in enumerate(["a", "d", "bd"], 1):
        for cluster in others:
            put(split, cluster, at, nodes([at]))
        put(split, "c", at, nodes(range(at, 40), not_ready=[20 + at]))
        prepare_each(split)
        load(split)
    assert_everywhere(split, nodes(range(3, 40), not_ready=[23]))
    assert rows(split, "select cluster, node_name from nodes where cluster <> 'c' order by all") == [
        ("a", "n01"),
        ("b", "n03"),
        ("d", "n03"),
    ]


def test_repair_rebuilds_several_segments(split):
    for file in sorted(files(split), key=lambda file: file.name)[:2]:
        (split / file.name).write_bytes(b"damaged")
    assert nodeledger.repair(split).lost == []
    assert_everywhere(split, nodes(range(40)))
