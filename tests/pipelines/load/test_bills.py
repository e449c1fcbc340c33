"""What several imports come to. Three nodes at 7 a day make 651 in January."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nodeledger
from nodeledger.warehouse.location import Warehouse
from tests.support.bills import charge, save_bill
from tests.support.nodes import load, node, put, rows
from tests.support.releases import unpack_format
from tests.support.views import stamp

pytestmark = pytest.mark.slow

NO_COPY = nodeledger.Config(duckdb="none")
SET = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachineScaleSets/vmss"


def days(first=1, last=31, cost=7, nodes="abc", **columns):
    return [charge(f"i-{n}", 24 * day - 24, 24 * day, cost, **columns) for n in nodes for day in range(first, last + 1)]


def correction(cost, **columns):
    return days(5, 5, cost, "a", ChargeClass="Correction", **columns)


@pytest.fixture(scope="module")
def january(tmp_path_factory):
    folder = tmp_path_factory.mktemp("january")
    for at in (0, 31 * 24):
        put(folder, "c", at, [node(n, spec={"providerID": f"aws:///z/i-{n}"}) for n in "abc"])
    load(folder, NO_COPY)
    return folder


@pytest.fixture
def total(warehouse, january):
    """Imports paths or charges, and gives what the nodes then cost."""
    shutil.copytree(january, warehouse, dirs_exist_ok=True)

    def imported(*given, **options):
        paths = [save_bill(f"{'xyz'[n]}.csv", one) if isinstance(one, list) else one for n, one in enumerate(given)]
        nodeledger.import_bill(paths, warehouse, config=NO_COPY, **options)
        return rows(warehouse, "select round(sum(cost), 6) from node_costs_daily")[0][0]

    return imported


def azure_run(folder, submitted, *parts):
    files = [save_bill(f"{folder}/part_{n}_0001.csv", part) for n, part in enumerate(parts)]
    manifest = {"blobs": [{"blobName": f"container/{file}"} for file in files], "runInfo": {"submittedTime": submitted}}
    Path(folder, "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    ("first", "second", "whole"),
    [
        (days(1, 12), days(13, 31), [(651, 651)]),
        (days(), days(1, 27), [(651, 651)]),
        (days(1, 27), days(), [(651, 651)]),
        (days(nodes="a"), days(nodes="bc"), [(651, 651)]),
        (days(), days(BillingAccountId="7"), [(0, 0), (651, 651)]),
        (days(), days(BillingAccountId="12345678901"), [(651, 651)]),
        (days(), [charge("i-a", at, at + 6, 1.75) for at in (30, 48)], [(651, 651)]),
    ],
    ids=["in pieces", "older last", "older first", "by subscription", "member", "zeros dropped", "finer"],
)
def test_an_import_replaces_only_the_instances_and_times_that_it_holds(warehouse, total, first, second, whole):
    total(first)
    assert total(second) == 651
    assert rows(warehouse, "select cost, instance_cost from bills order by billing_account") == whole
    assert not nodeledger.import_bill("x.csv", warehouse, config=NO_COPY).is_changed


spans = st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 20), st.integers(1, 6)), min_size=1, max_size=4)


@settings(max_examples=8)
@given(st.lists(spans, min_size=2, max_size=3))
def test_each_hour_costs_what_the_last_import_that_holds_it_says(tmp_path_factory, imports):
    folder, expected = tmp_path_factory.mktemp("hours"), {}
    for rate, each in enumerate(imports, 1):
        held = [(name, at) for name, start, length in each for at in range(start, start + length)]
        expected |= {key: rate * held.count(key) for key in held}
        bill = save_bill(folder / "b.csv", [charge(f"i-{n}", at, at + hours, rate * hours) for n, at, hours in each])
        nodeledger.import_bill(bill, folder / "w", replace=True, config=NO_COPY)
    hourly = f"""
        select instance_key[3:], n, round(sum(cost / hours_between(starts_at, ends_at)), 6)
        from bill_charges, (select range as n, '{stamp(0)}'::timestamptz + to_hours(range) as moment from range(30))
        where starts_at <= moment and moment < ends_at
        group by all
    """
    assert {(name, at): cost for name, at, cost in rows(folder / "w", hourly)} == expected


@pytest.mark.parametrize("period", [stamp(0), stamp(744)])
def test_a_correction_adds_once_whenever_and_however_often_it_comes(warehouse, total, period):
    one, another = correction(-2, BillingPeriodStart=period), correction(-1, BillingPeriodStart=period)
    assert total(one) is None
    assert [total(days()), total(one), total(days() + one), total(days())] == [649] * 4
    assert total(correction(-2, BillingPeriodStart=period, BillingAccountId="7"), one) == 649
    assert [total(another), total(one + one + another), total(one)] == [648, 646, 646]
    assert [total(days(), replace=True), total(another, replace=True)] == [646, 650]
    assert rows(warehouse, "select sum(unpriced_hours) from node_costs_daily") == [(0,)]


def test_late_usage_adds_to_its_month_and_is_replaced_by_its_own_bill(total):
    total(days())
    late = [days(31, 31, cost, "a", BillingPeriodStart=stamp(744)) for cost in (1, 2)]
    assert [total(late[0]), total(days()), total(late[1])] == [652, 652, 653]


def test_a_correction_that_format_2_stored_is_not_added_again(tmp_path):
    warehouse = unpack_format(2, tmp_path)
    again = charge("i-0a", 72, 96, -2, BillingAccountId=1, BillingPeriodStart=stamp(744), ChargeClass="Correction")
    nodeledger.import_bill(save_bill("again.csv", [again]), warehouse, config=NO_COPY)
    assert rows(warehouse, "select cost, is_correction from bill_charges order by 1") == [(-2, True), *[(7, None)] * 2]


def test_a_scale_set_and_its_machines_replace_each_other(warehouse, total):
    named = [[charge(SET, 0, 24, 4, x_SkuDetails=json.dumps({"VMName": f"vmss_{n}"}))] for n in (0, 1)]
    for each in ([named[0]], [named[1]], named, [[charge(SET, 0, 24, 8)]], named):
        total(*each)
    assert rows(warehouse, "select cost from bill_charges") == [(4,), (4,)]
    with pytest.raises(nodeledger.NodeledgerError, match="both hold"):
        total(named[0], [charge(SET, 0, 24, 8)])


def test_a_large_drop_needs_replace_and_a_dry_run_shows_it(warehouse, total, cli):
    total(days(1, 10))
    manifest = Warehouse(warehouse).manifest()
    save_bill("low.csv", days(cost=5))
    refused, shown = cli("import-bill", "low.csv"), cli("import-bill", "low.csv", "--dry-run")
    assert (refused.exit_code, shown.exit_code, Warehouse(warehouse).manifest()) == (1, 0, manifest)
    assert "150.00 USD for instances and times whose stored cost is 210.00" in refused.stderr
    assert "would go from 210.00 to 465.00 USD" in shown.stderr
    assert "--replace" in shown.stderr
    assert total(days(1, 10, 5.25)) == 157.5
    assert cli("import-bill", save_bill("low.csv", days(cost=1)), "--replace").exit_code == 0
    assert total("low.csv") == 93


def test_a_dry_run_makes_no_warehouse(warehouse):
    result = nodeledger.import_bill(save_bill("b.csv", days()), warehouse, dry_run=True, config=NO_COPY)
    assert (result.effects, warehouse.exists()) == ([("USD", 0, 651, 0, 0)], False)


def test_a_charge_of_unknown_cost_is_never_free(warehouse, total):
    total(days(1, 3, 0, "a", BilledCost=7) + days(2, 2, 0, "a") + days(3, 3, 0.5, "a") + days(4, 4, 0, "a"))
    query = "select cost, currency, source, unpriced_hours from node_costs_daily where node_name = 'a' order by day"
    assert rows(warehouse, query)[:4] == [
        *[(None, None, "unknown", 24)] * 2,
        (0.5, "USD", "billed", 24),
        (0, "USD", "billed", 0),
    ]


@pytest.mark.parametrize(
    ("old", "new", "old_days"),
    [
        ("e/old.csv", "e/new.csv", days(1, 6, 6)),
        ("e/old/part_0.csv", "e/new/part_0.csv", [charge("i-a", 5, 6, 1)]),
        ("e/part_0.csv", "e/part_1.csv", days(1, 6, 7.01)),
        ("e/part_0_0001.csv", "e/part_0_0001 (1).csv", days(1, 6, 5)),
        ("e/part-00000-aa.csv", "e/part-00000-bb.csv", days(1, 6, 5)),
        ("e/focus-0127.csv", "e/focus-0131.csv", days(1, 6, 5)),
    ],
)
def test_exports_that_overlap_with_no_manifest_are_refused_by_name(warehouse, total, cli, old, new, old_days):
    save_bill(old, old_days), save_bill(new, days())
    refused = cli("import-bill", "e", "--replace")
    assert (refused.exit_code, old in refused.stderr, new in refused.stderr) == (1, True, True)
    assert rows(warehouse, "from bill_charges") == []


def test_files_add_up_if_they_are_parts_or_hold_other_skus_or_times(total):
    for number, cost in enumerate((3, 4)):
        save_bill(f"e/focus-0000{number}.csv", days(cost=cost))
    assert total("e") == total(days(cost=3, SkuId="a"), days(cost=4, SkuId="b")) == 651
    assert total(days(1, 12), days(13, 31)) == 651


def test_the_newest_of_azures_runs_counts_and_an_older_where_it_alone_has_charges(total):
    azure_run("e/a", "2026-02-03T01:00:00.1234567Z", days(1, 9, 3.5), days(1, 9, 3.5) + correction(-1))
    azure_run("e/b", "2026-02-01T01:00:00Z", days(1, 20, 99) + correction(-3))
    azure_run("e/c", "2026-02-02T01:00:00Z", days(1, 9, 50) + days(10, 31) + correction(-2))
    assert total("e") == 650
    with pytest.raises(nodeledger.NodeledgerError, match=r"also lists .*part_1_0001"):
        total("e/a/part_0_0001.csv")


@pytest.mark.parametrize("path", ["e", "e/data", "e/data/BILLING_PERIOD=2026-01"])
def test_aws_lists_the_parts_that_count_in_a_folder_of_its_own(total, path):
    for run, charges in (("old", days(1, 6, 5)), ("new", days())):
        file = save_bill(f"e/data/BILLING_PERIOD=2026-01/{run}/e-00001.csv", charges)
        for folder in (run, ""):
            manifest = Path("e/metadata/BILLING_PERIOD=2026-01", folder, "e-Manifest.json")
            manifest.parent.mkdir(parents=True, exist_ok=True)
            manifest.write_text(json.dumps({"dataFiles": [f"s3://bucket/{file}.gz"]}))
    assert total(path) == 651
    manifest.write_text(manifest.read_text()[:-5])
    with pytest.raises(nodeledger.NodeledgerError, match="the manifest cannot be read"):
        total(path)
