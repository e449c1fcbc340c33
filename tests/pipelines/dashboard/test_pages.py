"""The pages over the demo's month, in a real browser."""

import csv
import html
import io
import json
import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from nodeledger.analytics.reports import reports
from tests.support.browser import TABS, get, get_csv, served

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def url(demo_warehouse):
    with served(demo_warehouse) as address:
        yield address


@pytest.fixture
def run(cli, demo_warehouse):
    def rows(*command, form="json"):
        result = cli(*command, "--warehouse", demo_warehouse, "-o", form)
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout) if form == "json" else list(csv.DictReader(io.StringIO(result.stdout)))

    return rows


def test_figures_are_those_of_the_reports(visitor, url, run):
    visitor.open(url)
    clusters = run("report", "inventory")
    for label, name in {"Nodes": "nodes", "CPU cores": "cpu_capacity", "GPUs": "gpus"}.items():
        assert visitor.tile(label).inner_text() == f"{sum(row[name] for row in clusters):,.0f}"
    assert {row[0]: int(row[2]) for row in visitor.table("clusters")} == {r["cluster"]: r["nodes"] for r in clusters}
    incidents = {
        (row["started_at"], row["cluster"]): row
        for row in run("report", "incidents", "--from=2026-09-01", "--match=Ready")
        if row["was_seen"] and row["type"] == "Ready"
    }
    outages = visitor.csv("outages")
    assert len(outages) > 5
    for outage in outages:
        assert json.loads(outage["node_names"]) == incidents[outage["started_at"], outage["cluster"]]["node_names"]
    visitor.go("Capacity")
    used = run("report", "node-hours", "--by", "cluster")
    for label, name in {"Node-hours": "hours", "GPU-hours": "gpu_hours"}.items():
        shown = int(visitor.tile(label).inner_text().replace(",", ""))
        assert shown == pytest.approx(sum(row[name] for row in used), abs=1)


@pytest.mark.parametrize("name", [name for name in reports() if name != "clusters"])  # Its ages follow the clock.
def test_a_reports_address_gives_the_rows_of_the_command(url, run, name):
    options = {"cluster": "s*", **reports()[name].example}
    pairs = [(key, each) for key, value in options.items() for each in ([value] if isinstance(value, str) else value)]
    flags = [f"--{key}={value}" for key, value in pairs]
    address = f"{url}/reports/{name}{{}}?{urlencode(pairs)}"

    def ended(rows):
        return [{key: value for key, value in row.items() if key != "hours" or row.get("ended_at", 1)} for row in rows]

    printed = run("report", name, *flags)
    assert ended(get(address.format(".json")).json()) == ended(printed)
    assert len(get_csv(address.format(".csv"))) == len(printed)
    assert get(address.format("")).data.decode().count("<tr><td") == min(len(printed), 100)


def test_each_page_downloads_what_its_sql_gives(visitor, url, run):
    panels = {"Timeline": "events", "Upgrades": "burn_down", "Capacity": "churn", "Collection": "errors"}
    visitor.open(url)
    for tab, name in (panels | {"Nodes": "nodes", "Fleet": "findings"}).items():
        visitor.go(tab)
        assert visitor.csv(name) == run("sql", visitor.sql(name), form="csv") != []


@pytest.mark.parametrize(
    "path", ["", "?until=2026-09-20", "upgrades", "upgrades?software=image&has=nginx", "clusters/payments-us"]
)
def test_every_count_of_nodes_leads_to_that_many(visitor, url, path):
    visitor.open(f"{url}/{path}")
    links = visitor.page.locator("td a[href*='/nodes?'], a.tile:not([href*=sort]):not([href*=gpu])")
    counts = links.evaluate_all("links => links.map(a => [(a.querySelector('b') ?? a).innerText, a.href])")
    counts = [(int(text), address) for text, address in counts if text.isdigit()]
    assert len(counts) > 5
    assert [(len(get_csv(f"{address}&csv=nodes")), address) for _, address in counts] == counts


