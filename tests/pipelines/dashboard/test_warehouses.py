"""The dashboard over warehouses that are missing, young, large, damaged or full of markup."""

import re
import shutil
from datetime import timedelta

from playwright.sync_api import expect

from nodeledger.config import read_config
from nodeledger.times import now
from tests.support.browser import LAST_PANELS, served
from tests.support.nodes import load, node, put

MARKUP = "=<b id=x>b</b> **md** [l](/x) ![i](/x.png) :red[r] $a$ {} ' \" \\ & #?"


def ago(hours):
    return now() - timedelta(hours=hours)


def test_a_page_left_open_follows_a_warehouse_from_nothing(visitor, warehouse):
    def every_page():
        for title in reversed(LAST_PANELS):
            visitor.go(title)

    with served(warehouse) as url:
        visitor.page.goto(url)
        expect(visitor.page.get_by_role("heading", name="No snapshots yet")).to_be_visible()
        expect(visitor.page.locator("code")).to_contain_text("nodeledger snapshot --all-contexts")
        assert not warehouse.exists()

        put(warehouse, "prod", ago(4), status="failed", error_class="forbidden", error="no list on nodes")
        load(warehouse)
        expect(visitor.page.locator(".nl-fresh")).to_contain_text("0 of 1 clusters fresh")
        every_page()

        put(warehouse, "prod", ago(3), [])
        load(warehouse)
        expect(visitor.tile("Nodes")).to_have_text("0")
        every_page()

        put(warehouse, "prod", ago(2), [node("a"), {"metadata": {"name": "bare"}}])
        assert load(warehouse).warnings == []
        expect(visitor.tile("Nodes")).to_have_text("2")
        every_page()

        shutil.rmtree(warehouse / "data" / "nodes")
        visitor.page.get_by_role("radio", name="7d").click()
        visitor.type("Until", "1h")
        expect(visitor.page.get_by_test_id("stAlert")).to_contain_text("nodeledger verify")


def test_markup_from_clusters_stays_text(visitor, warehouse, tmp_path):
    def marked(ready, label):
        return node(
            MARKUP,
            labels={"karpenter.sh/nodepool": MARKUP, "node.kubernetes.io/instance-type": MARKUP, MARKUP: label},
            info={"kernelVersion": MARKUP},
            conditions=[{"type": "Ready", "status": ready, "message": MARKUP}],
        )

    def shows_text(*panels):
        for name in panels:
            expect(visitor.panel(name)).to_contain_text(MARKUP)
        made = "#x, a[href='/x'], img[src='/x.png'], .katex, strong:text-is('md')"
        assert visitor.page.locator(made).count() == 0

    (tmp_path / "tags.toml").write_text(f"[clusters.plain]\ntags = {{ team = '''{MARKUP}''' }}")
    for cluster in (MARKUP, "plain"):
        put(warehouse, cluster, ago(3), [marked("True", "a")], server_version=MARKUP)
        put(warehouse, cluster, ago(2), status="failed", error_class="other", error=MARKUP)
        put(warehouse, cluster, ago(1), [marked("False", MARKUP)], server_version=MARKUP)
    load(warehouse, read_config(tmp_path / "tags.toml"))
    with served(warehouse) as url:
        visitor.open(url)
        visitor.choose("Tags", f"team={MARKUP}")
        expect(visitor.page.locator(".nl-fresh")).to_contain_text("1 of 1")
        shows_text()
        visitor.open(url)
        visitor.choose("Clusters", MARKUP)
        expect(visitor.page.locator(".nl-fresh")).to_contain_text("1 of 1")
        visitor.wait("outages")
        shows_text("clusters", "findings")
        assert [row["cluster"] for row in visitor.csv("clusters")] == [f"'{MARKUP}"]
        pages = {
            "Timeline": ["events"],
            "Upgrades": ["skew", "software"],
            "Capacity": [],
            "Collection": ["errors", "noise"],
        }
        for title, panels in (pages | {"Fleet": []}).items():
            visitor.go(title)
            shows_text(*panels)
        visitor.panel("findings").get_by_role("link", name=MARKUP, exact=True).last.click()
        visitor.wait("lanes")
        expect(visitor.page.locator(".nl-node b")).to_have_text(MARKUP)
        shows_text("node_events")
        visitor.panel("lanes").locator('path[aria-label*="state: Ready"]').first.hover(position={"x": 9, "y": 5})
        expect(visitor.page.locator("#vg-tooltip-element")).to_contain_text(MARKUP)
        visitor.follow_lane("state: not Ready")
        expect(visitor.page.locator(".nl-node b")).to_have_text(MARKUP)
        visitor.type("The node at", MARKUP)
        shows_text("yaml")


def test_sixty_clusters_are_ten_and_the_rest(visitor, warehouse):
    names = [f"arn:aws:eks:eu-west-1:111122223333:cluster/prod-{number:02}" for number in range(60)]
    for number, name in enumerate(names):
        for hours in (200, 100) if number == 0 else (200, 100, 1):
            put(warehouse, name, ago(hours), [node(f"n{each}") for each in range(1 + number // 10)])
    load(warehouse)
    with served(warehouse) as url:
        visitor.open(url)
        expect(visitor.page.locator(".nl-fresh")).to_contain_text("59 of 60 clusters fresh")
        other, *largest = visitor.legend("trend")
        assert (other, sorted(name[-7:] for name in largest)) == ("other", [name[-7:] for name in names[50:]])
        expect(visitor.panel("totals")).to_contain_text("59 now, 60 seven days before")
        clusters = visitor.table("clusters")
        assert (len(clusters), clusters[0][0][-7:], clusters[0][1]) == (60, "prod-00", "stale")
        for title, name in (("Upgrades", "version_grid"), ("Collection", "coverage")):
            visitor.go(title)
            lines = visitor.panel(name).locator(".role-axis-label text").filter(has_text=re.compile("prod-|other"))
            assert len(set(lines.all_text_contents())) == 11
