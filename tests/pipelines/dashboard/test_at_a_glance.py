"""What a page says first is what the commands say: the worst cluster, each cluster's own time, and the window."""

import json
import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect

import nodeledger
from nodeledger.config import Cluster, Config
from nodeledger.times import now, utc_midnight
from tests.support.browser import get, get_csv, served
from tests.support.nodes import load, node, put
from tests.support.views import ago

MIDNIGHT = utc_midnight(now()) - timedelta(days=20)


def test_the_worst_cluster_is_the_first_in_every_panel(visitor, warehouse, run):
    for hours in (2, 1):
        for number in range(26):
            down = int(number < 11 and hours == 1)
            nodes = [node(f"n{each}", ready=str(each >= down)) for each in range(21 + number)]
            put(warehouse, f"c{number:02}", ago(hours), nodes)
        put(warehouse, "zz", ago(hours), [node(f"n{each}", ready=str(hours == 2)) for each in range(20)])
    load(warehouse)
    nodeledger.check(warehouse, "not_ready")
    for name in ("clusters", "attention"):
        assert json.loads(run("report", name, "-o", "json").stdout)[0]["cluster"] == "zz"
    with served(warehouse) as url:
        visitor.open(url)
        assert visitor.table("clusters")[0][:4] == ["zz", "all not Ready", "20", "20"]
        assert visitor.table("clusters")[1][:2] == ["c00", "some not Ready"]
        assert [visitor.table(name)[0][1] for name in ("checks", "findings", "outages")] == ["zz"] * 3
        assert visitor.legend("trend")[0] == "zz"
        visitor.open(f"{url}/?until=30m&panel=clusters")
        assert visitor.table("clusters")[0][0] == "zz"


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    warehouse = tmp_path_factory.mktemp("glance") / "warehouse"
    for days in (8, 7, 6, 5):
        put(warehouse, "stopped", ago(24 * days), [node("a")])
    for days in (62, 61, 60):
        put(warehouse, "old", ago(24 * days), [node("a")])
    for size, minutes in enumerate((-110, -50, 30), 1):
        nodes = [node(f"n{each}", created=MIDNIGHT) for each in range(size)]
        put(warehouse, "night", MIDNIGHT + timedelta(minutes=minutes), nodes)
    for hours in range(241, 0, -24):
        put(warehouse, "live", ago(hours), [node("a"), node("b")])
        put(warehouse, "test", ago(hours), [node("a"), node("blank", capacity={})])
    for hours in (3, 2, 1):
        put(warehouse, "young", ago(hours), [node(name) for name in "abc"])
    tags = {"live": ("prod", "web"), "test": ("test", "web"), "stopped": ("prod", "data"), "young": ("prod", "ml")}
    load(warehouse, Config(clusters={name: Cluster(tags={"env": e, "team": t}) for name, (e, t) in tags.items()}))
    return warehouse


@pytest.fixture(scope="module")
def url(fleet):
    with served(fleet) as address:
        yield address


def test_a_collector_that_stopped_leaves_an_open_gap(visitor, url):
    visitor.open(f"{url}/collection?cluster=stopped")
    [[_, state, _, end, length]] = visitor.table("gaps")
    assert (state, end, length.startswith("5 days")) == ("silent", "still open", True)
    silence = visitor.drawn("coverage")["bars"][-1]
    assert (silence["to"] - silence["from"]) / 86_400_000 == pytest.approx(5, abs=0.1)


def test_each_cluster_has_its_own_time(visitor, url, fleet):
    nodeledger.check(fleet, "not_ready", cluster="live")
    visitor.open(f"{url}/?cluster=old&cluster=stopped&cluster=live")
    for name, days in (("old", 60), ("stopped", 5)):
        [last] = (row["last_ok_at"] for row in visitor.csv("clusters") if row["cluster"] == name)
        assert last[:10] == f"{ago(24 * days):%F}"
        expect(visitor.page.get_by_role("status")).to_contain_text(f"Stale: {name}. Not observed since {last[:10]}")
    expect(visitor.page.locator(".freshness")).to_contain_text(re.compile(r"between 1h\w* ago and 60d"))
    expect(visitor.panel("checks")).to_contain_text("No run on record: old, stopped. Last checked just now: live.")


