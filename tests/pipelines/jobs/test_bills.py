from pathlib import Path

import duckdb
import pytest

import nodeledger
from nodeledger.warehouse.location import Warehouse
from tests.support.bills import charge, save_bill
from tests.support.nodes import load, node, put, rows
from tests.support.views import labels

pytestmark = pytest.mark.slow

COSTS = "select node_name, sum(cost), source from node_costs_daily group by all order by all"


def record(warehouse, config=None):
    nodes = [node(n, spec={"providerID": f"aws:///z/i-{n}"}, labels=labels(machine=f"{n}.large")) for n in "ab"]
    for at in (0, 24):
        put(warehouse, "c", at, nodes)
    load(warehouse, config or nodeledger.Config(duckdb="none"))


def test_a_bill_may_come_first_twice_in_parts_and_restated(warehouse, cli):
    Path("nodeledger.toml").write_text('duckdb = "none"')
    save_bill("export/1.csv", [charge("i-a", 0, 24, 1), charge("i-a", 0, 24, 1), charge("i-other", 0, 1, 4)])
    save_bill("export/2.csv", [charge("i-a", 0, 24, 10), charge("i-a", 0, 24, -5, ChargeCategory="Credit")])
    Path("export/manifest.json").write_text("{}")
    assert "No charge matched a node" in cli("import-bill", "export").stderr
    record(warehouse)
    assert rows(warehouse, COSTS) == [("a", 12, "billed"), ("b", None, "unknown")]

    generation = Warehouse(warehouse).manifest().generation
    Path("copy.csv").write_bytes(Path("export/1.csv").read_bytes())
    again = cli("import-bill", "export/2.csv", "export", "copy.csv")
    assert again.stderr.splitlines() == [
        "Account 012345678901, period from 2026-01-01: 5 rows with 11.00 USD. "
        "The known cost of its instances is now 16.00, of which 12.00 (75%) matched 1 node.",
        "The warehouse already held this bill, so nothing changed.",
        "warning: 1 node of that time has no charge of known cost, and so an unknown cost: c/b.",
        "warning: copy.csv has the same rows as export/1.csv, so it was passed over.",
    ]
    assert Warehouse(warehouse).manifest().generation == generation

    Path("bad.csv").write_text("date,amount\n")
    refused = cli("import-bill", "export/1.csv", "bad.csv")
    assert (refused.exit_code, Warehouse(warehouse).manifest().generation) == (1, generation)
    assert "bad.csv: it has no column" in refused.stderr


def test_costs_are_in_the_duckdb_file_follow_a_rename_and_are_verified(warehouse, cli):
    Path("nodeledger.toml").write_text('prices = "prices.csv"')
    Path("prices.csv").write_text("instance_type,price,currency\nb.large,0.5,EUR\n")
    record(warehouse)
    assert (
        "and so a cost from the prices only: c/b"
        in cli("import-bill", save_bill("b.csv", [charge("i-a", 0, 24, 7)])).stderr
    )
    assert cli("rename", "c", "d").exit_code == 0
    with duckdb.connect(warehouse / "nodeledger.duckdb", read_only=True) as copy:
        found = copy.execute("select cluster, cost, currency from node_costs_daily order by node_name").fetchall()
    assert found == [("d", 7, "USD"), ("d", 12, "EUR")]
    assert nodeledger.verify(warehouse) == []
    for table in ("bills", "bill_charges", "prices"):
        (warehouse / Warehouse(warehouse).manifest().current(table)[0].name).write_bytes(b"damaged")
    damaged = {finding.table for finding in nodeledger.verify(warehouse) if finding.check == "files"}
    assert damaged == {"bills", "bill_charges", "prices"}


@pytest.mark.parametrize("content", ["instance_type;price\nb.large;1.234\n", None])
def test_a_bad_list_of_prices_holds_up_no_snapshot_and_loses_no_price(warehouse, cli, content):
    config = nodeledger.Config(duckdb="none", prices="prices.csv")
    Path("prices.csv").write_text("instance_type,price\nb.large,0.5\n")
    record(warehouse, config)
    assert load(warehouse, config).warnings == load(warehouse).warnings == []
    Path("prices.csv").write_text(content) if content else Path("prices.csv").unlink()
    put(warehouse, "c", 25, [])
    result = load(warehouse, config)
    assert len(result.loaded) == 1
    assert "keeps those that it had. prices.csv" in result.warnings[0]
    Path("nodeledger.toml").write_text('duckdb = "none"\nprices = "prices.csv"')
    assert cli("load").exit_code == 1
    assert rows(warehouse, "select hourly_price from prices") == [(0.5,)]


def test_prices_stay_until_a_config_says_to_drop_them(warehouse, cli):
    Path("prices.csv").write_text("instance_type,price\nb.large,0.5\n")
    record(warehouse, nodeledger.Config(duckdb="none", prices="prices.csv"))
    for setting, status, left in (("", 0, [(0.5,)]), ("prices = true", 2, [(0.5,)]), ("prices = false", 0, [])):
        Path("nodeledger.toml").write_text(f'duckdb = "none"\n{setting}')
        assert (cli("load").exit_code, rows(warehouse, "select hourly_price from prices")) == (status, left)
