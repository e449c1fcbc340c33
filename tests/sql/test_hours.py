"""Every view counts the same hours, and each hour belongs to what the node was at the time."""

from pathlib import Path

import pytest

import nodeledger
from nodeledger.config import Config
from tests.support.nodes import hour, load, node, put, rows
from tests.support.pods import pod, put_pods
from tests.support.views import gpus, labels, taints

pytestmark = pytest.mark.filterwarnings("ignore::nodeledger.errors.IncompleteAnswerWarning")
HOURS = [
    "select sum(hours) from node_hours_daily where not is_virtual and cluster = $1",
    "select sum(hours) from node_hours_between('2026-01-01', '2027-01-01') where not is_virtual and cluster = $1",
    "select sum(hours) from node_costs_daily where not is_virtual and cluster = $1",
    "select sum(hours) from utilisation_daily where cluster = $1",
    "select sum(mean_nodes * observed_hours) from fleet_daily_range where level = 'cluster' and cluster = $1",
    "select sum(mean_nodes * observed_hours) from fleet_daily_range where level = 'pool' and cluster = $1",
]


def load_priced(warehouse, *prices):
    Path("prices.csv").write_text("\n".join(["instance_type,capacity_type,price", *prices]))
    load(warehouse, Config(duckdb="none", prices="prices.csv"))


@pytest.mark.parametrize(("cluster", "hours"), [("edge-stores", 4_320), ("payments-us", 13_938)])
def test_the_demos_clusters_have_the_same_hours_everywhere(demo_warehouse, cluster, hours):
    reported = nodeledger.report("node-hours", demo_warehouse, cluster=cluster, by="cluster", start="2026-01-01")
    found = [rows(demo_warehouse, query, [cluster])[0][0] for query in HOURS]
    assert [*found, *reported.select("hours").fetchall()[0]] == [pytest.approx(hours, abs=0.5)] * 7


def test_a_reservation_that_ends_leaves_the_days_before_at_its_price(warehouse):
    for at, capacity in ((0, "reserved"), (24, "reserved"), (47, "on-demand"), (72, "on-demand")):
        put(warehouse, "c", at, [node("a", labels=labels("web", capacity, "big"))])
    load_priced(warehouse, "big,reserved,0.10", "big,on-demand,0.20")
    assert rows(warehouse, "select day(day), capacity_type, hours, cost from node_costs_daily order by all") == [
        (1, "reserved", 24, 2.4),
        (2, "on-demand", 1, 0.2),
        (2, "reserved", 23, 2.3),
        (3, "on-demand", 24, 4.8),
    ]


def test_a_machine_that_is_switched_off_has_no_estimate(warehouse):
    off = taints("node.cloudprovider.kubernetes.io/shutdown:NoSchedule")
    for at in (0, 24):
        put(warehouse, "c", at, [node(n, labels=labels(machine="big"), spec=s) for n, s in (("on", {}), ("off", off))])
    load_priced(warehouse, "big,,0.20")
    costs = "select node_name, cost, source, unpriced_hours from node_costs_daily order by all"
    assert rows(warehouse, costs) == [("off", None, "unknown", 24), ("on", 4.8, "estimated", 0)]


T4_AS_TEXT = "GPU-0,10,15360,100,NVIDIA-Tesla T4,0,true:"
T4_AS_JSON = '[{"id":"GPU-0","count":10,"devmem":15360,"devcore":100}]'


@pytest.mark.parametrize(
    ("listed", "quarter"),
    [
        pytest.param(
            T4_AS_TEXT, {"nvidia.com/gpucores": "25", "nvidia.com/gpumem-percentage": "25"}, marks=pytest.mark.slow
        ),
        (T4_AS_TEXT, {"nvidia.com/gpucores": "10", "nvidia.com/gpumem": "3840"}),
        pytest.param(T4_AS_JSON, {"nvidia.com/gpumem": "3840"}, marks=pytest.mark.slow),
    ],
    ids=["percent", "MiB and cores", "MiB"],
)
def test_four_pods_with_a_quarter_of_a_card_each_bear_the_whole_machine(warehouse, listed, quarter):
    register = {"hami.io/node-nvidia-register": listed}
    room = {"cpu": "4", "memory": "16Gi", "nvidia.com/gpu": "10"}
    asked = {"cpu": "1", "memory": "4Gi", "nvidia.com/gpu": "1"} | quarter
    spec = {"containers": [{"name": "main", "resources": {"requests": asked, "limits": asked}}]}
    machine = node("a", labels=labels(machine="big"), annotations=register, capacity=room, allocatable=room)
    for at in (0, 24):
        put(warehouse, "c", at, [machine])
        put_pods(warehouse, "c", at, [pod(f"model-{n}", namespace="ml", spec=spec) for n in range(4)])
    load_priced(warehouse, "big,,1")
    costs = "select namespace, round(sum(cost), 6) from workload_costs_daily group by all"
    assert rows(warehouse, costs) == [("ml", 24)]
    assert rows(warehouse, "select sum(cards), sum(requested) from gpu_demand(?, ?)", [hour(0), hour(24)]) == [(1, 0)]
    assert nodeledger.report("utilisation", warehouse, at=hour(12)).select("gpu_percent").fetchall() == [(100,)]


@pytest.mark.slow
def test_a_node_that_is_missing_and_returns_never_left(warehouse):
    away, stays = node("away", labels=labels("web"), **gpus(1)), node("stays")
    for at in range(0, 73, 12):
        put(warehouse, "c", at, [stays] if at in (24, 36) else [stays, away])
        load(warehouse, Config(duckdb="none"))
        assert rows(warehouse, "select count(*) from node_departures") == [(at in (24, 36),)]
    assert rows(warehouse, "select sum(hours), sum(gpu_hours) from node_hours_daily where pool = 'web'") == [(72, 72)]
    assert rows(warehouse, "from churn_daily") == []
    assert rows(warehouse, "select distinct event from node_events") == [("first_seen",)]
    assert rows(warehouse, "select node_name from nodes_at(?)", [hour(30)]) == [("stays",)]
    assert nodeledger.verify(warehouse) == []
