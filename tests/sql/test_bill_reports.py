"""The bill's parts, savings and commitments, on days worked by hand."""

import shutil

import duckdb
import pytest

import nodeledger
from nodeledger.warehouse.location import Warehouse
from tests.support.bills import charge, save_bill
from tests.support.nodes import load, node, put
from tests.support.releases import unpack_format
from tests.support.views import labels, stamp

NO_COPY = nodeledger.Config(duckdb="none")
SAVINGS = "list_cost cost saving negotiated commitment spot"
PLAN = {"CommitmentDiscountId": "plan", "PricingCategory": "Committed"}


def machine(name, capacity="on-demand", size="m6i.large"):
    where = labels(capacity=capacity, machine=size) | {"topology.kubernetes.io/region": "eu"}
    return node(name, spec={"providerID": f"aws:///z/i-{name}"}, labels=where)


def record(w):
    for at in range(25):
        burst = [machine("b", size="m6i.xlarge")] * (at < 23) + [machine("c")] * (at < 20) + [machine("d")] * (at < 5)
        put(w, "c", at, [machine("a"), machine("s", "spot"), *burst])


def day(resource, cost, listed="", contracted="", **columns):
    figures = {"ListCost": listed, "ContractedCost": contracted, "CommitmentDiscountStatus": "", "SubAccountId": "1"}
    return charge(resource, 0, 24, cost, **figures | columns)


@pytest.fixture
def billed(recorded, warehouse, figures):
    """Imports charges, and gives a function like `figures`."""
    shutil.copytree(recorded, warehouse, dirs_exist_ok=True)

    def imported(*charges):
        nodeledger.import_bill(save_bill("bill.csv", charges), warehouse, config=NO_COPY)
        return lambda *arguments, **options: figures(*arguments, warehouse, **options)

    return imported


def test_the_parts_add_up_and_the_savings_are_split(billed):
    report = billed(
        day("i-a", 24, 40, 36, CommitmentDiscountStatus="Used", **PLAN),
        day("i-s", 3, 10, 9, PricingCategory="Dynamic"),
        day("i-b", 19, 20, 19, PricingCategory="Standard"),
        day("i-lost", 5, 5, 5),
        day("plan", 2, CommitmentDiscountStatus="Unused", **PLAN),
        day("plan", 0, 900, 900, ChargeCategory="Purchase", BilledCost=900, **PLAN),
        day("bucket", 7, ServiceName="Storage"),
        day("", -1, ChargeCategory="Credit"),
    )
    assert report("bill", "part cost") == [
        ("nodes", 46),
        ("other_instances", 5),
        ("unused_commitments", 2),
        ("other", 6),
    ]
    assert ("i-lost", "other_instances", 5) in report("bill", "instance_id part cost", by="instance_id")
    assert ("Storage", 7) in report("bill", "service cost", by="service")
    assert report("savings", SAVINGS) == [(70, 46, 24, 5, 12, 7)]
    assert report("savings", "node_name saving", by="node_name")[0] == ("a", 16)
    assert report("commitments", "commitment_id used_cost unused_cost")[0] == ("plan", 24, 2)


def test_the_next_commitment_is_sized_by_the_on_demand_nodes_that_ran_steadily(figures):
    columns = "instance_family region nodes_100 nodes_95 nodes_80 observed_hours"
    assert figures("commitments", columns, start=stamp(0), to=stamp(24)) == [("m6i", "eu", 1, 2, 3, 24)]


def test_a_list_cost_of_0_on_a_reservation_is_unknown(billed):
    report = billed(day("i-a", 24, 0, 0, CommitmentDiscountStatus="Used", **PLAN), day("i-b", 19, 20, 19))
    assert report("savings", "list_cost cost saving") == [(20, 19, 1), (None, 24, None)]


def test_what_an_export_has_no_column_for_is_unknown(billed):
    report = billed(charge("i-a", 0, 24, 24), charge("bucket", 0, 24, 7))
    assert report("savings", SAVINGS) == [(None, 24, None, None, None, None)]
    assert dict(report("bill", "part cost"))["unused_commitments"] is None


def test_what_release_0_2_0_did_not_keep_is_unknown(tmp_path, figures):
    warehouse = unpack_format(2, tmp_path)
    load(warehouse, NO_COPY)
    parts = dict(figures("bill", "part cost", warehouse))
    assert (parts["nodes"] + parts["other_instances"], parts["unused_commitments"], parts["other"]) == (12, None, None)
    assert {*figures("savings", "list_cost saving", warehouse)} == {(None, None)}
    assert figures("commitments", "used_cost unused_cost", warehouse)[0] == (None, None)


@pytest.mark.parametrize("name", ["bill", "savings", "commitments"])
def test_days_that_no_bill_has_are_named(billed, cli, name):
    billed(day("i-a", 24))
    assert "imported bill" not in cli("report", name).stderr
    assert "bills lack 30 of the days, from 2026-01-02: c" in cli("report", name, "--month", "2026-01").stderr
    assert "no imported bill has this time: c" in cli("report", name, "--month", "2026-02").stderr


def test_an_import_replaces_only_the_totals_that_it_holds(billed):
    def stored(service, account, cost, start=0):
        return charge(
            "x", start, start + 24, cost, ServiceName=service, SubAccountId=account, CommitmentDiscountStatus=""
        )

    billed(stored("Storage", "1", 1), stored("Storage", "2", 2), stored("Queue", "1", 4), stored("Storage", "1", 8, 24))
    assert dict(billed(stored("Storage", "1", 16))("bill", "part cost"))["other"] == 16 + 2 + 4 + 8


def test_importing_one_month_leaves_the_files_of_the_others(billed, warehouse):
    def files():
        listed = Warehouse(warehouse).manifest().files
        return {file.name for table in ("bill_charges", "bill_totals") for file in listed[table] if file.rows}

    billed(day("i-a", 24), day("bucket", 7))
    january = files()
    billed(*(charge(name, 744, 768, 1, BillingPeriodStart=stamp(744)) for name in ("i-a", "bucket")))
    assert (len(january), len(files() - january), january <= files()) == (2, 2, True)


def test_the_parts_of_the_sample_equal_its_own_sums(corpus, warehouse, figures):
    path = corpus.parent / "samples" / "focus-1.0-sample.csv"
    nodeledger.import_bill(path, warehouse, config=NO_COPY)
    query = r"""select round(sum(EffectiveCost::double), 2), sum(EffectiveCost::double) filter (
            ChargeCategory = 'Usage' and regexp_matches(ResourceId, '(?i)^i-|^ocid\d\.instance\.|/virtualmachine'))
        from read_csv(?, all_varchar = true, nullstr = ['NULL', ''])"""
    [(total, of_instances)] = duckdb.execute(query, [str(path)]).fetchall()
    parts = dict(figures("bill", "part cost", warehouse))
    assert (sum(parts.values()), parts["nodes"]) == (pytest.approx(total), 0)
    assert parts["other_instances"] == pytest.approx(of_instances, abs=0.01)
