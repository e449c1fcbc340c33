"""The five pages over the demo's month, in a real browser."""

import csv
import io
import json
import re
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.browser import LAST_PANELS, served


@pytest.fixture(scope="module")
def url(demo_warehouse):
    with served(demo_warehouse) as address:
        yield address


@pytest.fixture
def ask(cli, demo_warehouse):
    def run(sql, form="json"):
        result = cli("sql", "--warehouse", demo_warehouse, "-o", form, sql)
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout) if form == "json" else list(csv.DictReader(io.StringIO(result.stdout)))

    return run


def test_figures_are_those_of_the_sql_command(visitor, url, ask):
    visitor.open(url)
    [fleet] = ask("""
        select count(*) as "Nodes", count(*) filter (not ready) as "Not Ready", sum(cpu_capacity) as "CPU cores",
            sum(gpu_count) as "GPUs", round(sum(memory_capacity_bytes) / 2 ** 30) as "Memory, GiB"
        from nodes where not is_virtual""")
    assert {label: visitor.tile(label).inner_text() for label in fleet} == {k: f"{v:,.0f}" for k, v in fleet.items()}
    sizes = ask("select cluster, count(*)::varchar as nodes from nodes where not is_virtual group by all")
    assert {row[0]: row[2] for row in visitor.table("clusters")} == {row["cluster"]: row["nodes"] for row in sizes}
    visitor.go("Capacity")
    [used] = ask("select sum(hours) as hours, sum(gpu_hours) as gpus from node_hours_daily where not is_virtual")
    for label, figure in (("Node-hours", used["hours"]), ("GPU-hours", used["gpus"])):
        assert int(visitor.tile(label).inner_text().replace(",", "")) == pytest.approx(figure, abs=0.6)


def test_each_page_downloads_what_its_sql_gives(visitor, url, ask):
    visitor.open(url)
    panels = {
        "Timeline": "events",
        "Upgrades": "burn_down",
        "Capacity": "churn",
        "Collection": "errors",
        "Fleet": "trend",
    }
    for title, name in panels.items():
        visitor.go(title)
        downloaded = visitor.csv(name)
        assert downloaded
        assert downloaded == ask(visitor.sql(name), "csv")


def test_the_events_shown_are_the_latest_of_the_whole_window(visitor, url):
    visitor.open(f"{url}/timeline?show=shop-eu", "events")
    everything = visitor.csv("events")
    assert len(everything) > 100
    assert [(row[2], row[4]) for row in visitor.table("events")] == [
        (e["node_name"], e["event"]) for e in everything[:100]
    ]


def test_filters_live_in_the_url_and_follow_to_every_page(visitor, url, ask):
    visitor.open(url)
    visitor.choose("Tags", "team=shop")
    visitor.page.get_by_role("radio", name="7d").click()
    visitor.type("Until", "2026-09-20")
    [then] = ask(
        "from nodes_at('2026-09-20') select countif(not is_virtual) as n where cluster in ('shop-eu', 'edge-stores')"
    )
    expect(visitor.page).to_have_url(re.compile("until=2026-09-20"))
    expect(visitor.tile("Nodes")).to_have_text(str(then["n"]))
    for title in reversed(LAST_PANELS):
        visitor.go(title)
        expect(visitor.page.locator(".nl-fresh")).to_contain_text("0 of 2 clusters fresh")
    visitor.open(visitor.page.url)
    trend = visitor.csv("trend")
    assert {row["cluster"] for row in trend} == {"shop-eu", "edge-stores"}
    assert (trend[0]["ts"], trend[-1]["ts"]) == ("2026-09-13T00:00:00Z", "2026-09-20T00:00:00Z")


def test_filters_that_leave_nothing_say_so(visitor, url):
    visitor.page.goto(f"{url}/?cluster=staging&tag=team%3Dshop")
    expect(visitor.page.get_by_text("No cluster has those names and tags")).to_be_visible()
    visitor.open(url)
    visitor.type("Until", "2020-01-01")
    expect(visitor.page.get_by_text("record starts at 2026-09-01 12:00 UTC")).to_be_visible()
    visitor.type("Until", "soon")
    expect(visitor.page.get_by_test_id("stText")).to_contain_text('"soon"')