def test_the_window_ends_with_the_chosen_clusters_and_shows_their_last_state(visitor, url):
    visitor.open(f"{url}/capacity?cluster=night")
    bars = visitor.panel("churn").locator(".mark-rect.role-mark path").all()
    assert [bar.bounding_box()["width"] > 50 for bar in bars] == [True, True]
    last = visitor.drawn("capacity_trend")["areas"][-2:]
    assert ([point["high"] for point in last], last[0]["from"] < last[1]["from"]) == ([3, 3], True)


def test_a_total_names_what_it_leaves_out_and_its_change_is_true_of_it(visitor, url):
    def note(query, label):
        visitor.open(f"{url}/?panel=totals&{query}")
        return visitor.tile(label).locator("+ small").inner_text()

    assert note("cluster=live", "Nodes") == "no change in 7d"
    assert note("cluster=live&cluster=young", "Nodes") == "3 of them not compared"
    assert note("cluster=live&cluster=old", "Nodes") == "1 of them not compared"
    assert note("cluster=test", "CPU cores") == "unknown on 1 node"


def test_a_team_leads_to_the_same_number(visitor, url):
    for team in ("web", "data"):
        visitor.open(f"{url}/capacity?tag=env%3Dprod&window=7d&panel=node_hours")
        hours = visitor.panel("node_hours").locator("li", has_text=team).locator("span").nth(1).inner_text()
        visitor.follow(visitor.link("node_hours", team))
        expect(visitor.tile("Node-hours")).to_have_text(hours)


def test_after_back_the_controls_match_the_address(visitor, url):
    visitor.open(f"{url}/nodes")
    visitor.choose("Clusters", "live")
    visitor.page.go_back()
    visitor.type("Until", " 1d ")
    assert "cluster" not in visitor.page.url
    expect(visitor.page.get_by_label("Until")).to_have_value("1d")


@pytest.mark.parametrize(
    ("path", "named"),
    [
        ("/fleet?clusters=staging", "clusters"),
        ("/clusters/live?find=a", "find"),
        ("/clusters/live/nodes/uid-a?time=1d", "time"),
        ("/nodes?state=ready&state=cordoned", "state"),
        ("/cost?month=March", "March"),
        ("/security?severity=dire", "dire"),
        ("/?kiosk=on", "kiosk"),
    ],
)
def test_a_parameter_that_would_be_passed_over_is_refused(url, path, named):
    response = get(url + path)
    assert response.status == 400
    assert named in re.search(r'class="failure.*?<p>(.*?)</p>', response.data.decode(), re.DOTALL)[1]


def test_an_error_keeps_the_form_and_what_was_typed(visitor, url):
    visitor.open(f"{url}/nodes?cluster=live&find=a")
    visitor.type("Until", "soon")
    expect(visitor.page.locator(".failure")).to_contain_text("soon")
    expect(visitor.page.get_by_label("Search")).to_have_value("a")
    visitor.type("Until", "1d")
    assert [row["cluster"] for row in visitor.csv("nodes")] == ["live"]
    assert visitor.page.goto(f"{url}/reports/fleet?cluster=liev").status == 404
    visitor.type("cluster", " live ")
    assert {row["nodes"] for row in visitor.csv("fleet")} == {"2"}


def test_a_wall_screen_has_no_controls_and_is_loud_about_stale_data(visitor, url):
    visitor.open(f"{url}/?kiosk=1")
    assert visitor.page.locator("input, button, header.bar").count() == 0
    expect(visitor.page.locator(".alarm")).to_contain_text(re.compile("Stale data: night, old, stopped.* 60d"))
    visitor.follow(visitor.link("clusters", "live"))
    assert visitor.page.locator("input, .alarm").count() == 0


def test_a_chart_can_be_read_as_a_table(visitor, url):
    visitor.open(f"{url}/?cluster=night")
    assert visitor.page.locator("[title]").count() == 0
    visitor.follow(visitor.link("trend", "Table"))
    assert visitor.table("trend")[0][2] == get_csv(f"{url}/?cluster=night&csv=trend")[0]["nodes"] == "1"


def test_the_new_pages_say_unknown_where_nothing_was_imported(visitor, url):
    visitor.open(f"{url}/security")
    expect(visitor.panel("open")).to_contain_text("Unknown: no advisories were imported")
    visitor.open(f"{url}/cost")
    assert [visitor.tile(label).inner_text() for label in ("Total", "Change", "Idle share")] == ["unknown"] * 3
