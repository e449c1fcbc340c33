"""The dashboard over warehouses that are missing, young, large, stale, damaged or full of markup."""

import json
import shutil
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from nodeledger.config import read_config
from nodeledger.times import now, rfc3339
from tests.support.browser import TABS, get, get_csv, served
from tests.support.nodes import load, load_early, node, put

pytestmark = pytest.mark.slow
MARKUP = "=<b id=x>b</b></script><img src=x> {{7*7}} $stop ' \" \\ & #?"
NOW = now().replace(microsecond=250_000) - timedelta(seconds=1)


def ago(hours):
    return NOW - timedelta(hours=hours)


def every_page(visitor):
    for tab in TABS:
        visitor.go(tab)


def test_a_page_left_open_follows_a_warehouse_from_nothing(visitor, warehouse):
    with served(warehouse) as url:
        visitor.open(url)
        expect(visitor.page.locator("h1")).to_have_text("No snapshots yet")
        assert not warehouse.exists()

        put(warehouse, "prod", ago(4), status="failed", error_class="forbidden", error="no list on nodes")
        load(warehouse)
        expect(visitor.page.locator(".freshness")).to_contain_text("0 of 1 cluster fresh")
        assert visitor.table("clusters")[0][1:5] == ["never observed failing", "unknown", "unknown", "never"]
        every_page(visitor)

        put(warehouse, "prod", ago(3), [])
        load(warehouse)
        expect(visitor.panel("totals")).to_contain_text("had no nodes")
        every_page(visitor)

        put(warehouse, "prod", ago(2), [node("a"), {"metadata": {"name": "bare"}}])
        assert load(warehouse).warnings == []
        expect(visitor.tile("Nodes")).to_have_text("2")
        every_page(visitor)
        visitor.open(f"{url}/clusters/prod/nodes/bare")
        expect(visitor.panel("yaml")).to_contain_text("name: bare")

        shutil.rmtree(warehouse / "data" / "nodes")
        assert visitor.page.goto(f"{url}/?until=1h").status == 500
        expect(visitor.page.locator("main")).to_contain_text("nodeledger verify")
    expect(visitor.page.get_by_role("alert")).to_contain_text("does not answer")


def test_one_file_imported_long_ago(visitor, warehouse, cli):
    listed = json.dumps({"kind": "NodeList", "items": [node("a"), node("b")]})
    assert cli("import", "-", "--cluster=lab", "--at=2026-02-01", input=listed).exit_code == 0
    with served(warehouse) as url:
        visitor.open(f"{url}/clusters/lab/nodes/a")
        expect(visitor.panel("yaml")).to_contain_text("uid: uid-a")
        every_page(visitor)
        expect(visitor.tile("Nodes")).to_have_text("2")
        expect(visitor.panel("trend")).to_contain_text("A trend needs two snapshots")


def test_markup_from_clusters_stays_text(visitor, warehouse, tmp_path):
    def marked(ready, label):
        return node(
            MARKUP,
            labels={"karpenter.sh/nodepool": MARKUP, "node.kubernetes.io/instance-type": MARKUP, MARKUP: label},
            info={"kernelVersion": f"5 {MARKUP}"},
            conditions=[{"type": "Ready", "status": ready, "message": MARKUP + "w" * 3000}],
        )

    def shows_text(*panels):
        for name in panels:
            expect(visitor.panel(name)).to_contain_text(MARKUP, use_inner_text=True)
        assert visitor.page.locator("#x, img[src=x]").count() == 0

    (tmp_path / "tags.toml").write_text(f"[clusters.plain]\ntags = {{ team = '''{MARKUP}''' }}")
    for cluster in (MARKUP, "plain"):
        put(warehouse, cluster, ago(3), [marked("True", "a")], server_version=MARKUP)
        put(warehouse, cluster, ago(2), status="failed", error_class="other", error=MARKUP)
        put(warehouse, cluster, ago(1), [marked("False", MARKUP)], server_version=MARKUP)
    load(warehouse, read_config(tmp_path / "tags.toml"))
    with served(warehouse) as url:
        visitor.open(url)
        visitor.choose("Tags", f"team={MARKUP}")
        expect(visitor.page.locator(".freshness")).to_contain_text("1 of 1")
        visitor.open(f"{url}/fleet")
        visitor.page.locator("summary", has_text="Clusters").click()
        visitor.page.get_by_role("checkbox").first.check()
        visitor.follow(visitor.page.locator("details[open] button"))
        assert [row["cluster"] for row in visitor.csv("clusters")] == [f"'{MARKUP}"]
        pages = {
            "Nodes": ["nodes"],
            "Timeline": ["events"],
            "Upgrades": ["skew", "software", "software_trend"],
            "Capacity": ["node_hours"],
            "Collection": ["errors", "noise"],
            "Fleet": ["clusters", "findings"],
        }
        for tab, panels in pages.items():
            visitor.go(tab)
            shows_text(*panels)
        visitor.follow(visitor.panel("findings").get_by_role("link", name=MARKUP, exact=True).last)
        expect(visitor.page.locator("h1")).to_have_text(MARKUP)
        shows_text("node_events")
        visitor.panel("lanes").locator(".role-mark path").first.hover(position={"x": 9, "y": 5})
        expect(visitor.page.locator("#vg-tooltip-element")).to_contain_text(MARKUP)
        shows_text()
        visitor.type("The node at", MARKUP)
        expect(visitor.page.locator(".failure")).to_contain_text(MARKUP)
        shows_text()


