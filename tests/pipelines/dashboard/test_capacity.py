"""Causes, requests and cost on the Capacity page, and pods on a node's."""

import json

from playwright.sync_api import expect

from tests.support.browser import get_csv, served
from tests.support.nodes import load, node, put, rows
from tests.support.views import ago


def test_the_demos_panels_have_the_reports_numbers(visitor, demo_warehouse, cli):
    window = ("--from", "2026-09-24T12:00:00Z", "--to", "2026-10-01T12:00:00Z", "--warehouse", demo_warehouse)
    checks = {
        "departures": ("day", "nodes"),
        "utilisation": ("cluster,pool", "cpu_requested"),
        "cost": ("cluster,pool", "cost"),
    }
    with served(demo_warehouse) as url:
        page = f"{url}/capacity?window=7d&until=2026-10-01T12:00:00Z"
        visitor.open(page)
        for name, (by, column) in checks.items():
            reported = json.loads(cli("report", name, "--by", by, *window, "-o", "json").stdout)
            shown = sorted(float(row[column]) for row in get_csv(f"{page}&csv={name}") if row[column])
            assert shown == sorted(row[column] for row in reported if row[column] is not None) != []
        expect(visitor.page.locator("body")).not_to_contain_text("Not observed at")
        expect(visitor.panel("departures")).to_contain_text("interrupted")
        expect(visitor.panel("utilisation")).to_contain_text("Requests, not usage")

        query = "select cluster, node_uid, name from pods join nodes using (cluster, node_name) order by all limit 1"
        [(cluster, uid, pod)] = rows(demo_warehouse, query)
        address = f"{url}/clusters/{cluster}/nodes/{uid}?at=2026-10-01T12:00:00Z"
        visitor.open(address)
        assert pod in [row["name"] for row in get_csv(f"{address}&csv=pods")]


def test_with_no_pods_and_no_prices_they_say_unknown(visitor, warehouse):
    for hours in (3, 2, 1):
        put(warehouse, "prod", ago(hours), [node("a")])
    load(warehouse)
    with served(warehouse) as url:
        visitor.open(f"{url}/capacity")
        assert visitor.table("utilisation")[0][2:] == ["unknown"] * 3
        assert visitor.table("cost")[0][2] == "unknown"
        visitor.open(f"{url}/clusters/prod/nodes/uid-a")
        expect(visitor.panel("pods")).to_contain_text("pods were not collected")


def test_in_a_long_window_cost_counts_the_last_30_days_and_says_so(visitor, warehouse):
    for days in (60, 30, 1):
        put(warehouse, "prod", ago(24 * days), [node("a")])
    load(warehouse)
    with served(warehouse) as url:
        visitor.open(f"{url}/capacity?window=90d")
        expect(visitor.panel("cost")).to_contain_text("last 30 days")
        assert [float(row["unpriced_hours"]) for row in get_csv(f"{url}/capacity?window=90d&csv=cost")] == [24 * 30]
        visitor.open(f"{url}/capacity?window=30d")
        expect(visitor.panel("cost")).not_to_contain_text("last 30 days")
