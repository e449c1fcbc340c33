"""The Reliability, Cost and Security pages have the reports' figures, and lead down to the nodes."""

import json
import re

import pytest
from playwright.sync_api import expect

from nodeledger.config import read_config
from tests.support.browser import served
from tests.support.nodes import hour, load, node, put
from tests.support.views import labels


@pytest.fixture(scope="module")
def url(demo_warehouse):
    with served(demo_warehouse) as address:
        yield address


@pytest.fixture
def report(run, demo_warehouse):
    return lambda *arguments: json.loads(run("report", *arguments, "--warehouse", demo_warehouse, "-o", "json").stdout)


def test_reliability(visitor, url, report):
    visitor.open(f"{url}/reliability")
    clusters = report("reliability")
    expect(visitor.tile("Faults")).to_have_text(str(sum(row["faults"] for row in clusters)))
    mean = sum(row["availability"] * row["node_days"] for row in clusters) / sum(row["node_days"] for row in clusters)
    expect(visitor.tile("Availability")).to_have_text(f"{mean:.2%}")
    drawn = [point["value"] for point in visitor.drawn("fault_rate")["points"]]
    assert drawn == [row["faults_per_1000_node_days"] for row in report("reliability", "--by=day")]
    assert visitor.table("suspects")[0][:2] == ["kernel_version", "6.8.0-1099-azure"]
    gpus = report("gpu-hours")
    broken = sum(row["broken"] for row in gpus) / sum(row["total"] for row in gpus)
    expect(visitor.tile("Broken")).to_have_text(f"{broken:.1%}")
    assert int(visitor.table("startup")[0][2]) > 100
    visitor.follow(visitor.link("offenders", "rack2-worker-02"))
    visitor.follow(visitor.link("nodes", "rack2-worker-02"))
    assert len([row for row in visitor.csv("faults") if not row["planned"]]) == 18


def test_cost(visitor, url, report):
    visitor.open(f"{url}/cost")
    teams = {row["tag_team"]: row["cost"] for row in report("cost", "--month=2026-09", "--by=team") if row["cost"]}
    assert {row[0]: row[1] for row in visitor.table("groups")} == {name: f"{cost:,.2f}" for name, cost in teams.items()}
    expect(visitor.tile("Total USD")).to_have_text(f"{sum(teams.values()):,.2f}")
    expect(visitor.tile("August USD")).to_have_text("unknown")
    idle = next(row for row in report("cost", "--month=2026-09", "--by=namespace") if row["namespace"] == "(idle)")
    expect(visitor.panel("total")).to_contain_text(f"{idle['cost']:,.2f} USD that no pod requested")
    assert [row[1] for row in visitor.table("bill")] == [
        f"{row['cost']:,.2f}" for row in report("bill", "--month=2026-09")
    ]
    expect(visitor.tile("Saved USD")).to_have_text(f"{report('savings', '--month=2026-09')[0]['saving']:,.2f}")
    assert visitor.table("unpriced")[0][:2] == ["datacenter stale", "r750"]
    visitor.follow(visitor.link("groups", "payments"))
    expect(visitor.tile("Total USD")).to_have_text(f"{teams['payments']:,.2f}")
    visitor.follow(visitor.link("groups", "ledger-db"))
    assert {row["pool"] for row in visitor.csv("nodes")} == {"ledger-db"}
    visitor.open(f"{url}/reports/cost?month=2026-09&by=cluster&cluster=s*")
    assert all(re.fullmatch(r"[\d,]+\.\d\d|unknown", row[1]) for row in visitor.table("cost"))


def test_two_whole_months_are_compared_by_any_label(visitor, warehouse, tmp_path):
    (tmp_path / "prices.csv").write_text("instance_type,price,currency\nbig,1,EUR\n")
    (tmp_path / "prices.toml").write_text('prices = "prices.csv"')
    only = node("a", labels=labels(machine="big") | {"owner": "ops"}, created=hour(-100))
    for day in range(-2, 62):
        put(warehouse, "prod", 24 * day, [only])
    load(warehouse, read_config(tmp_path / "prices.toml"))
    with served(warehouse) as url:
        visitor.open(f"{url}/cost?month=2026-02")
        visitor.type("By", "label:owner")
        assert visitor.table("groups") == [
            ["ops", "672.00", "744.00", "\N{MINUS SIGN}72.00 (\N{MINUS SIGN}9.7%)", "EUR", "estimated"]
        ]
        visitor.follow(visitor.link("groups", "ops"))
        assert [row["node_name"] for row in visitor.csv("nodes")] == ["a"]


def test_security(visitor, url, report):
    visitor.open(f"{url}/security")
    exposed = report("vulnerabilities", "--at=2026-10-01T12:00:00Z")
    assert [row[0] for row in visitor.table("advisories")] == [row["advisory"] for row in exposed]
    tiles = [visitor.tile(label).inner_text() for label in ("Critical", "High", "Medium")]
    assert tiles == ["none found", "1", "2"]
    assert visitor.table("patch_times")[0][:2] == ["DEMO-MADE-UP-1", "critical"]
    assert visitor.table("support")[0][0].startswith("datacenter")
    uncovered = int(visitor.table("not_covered")[0][3])
    visitor.follow(visitor.link("not_covered", str(uncovered)))
    assert len(visitor.csv("nodes")) == uncovered
    visitor.page.go_back()
    visitor.follow(visitor.link("advisories", "DEMO-MADE-UP-4"))
    assert [point["value"] for point in visitor.drawn("burn_down")["points"]][::30] == [18, 3]
    assert [row[-1] for row in visitor.table("exposure")].count("still exposed") == 3