def test_sixty_clusters_with_long_names_of_which_one_is_stale(visitor, warehouse):
    names = [f"arn:aws:eks:eu-west-1:111122223333:cluster/prod-{number:02}" for number in range(60)]
    for number, name in enumerate(names):
        for hours in (60, 40) if number == 0 else (60, 40, 20, 1):
            put(warehouse, name, ago(hours), [node(f"n{each}") for each in range(1 + number // 10)])
    put(warehouse, names[0], ago(1), status="failed", error_class="forbidden", error="no list on nodes")
    load(warehouse)
    with served(warehouse) as url:
        visitor.open(url)
        expect(visitor.page.locator(".freshness")).to_contain_text("59 of 60 clusters fresh")
        expect(visitor.page.get_by_role("status")).to_contain_text("Stale: …/prod-00.")
        assert visitor.legend("trend") == [*(f"…/prod-{n:02}" for n in (0, *range(50, 59))), "other", "not observed"]
        assert {row["cluster"] for row in visitor.csv("trend")} == set(names)
        assert visitor.table("clusters")[0][:5] == ["…/prod-00", "stale failing", "1", "0", "1d16h ago"]

        counts = {
            "tile": int(visitor.tile("Nodes").inner_text()),
            "clusters": sum(int(row["nodes"]) for row in visitor.csv("clusters")),
            "trend": int(visitor.drawn("trend")["points"][-1]["tip"][-1][1]),
            "nodes": len(get_csv(f"{url}/nodes?csv=nodes")),
        }
        visitor.follow(visitor.link("clusters", "…/prod-00"))
        expect(visitor.page.locator("h1")).to_have_text(names[0])
        visitor.open(f"{url}/upgrades?panel=version_grid")
        counts["grid"] = sum(int(row[1]) for row in visitor.table("version_grid"))
        assert counts == dict.fromkeys(counts, 210)


def test_a_trend_is_drawn_when_the_window_has_no_gap(visitor, warehouse):
    for hours in range(5):
        for cluster in ("prod", "test"):
            put(warehouse, cluster, ago(24 * hours), [node("a")])
    load(warehouse)
    with served(warehouse) as url:
        visitor.open(url)
        assert visitor.drawn("trend")["gaps"] == []
        areas = [area.bounding_box() for area in visitor.panel("trend").locator(".mark-area path").all()]
        assert [area["width"] > 400 and area["height"] > 20 for area in areas] == [True, True]
        every_page(visitor)


def test_a_snapshot_dated_in_the_future_is_named_and_hides_nothing(visitor, warehouse):
    for hours in (3, 2, 1):
        for cluster in ("prod", "test"):
            put(warehouse, cluster, ago(hours), [node("a")])
    put(warehouse, "test", ago(-24 * 400), [node("a"), node("b")])
    load_early(warehouse)
    with served(warehouse) as url:
        visitor.open(url)
        expect(visitor.page.get_by_role("status")).to_contain_text("dated in the future: test")
        expect(visitor.tile("Nodes")).to_have_text("2")
        assert {"prod", "test"} <= set(visitor.legend("trend"))
        every_page(visitor)


def test_a_time_that_was_pruned_is_refused_and_not_shown_as_a_small_fleet(warehouse, cli):
    for hours in (9, 7, 3, 1):
        put(warehouse, "prod", ago(hours), [node("stays"), node(f"n{hours}")])
    load(warehouse)
    assert cli("prune", "--before=2h", "--yes").exit_code == 0
    with served(warehouse) as url:
        for path, status in {"nodes": 400, "reports/inventory.csv": 400, "reports/inventory": 200}.items():
            response = get(f"{url}/{path}?at=8h")
            assert (response.status, b"was pruned before" in response.data) == (status, True)
        assert b"was pruned before" in get(f"{url}/capacity?until=8h").data


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """An hourly record with a silence from 90 to 10 hours ago, and one node of 500 that is not Ready."""

    def at(hours):
        def addressed(name, *addresses):
            return node(name, addresses=[{"type": "InternalIP", "address": address} for address in addresses])

        def holding(name, digit):
            return node(name, images=[{"names": [f"example.com/app@sha256:{digit * 64}"], "sizeBytes": 1}])

        return [
            *(node(f"cordoned-{number}", spec={"unschedulable": True}) for number in range(493)),
            node("zz-down", ready="False" if hours < 8 else "True"),
            node("reused", uid="first" if hours > 7 else "second"),
            node("edited", labels={"turn": str(hours)}, annotations={"owner": "Zoë 東京 🚀 \\u0041"}),
            addressed("one", "10.0.0.1", "fd00::1"),
            addressed("seventeen", "10.0.0.17", "fd00::17"),
            holding("holds-a", "a"),
            holding("holds-b", "b"),
        ]

    warehouse = tmp_path_factory.mktemp("awkward") / "warehouse"
    for hours in (92, 91, 90, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1):
        put(warehouse, "prod", ago(hours), at(hours))
    load(warehouse)
    with served(warehouse) as url:
        yield url


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("10.0.0.1", ["one"]),
        ("10.0.0.1:9100", ["one"]),
        ("10.0.0.", ["one", "seventeen"]),
        ("FD00:0::1", ["one"]),
        ("[fd00::17]:9100", ["seventeen"]),
    ],
)
def test_an_address_must_match_whole(awkward, text, names):
    assert [row["node_name"] for row in get_csv(f"{awkward}/nodes?find={text}&csv=nodes")] == names


def test_lanes(visitor, awkward):
    visitor.open(f"{awkward}/timeline")
    assert visitor.drawn("lanes")["labels"][0]["long"] == "zz-down"
    stretches = visitor.csv("lanes")
    assert len({row["node_uid"] for row in stretches}) == 501
    assert [row["state"] for row in stretches if row["node_name"] == "edited"] == ["Ready"]
    visitor.type("Find a node in any", "reused")
    assert [label["long"] for label in visitor.drawn("lanes")["labels"]] == ["reused", "reused"]


def test_no_version_is_drawn_through_days_with_no_data(visitor, awkward):
    visitor.open(f"{awkward}/upgrades")
    for name in ("burn_down", "software_trend"):
        [point] = [p for p in visitor.drawn(name)["points"] if p["from"] <= ago(50).timestamp() * 1000 < p["to"]]
        assert [line[:2] for line in point["tip"][1:]] == [["not observed", "500"]]


def test_images_known_only_by_digest_are_told_apart(visitor, awkward):
    visitor.open(f"{awkward}/upgrades?software=image&has=app")
    assert [row[1][:9] for row in visitor.table("images")] == ["sha256:aa", "sha256:bb"]
    visitor.follow(visitor.panel("images").get_by_role("link", name="1", exact=True).last)
    assert [row["node_name"] for row in visitor.csv("nodes")] == ["holds-b"]


def test_yaml_is_that_of_the_time_asked_for_and_only_if_somebody_observed_it(visitor, awkward):
    page = f"{awkward}/clusters/prod/nodes/uid-edited"
    visitor.open(page)
    expect(visitor.panel("yaml")).to_contain_text('owner: "Zoë 東京 🚀 \\\\u0041"')
    visitor.follow(visitor.link("node_events", f"{ago(10):%Y-%m-%d %H:%M:%S}"))
    expect(visitor.panel("yaml")).to_contain_text('turn: "10"')
    expect(visitor.panel("difference").locator(".removed")).to_contain_text('turn: "90"')
    for hours, reason in ((30, "Nobody observed"), (-1, "Nobody observed"), (100, "had not been seen")):
        visitor.open(f"{page}?at={rfc3339(ago(hours))}")
        expect(visitor.panel("yaml")).to_contain_text(reason)
        expect(visitor.panel("yaml").locator(".code")).to_have_count(0)