def test_a_finding_leads_to_its_node_as_it_is_and_as_it_was(visitor, url):
    visitor.open(url)
    visitor.panel("findings").get_by_role("link", name=re.compile("gke-ml-training-a100")).click()
    visitor.wait("lanes")
    expect(visitor.panel("yaml")).to_contain_text('nvidia.com/gpu: "0"')
    assert {row[1] for row in visitor.table("node_events")} == {"first_seen", "rebooted", "resource_changed"}
    visitor.panel("node_events").get_by_role("link", name="2026-09-01 12:00").click()
    expect(visitor.panel("yaml")).to_contain_text('nvidia.com/gpu: "4"')


def test_a_node_is_found_by_its_lane_its_address_or_its_instance_id(visitor, url, ask):
    visitor.open(f"{url}/timeline?show=datacenter", "events")
    visitor.follow_lane("state: not Ready")
    expect(visitor.page.locator(".nl-node b")).to_have_text("rack2-worker-02")
    gone = ask("from nodes_history where pool = 'web' and valid_to is not null order by node_uid limit 40")
    for node, column in ((gone[0], "instance_id"), (gone[-1], "internal_ip")):
        visitor.type("Find a node", node[column])
        expect(visitor.page.locator(".nl-node b")).to_have_text(node["node_name"])
        expect(visitor.panel("yaml")).to_contain_text(node["node_uid"])


def test_a_lane_is_a_link_that_keeps_the_filters_and_the_search(visitor, url, ask):
    visitor.open(f"{url}/timeline?window=7d&show=shop-eu&find=ghent", "events")
    visitor.follow_lane("ghent-till-06")
    (node,) = ask("from nodes where node_name = 'ghent-till-06'")
    asked = dict(parse_qsl(urlsplit(visitor.page.url).query))
    assert asked == {"window": "7d", "find": "ghent", "show": "edge-stores", "node": node["node_uid"]}
    expect(visitor.page.locator(".nl-node b")).to_have_text("ghent-till-06")
    visitor.page.go_back()
    visitor.wait("events")


def test_a_search_with_one_match_wins_over_a_node_left_in_the_address(visitor, url, ask):
    (left,) = ask("from nodes where node_name = 'rack2-worker-02'")
    (wanted,) = ask("from nodes where pool = 'web' order by node_uid limit 1")
    visitor.open(f"{url}/timeline?show=datacenter&node={left['node_uid']}&find={wanted['instance_id']}", "lanes")
    assert visitor.page.locator(".nl-node b").text_content() == wanted["node_name"]


def test_each_story_is_at_most_one_click_from_the_first_page(visitor, url):
    visitor.open(url)
    findings = {(row[0], row[2]) for row in visitor.table("findings")}
    assert findings >= {("flapping", "rack2-worker-02"), ("upgrade unfinished", "ledger-db"), ("pool drift", "default")}
    assert "GPUs not allocatable" in dict(findings)
    assert visitor.table("outages")[0][2:] == ["7", "westeurope-2", "12 h"]
    expect(visitor.panel("trend")).to_contain_text("shaded: a cluster was not observed")
    visitor.go("Upgrades")
    assert visitor.table("skew")[0][1:3] == ["ledger-db", "1 of 6 nodes"]
    assert visitor.legend("software_trend")[-2:] == ["5.15.0-160-generic", "5.15.0-91-generic"]
    assert visitor.table("software")[0][::3] == ["5.15.0-91-generic", "3"]
    visitor.go("Capacity")
    assert sum(int(day["interrupted"]) for day in visitor.csv("churn")) == 36
    visitor.go("Collection")
    [error] = visitor.table("errors")
    assert (error[1].removesuffix("stale"), error[3]) == ("edge-stores", "6")


def test_an_image_is_found_by_part_of_its_name(visitor, url):
    visitor.open(f"{url}/upgrades?has=controller:v1.11", "software")
    visitor.page.get_by_role("radio", name="image", exact=True).click()
    visitor.wait("images")
    assert [(row[1], row[3]) for row in visitor.table("images")] == [("v1.11.2", "9"), ("v1.11.2", "6")]