@pytest.mark.parametrize(
    "report",
    [
        "clusters",
        "drift",
        "fleet?from=2026-09-20&step=5d&by=kubelet_minor,capacity_type&cluster=s*",
        "images?match=nginx&at=2026-09-15",
        "inventory?by=team,provider,region,architecture,gpu_model&tag=env%3Dprod",
        "inventory?by=cluster,os_image,kubelet_version&at=2026-09-15&tag=team%3Dshop",
        "inventory?by=label:karpenter.sh/capacity-type",
        "inventory?label=karpenter.sh/capacity-type%3Dspot&label=karpenter.sh/capacity-type%3Dunknown",
        "pools?by=label:topology.kubernetes.io/zone",
        "software?at=2026-09-15&cluster=shop-*",
        "software?from=2026-09-15&component=node_image",
        "upgrades",
    ],
)
def test_a_reports_counts_lead_to_that_many_nodes(url, report):
    page = get(f"{url}/reports/{report}").data.decode()
    counts = [(int(n), html.unescape(query)) for query, n in re.findall(r'href="../nodes\?([^"]*)">(\d+)<', page)]
    assert counts, page
    counts = counts[:: 1 + len(counts) // 12]
    assert [(len(get_csv(f"{url}/nodes?{query}&csv=nodes")), query) for _, query in counts] == counts


def test_a_count_by_past_tags_is_no_link(url):
    assert b"../nodes?" in get(f"{url}/reports/inventory?by=team").data.partition(b"<table")[2]
    assert b"../nodes?" not in get(f"{url}/reports/inventory?by=team&at=2026-09-15").data.partition(b"<table")[2]


def test_the_events_shown_are_the_latest_of_the_whole_window(visitor, url):
    visitor.open(f"{url}/timeline?show=shop-eu")
    everything = [event["node_name"] for event in visitor.csv("events")]
    visitor.follow(visitor.link("events", "Show all rows"))
    first = [row[2] for row in visitor.table("events")]
    visitor.follow(visitor.link("events", "Next"))
    assert first + [row[2] for row in visitor.table("events")] == everything[:200]


def test_filters_live_in_the_address_through_tabs_back_and_reload(visitor, url, run):
    visitor.open(url)
    whole = visitor.tile("Nodes").inner_text()
    visitor.choose("Tags", "team=shop")
    visitor.follow(visitor.page.get_by_role("link", name="7d", exact=True))
    visitor.type("Until", "2026-09-20")
    then = sum(row["nodes"] for row in run("report", "inventory", "--at=2026-09-20", "--tag=team=shop"))
    for tab in TABS:
        visitor.go(tab)
        expect(visitor.page.locator(".freshness")).to_contain_text("0 of 2 clusters fresh")
    visitor.page.reload()
    expect(visitor.tile("Nodes")).to_have_text(str(then))
    trend = visitor.csv("trend")
    assert {row["cluster"] for row in trend} == {"shop-eu", "edge-stores"}
    assert (trend[0]["ts"], trend[-1]["ts"]) == ("2026-09-13T00:00:00Z", "2026-09-20T00:00:00Z")
    for _ in range(len(TABS) + 3):
        visitor.page.go_back()
    expect(visitor.tile("Nodes")).to_have_text(whole)


def test_churn_stops_at_until(url):
    assert get_csv(f"{url}/capacity?until=2026-09-22T03:00:00Z&csv=churn")[-1]["day"] == "2026-09-21"


def test_a_finding_leads_to_its_node_as_it_is_as_it_was_and_to_the_difference(visitor, url):
    visitor.open(url)
    visitor.follow(visitor.panel("findings").get_by_role("link", name=re.compile("gke-ml-training-a100")))
    expect(visitor.panel("yaml")).to_contain_text('nvidia.com/gpu: "0"')
    visitor.follow(visitor.link("node_events", "2026-09-01 12:00:00"))
    expect(visitor.panel("yaml")).to_contain_text('nvidia.com/gpu: "4"')
    visitor.follow(visitor.panel("node_events").locator("tr", has_text="resource changed").locator("a").first)
    for side, gpus in (("removed", 4), ("added", 0)):
        assert f'nvidia.com/gpu: "{gpus}"' in "".join(visitor.page.locator(f".code .{side}").all_text_contents())


def test_a_node_is_found_by_its_lane_its_address_or_its_instance_id(visitor, url, run):
    visitor.open(f"{url}/timeline?show=datacenter&window=7d")
    lane = visitor.panel("lanes").locator(".role-mark path").first
    lane.hover()
    expect(visitor.page.locator("#vg-tooltip-element")).to_contain_text("rack2-worker-02")
    visitor.follow(lane)
    expect(visitor.page.locator("h1")).to_have_text("rack2-worker-02")
    assert visitor.page.url.endswith("?window=7d")
    gone = run("sql", "from nodes_history where pool = 'web' and valid_to is not null order by node_uid limit 40")
    for node, column in ((gone[0], "instance_id"), (gone[-1], "internal_ip")):
        visitor.page.keyboard.press("/")
        expect(visitor.page.get_by_label("Find any node")).to_be_focused()
        visitor.type("Find any node", node[column])
        visitor.follow(visitor.link("nodes", node["node_name"]))
        expect(visitor.panel("yaml")).to_contain_text(node["node_uid"])


def test_each_story_is_at_most_one_click_from_the_first_page(visitor, url):
    visitor.open(url)
    findings = {(row[0], row[2]) for row in visitor.table("findings")}
    assert findings >= {("flapping", "rack2-worker-02"), ("upgrade unfinished", "ledger-db"), ("pool drift", "default")}
    assert "GPUs not allocatable" in dict(findings)
    expect(visitor.panel("findings")).to_contain_text("Stalled since")
    assert ["7", "12h", "westeurope-2"] in [row[2:5] for row in visitor.table("outages")]
    assert visitor.legend("trend")[-1] == "not observed"
    visitor.go("Upgrades")
    assert ["ledger-db", "1 of 6"] in [row[1:3] for row in visitor.table("skew")]
    expect(visitor.panel("skew").locator("tr", has_text="ledger-db")).to_contain_text("stalled since")
    assert visitor.legend("software_trend")[:2] == ["5.15.0-91-generic", "5.15.0-160-generic"]
    assert visitor.table("software")[0][::3] == ["5.15.0-91-generic", "3"]
    visitor.type("Version or name contains", "5.15.0-91")
    visitor.follow(visitor.page.get_by_role("link", name="List these nodes"))
    assert [row["kernel_version"] for row in visitor.csv("nodes")] == ["5.15.0-91-generic"] * 3
    visitor.go("Collection")
    assert ["edge-stores stale", "Node", "6"] in [row[1:4] for row in visitor.table("errors")]


def test_nodes_are_sorted_by_a_heading(visitor, url):
    visitor.open(f"{url}/nodes")
    assert visitor.table("nodes")[0][:2] == ["rack2-worker-02", "not Ready"]
    for is_reversed in (False, True):
        visitor.follow(visitor.link("nodes", "Node"))
        names = [row[0].removesuffix(" virtual") for row in visitor.table("nodes")]
        assert names == sorted(names, reverse=is_reversed)


def test_every_page_fits_a_phone_and_keeps_the_chosen_theme(visitor, url):
    visitor.page.set_viewport_size({"width": 390, "height": 800})
    visitor.open(f"{url}/clusters/payments-us")
    visitor.page.get_by_role("button", name="light and dark").click()
    for tab in TABS:
        visitor.go(tab)
    expect(visitor.page.locator("body")).to_have_css("background-color", "rgb(14, 17, 23)")
