"""How far the facts' files reach, what a load does for them, and what happens when one fails."""

from datetime import date

import duckdb
import polars as pl
import pytest

import nodeledger
from nodeledger.config import Config
from nodeledger.load.commit import transact
from nodeledger.publish import duckdb_file, fact_files
from nodeledger.warehouse.facts import facts
from nodeledger.warehouse.location import Warehouse
from tests.support.model import assert_facts_are_current
from tests.support.nodes import hour, load, node, put, rows
from tests.support.views import TOTALS, condition

pytestmark = pytest.mark.slow

CONFIG = Config(duckdb="none")
HOURS = "select sum(hours) from node_hours_daily"


def observe(warehouse, *times, config=CONFIG, clusters="c"):
    for at in times:
        for cluster in clusters:
            put(warehouse, cluster, at, [node("a", conditions=[condition("Ready", str(at < 12), min(at, 12))])])
    return load(warehouse, config)


def published(warehouse, name):
    return pl.read_parquet(warehouse / "parquet" / name)


def test_files_reach_the_last_finished_day_and_views_the_last_observation(warehouse):
    observe(warehouse, 0, 12, 24, 36)
    assert published(warehouse, "clusters")["facts_until"].to_list() == [hour(24)]
    assert published(warehouse, "node_hours_daily").select("day", "hours").rows() == [(date(2026, 1, 1), 24)]
    assert published(warehouse, "condition_episodes").select("ended_at", "hours").rows() == [(None, None)]
    assert rows(warehouse, HOURS) == [(36,)]
    assert rows(warehouse, "select hours from condition_episodes") == [(24,)]


def test_a_load_within_a_day_writes_only_summaries(warehouse):
    observe(warehouse, *range(0, 30, 3))
    before = Warehouse(warehouse).manifest().files
    observe(warehouse, 30)
    after = Warehouse(warehouse).manifest().files
    written = [fact for fact in facts().values() if before[fact.name] != after[fact.name]]
    assert written and all(fact.is_summary for fact in written)


def test_a_late_snapshot_leaves_other_clusters_and_earlier_days_alone(warehouse, monkeypatch):
    observe(warehouse, *range(0, 240, 12), clusters="cd")
    made, make = {}, fact_files.parts

    def parts(manifest, fact, windows, records):
        made[fact.name] = {name: window.since for name, window in windows.items()}
        return make(manifest, fact, windows, records)

    monkeypatch.setattr(fact_files, "parts", parts)
    observe(warehouse, 200)
    assert made["node_hours_daily"] == made["workload_costs_daily"] == made["node_events"] == {"c": hour(192)}
    assert_facts_are_current(warehouse)


def test_a_period_opens_again_when_its_end_is_no_longer_in_a_finished_day(warehouse):
    for at, ready in ((0, "False"), (24, "False"), (30, "True"), (42, "True"), (48, "True")):
        put(warehouse, "c", at, [node("a", ready=ready)])
    for at in range(1, 7):
        put(warehouse, "c", at, [node("a", ready="False")])
    load(warehouse, CONFIG)
    assert published(warehouse, "condition_episodes")["ended_at"].to_list() == [hour(30)]
    nodeledger.forget(warehouse, "c", hour(48), CONFIG)
    assert published(warehouse, "condition_episodes")["ended_at"].to_list() == [None]


def test_a_fact_that_fails_holds_up_nothing_and_is_not_served_as_current(warehouse, cli, monkeypatch):
    observe(warehouse, 0, 24, 48, config=Config())
    make = fact_files.parts

    def parts(manifest, fact, *rest):
        for part in make(manifest, fact, *rest):
            yield part._replace(query="select error('no')") if fact.name == "node_hours_daily" else part

    with monkeypatch.context() as patch:
        patch.setattr(fact_files, "parts", parts)
        put(warehouse, "c", 36, [node("a"), node("b", created=hour(30))])
        [warning] = observe(warehouse, 72, config=Config()).warnings
    assert "node_hours_daily is behind" in warning
    assert "node_hours_daily is behind" in cli("status").stderr
    assert published(warehouse, "node_costs_daily")["hours"].sum() == 84
    assert published(warehouse, "clusters")["facts_until"].item() <= hour(24)
    with duckdb.connect(warehouse / "nodeledger.duckdb", read_only=True) as copy:
        assert rows(warehouse, HOURS) == copy.sql(HOURS).fetchall() == [(84,)]
    assert load(warehouse).warnings == []
    assert published(warehouse, "node_hours_daily")["hours"].sum() == 84
    assert "behind" not in cli("status").stderr


def test_verify_finds_a_fact_that_differs_and_repair_makes_it_again(warehouse):
    observe(warehouse, 0, 24, 48)

    def spoil(tx, change):
        files = tx.manifest.select("node_hours_daily", current=False)
        tx.rewrite(tx.connection, "node_hours_daily", files, "select * replace (hours / 2 as hours) from file")

    transact(Warehouse(warehouse), CONFIG, spoil)
    [problem] = nodeledger.verify(warehouse)
    assert "node_hours_daily" in str(problem)
    nodeledger.repair(warehouse, CONFIG)
    assert (nodeledger.verify(warehouse), rows(warehouse, HOURS)) == ([], [(48,)])


@pytest.mark.parametrize(("theirs", "ours"), TOTALS.items(), ids=range(len(TOTALS)))
def test_polars_gets_our_totals_from_the_parquet(demo_warehouse, theirs, ours):
    tables = {name: pl.scan_parquet(demo_warehouse / "parquet" / name) for name in facts()}
    found = dict(pl.SQLContext(tables).execute(theirs.format("")).collect().rows())
    assert found == pytest.approx(dict(rows(demo_warehouse, ours))) and any(found.values())


def test_a_fact_that_runs_out_of_memory_is_tried_again_with_more(warehouse, monkeypatch):
    make, limits = fact_files._make, []

    def first_too_large(tx, cursor, prepare, fact, *rest):
        if fact.name == "node_hours_daily":
            limits.append(cursor.execute("select current_setting('memory_limit')").fetchall())
            if not limits[1:]:
                raise duckdb.OutOfMemoryException
        return make(tx, cursor, prepare, fact, *rest)

    monkeypatch.setattr(fact_files, "_make", first_too_large)
    assert observe(warehouse, 0, 12, 24, 36).warnings == []
    assert limits[0] != limits[1]
    assert published(warehouse, "node_hours_daily")["hours"].to_list() == [24]


@pytest.mark.parametrize(
    ("module", "step", "has_file"),
    [(fact_files, "Windows", True), (duckdb_file, "sync_table", True), (duckdb_file, "sync_fact", False)],
    ids=["planning the facts", "refreshing the file", "making the file"],
)
def test_other_steps_after_the_commit_are_tried_again_with_more_memory(warehouse, monkeypatch, module, step, has_file):
    def too_large(tx, *rest):
        with tx.connection.cursor() as cursor:
            if cursor.execute("select current_setting('memory_limit')").fetchall() == [("381.4 MiB",)]:
                refused.append(step)
                raise duckdb.OutOfMemoryException
        return work(tx, *rest)

    work, refused = getattr(module, step), []
    observe(warehouse, 0, 12, 24, config=Config() if has_file else CONFIG)
    monkeypatch.setattr(module, step, too_large)
    assert observe(warehouse, 36, 48, config=Config()).warnings == []
    assert refused
    assert published(warehouse, "node_hours_daily")["hours"].to_list() == [24, 24]
    with duckdb.connect(warehouse / "nodeledger.duckdb", read_only=True) as copy:
        assert copy.execute(HOURS).fetchall() == [(48,)]
