"""What was observed, of each cluster and kind."""

from pathlib import Path

import nodeledger
from nodeledger.config import Config
from nodeledger.warehouse.location import Warehouse
from tests.support.events import event
from tests.support.nodes import hour, load, node, put, rows
from tests.support.pods import pod, put_pods
from tests.support.views import ago, answers, labels

CONFIG = Config(duckdb="none")
GAPS = "select started_at, ended_at from coverage where is_gap and not ongoing order by all"


def test_a_past_gap_stays_when_the_cadence_changes(warehouse):
    def observe(times):
        for at in times:
            put(warehouse, "c", at, [node("a")])
        load(warehouse, CONFIG)
        return answers(warehouse, GAPS)

    assert observe([*range(10), *range(15, 20)]) == [(9, 15)]
    daily = observe(range(24, 24 * 30, 24))
    assert daily[0] == (9, 15)
    assert observe(24 * 29 + minutes / 60 for minutes in range(5, 150, 5)) == daily


def test_a_list_of_events_covers_the_hour_before_it_and_a_log_all_since_its_oldest(warehouse):
    for cluster, source in (("listed", "api"), ("logged", "file:events.log")):
        for at in (0, 24, 48):
            put(warehouse, cluster, at, [node("a")])
            put(warehouse, cluster, at, [event("a", "Starting", 0)], kind="Event", source=source)
    load(warehouse, CONFIG)
    found = answers(warehouse, "from event_coverage order by all")
    assert found == [("listed", 23, 24), ("listed", 47, 48), ("logged", 0, 48)]


def test_the_cost_of_a_time_whose_pods_were_pruned_is_unknown_until_the_undo(warehouse):
    Path("prices.csv").write_text("instance_type,price\nbig,1")
    config = Config(duckdb="none", prices="prices.csv")
    for at in (0, 24, 48):
        put(warehouse, "c", at, [node("a", labels=labels(machine="big"))])
        put_pods(warehouse, "c", at, [pod(f"p{at}", cpu="3920m", memory="15Gi")])
    load(warehouse, config)
    costs = "select day(day), namespace, cost from workload_costs_daily order by all"
    nodeledger.prune(warehouse, hour(24), "pods", config)
    assert rows(warehouse, costs) == [(1, "(unknown)", 24), (2, "shop", 24)]
    nodeledger.prune(warehouse, config=config, undo=True)
    assert rows(warehouse, costs) == [(1, "shop", 24), (2, "shop", 24)]


def test_lost_rows_are_no_all_clear(warehouse, cli):
    for at, version in enumerate(["v1.30.1", "v1.33.3", "v1.33.3"]):
        put(warehouse, "c", at, [node("a", info={"kubeletVersion": version})])
    load(warehouse, CONFIG)
    exposure = ("report", "exposure", "--component=kubelet", "--affected=<1.31", "--fail-if-rows", "-o", "csv")
    assert "v1.30.1" in cli(*exposure).stdout
    for file in Warehouse(warehouse).manifest().select("nodes", current=False):
        (warehouse / file.name).write_bytes(b"damaged")
    assert nodeledger.repair(warehouse, CONFIG, force=True)
    put(warehouse, "c", ago(0), [node("a")])
    load(warehouse, CONFIG)
    result = cli(*exposure)
    assert (result.exit_code, "rows of nodes were lost" in result.stderr) == (3, True)
