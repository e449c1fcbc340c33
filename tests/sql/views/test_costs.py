"""Two days and a half of one cluster, with a bill and prices."""

import json
from functools import partial

import pytest

from nodeledger.config import Config
from nodeledger.jobs.bills import import_bill
from tests.support.bills import charge, save_bill
from tests.support.nodes import hour, load, node, put
from tests.support.views import VIRTUAL, answers, labels

SET = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachineScaleSets/vmss"
PRICES = """instance_type,region,capacity_type,date,price,currency
m,,,,1,USD
m,,,2026-01-02,2,USD
m,eu,,,3,EUR
m,,spot,,0.25,USD
m,,reserved,,,USD
late,,,2026-01-03,1,USD
"""


def machine(name, provider_id=None, created=0, region=None, annotations=None, **kinds):
    where = {"topology.kubernetes.io/region": region} if region else {}
    spec = {"providerID": provider_id} if provider_id else {}
    return node(name, spec=spec, created=hour(created), labels=labels(**kinds) | where, annotations=annotations)


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    folder = tmp_path_factory.mktemp("costs")
    steady = [
        machine("plain", machine="m"),
        machine("eu", machine="m", region="EU"),
        machine("spot", machine="m", region="eu", capacity="spot"),
        machine("reserved", machine="m", capacity="reserved"),
        machine("late", machine="late"),
        node("virtual", labels=VIRTUAL | labels(machine="m")),
        machine("partly", "aws:///z/i-partly", machine="m"),
        machine("both", "aws:///z/i-both"),
        machine("old", "aws:///z/i-old", created=-24),
        machine("gce", "gce://p/z/gce", annotations={"container.googleapis.com/instance_id": "42"}),
        *(machine(f"aks{n}", f"azure://{SET}/virtualMachines/{n}") for n in (0, 1)),
    ]
    first, second = machine("first", "aws:///z/i-reused"), machine("second", "aws:///z/i-reused", created=12)
    for at, others in ((0, [first]), (6, []), (12, [second]), (24, [second]), (60, [second])):
        put(folder / "w", "c", at, steady + others)
    (folder / "prices.csv").write_text(PRICES)
    config = Config(duckdb="none", prices=str(folder / "prices.csv"))
    load(folder / "w", config)
    charges = [
        charge("i-partly", 0, 6, 5),
        charge("i-both", 0, 24, 1),
        charge("i-both", 0, 24, 2, BillingCurrency="EUR"),
        charge("i-old", -24, 96, 50),
        charge("i-reused", 0, 24, 18),
        charge("i-reused", 7, 8, 100),
        charge("//compute.googleapis.com/projects/1/zones/z/instances/42", 0, 24, 6),
        charge(SET, 0, 24, 7, x_SkuDetails=json.dumps({"VMName": "vmss_1"})),
        charge(SET, 0, 24, 2),
    ]
    import_bill(save_bill(folder / "bill.csv", charges), folder / "w", config=config)
    return partial(answers, folder / "w")


@pytest.fixture(scope="module")
def days(ask):
    found = {}
    for name, *row in ask("select node_name, cost, currency, source from node_costs_daily order by day, 3, 1"):
        found.setdefault(name, []).append(tuple(row))
    return found


UNKNOWN = (None, None, "unknown")


def test_the_price_that_names_the_most_wins_and_then_the_latest(days):
    assert days["plain"] == [(cost, "USD", "estimated") for cost in (24, 48, 24)]
    assert days["eu"][1] == (72, "EUR", "estimated")
    assert days["spot"][1] == (6, "USD", "estimated")


def test_a_node_with_no_price_is_unknown_and_never_free(days):
    assert days["reserved"] == days["virtual"] == [UNKNOWN] * 3
    assert days["late"] == [UNKNOWN, UNKNOWN, (12, "USD", "estimated")]


def test_the_bill_wins_for_its_days_and_the_hours_that_it_lacks_are_counted(ask):
    query = "select cost, source, unpriced_hours from node_costs_daily where node_name = 'partly' order by day"
    assert ask(query) == [(5, "billed", 18), (48, "estimated", 0), (24, "estimated", 0)]


def test_currencies_stay_apart(days):
    assert days["both"] == [(2, "EUR", "billed"), (1, "USD", "billed"), UNKNOWN, UNKNOWN]


def test_a_long_charge_falls_on_its_days_and_none_outside_the_record(days):
    assert days["old"] == [(10, "USD", "billed")] * 3


def test_nodes_that_were_one_instance_share_its_charge_by_time(days):
    assert (days["first"], days["second"][0]) == ([(6, "USD", "billed")], (12, "USD", "billed"))


def test_each_cloud_names_its_machines_its_own_way(days):
    assert [days[name][0][0] for name in ("gce", "aks0", "aks1")] == [6, 1, 8]


def test_ranges_add_up_to_the_whole(ask):
    total = "select currency, round(sum(cost), 6) from ({}) group by all order by all"
    halves = "from node_costs_between('2025-01-01', '{0}') union all from node_costs_between('{0}', '2027-01-01')"
    assert ask(total.format(halves.format("2026-01-01 05:00:00"))) == ask(total.format("from node_costs_daily"))
