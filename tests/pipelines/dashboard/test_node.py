"""A node's page tells what `nodeledger node` and `report impact` do."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import get_csv, served
from tests.support.events import event
from tests.support.nodes import hour, load, node, put
from tests.support.pods import pod, put_pods


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """In prod one node fails and one is drained, and a name is used again between two snapshots."""
    warehouse = tmp_path_factory.mktemp("story") / "warehouse"
    for at in range(7):
        nodes = [node("stays"), *[node("reused")] * (at < 2), node("fails", ready=str(at not in (3, 4)))]
        nodes += [node("drained", spec={"unschedulable": at >= 3})] * (at < 5)
        put(warehouse, "prod", at, nodes)
        pods = [pod(f"logs-{on}", on, owner="DaemonSet/logs") for on in ("fails", *["drained"] * (at < 5))]
        pods += [pod(f"web-{on}", on) for on in ("fails", "drained") if 1 <= at < 3]
        put_pods(
            warehouse, "prod", at, [*pods, *[pod("early", "fails")] * (at == 0), *[pod("late", "fails")] * (at > 4)]
        )
        events = [event("reused", "ScaleDown", 1.5, "node removed by cluster autoscaler", uid="uid-reused")] * (at == 2)
        for name in ("reused", "brief") if at == 5 else ():
            events += [
                event(name, reason, when, uid=f"unseen-{name}", source="karpenter")
                for reason, when in (("RegisteredNode", 4.2), ("SpotInterrupted", 4.5), ("RemovingNode", 4.6))
            ]
        put(warehouse, "prod", at, events, kind="Event")
        put(warehouse, "bare", at, [node("stays"), *[node("went")] * (at < 3)])
    load(warehouse)
    return warehouse


@pytest.fixture(scope="module")
def url(story):
    with served(story) as address:
        yield address


def fact(visitor, label):
    return visitor.page.locator(".facts div", has=visitor.page.get_by_text(label, exact=True)).locator("dd")


def test_a_node_that_only_events_show_has_its_page_and_its_own_cause(visitor, url, story, run):
    told = json.loads(run("node", "reused", "-o", "json", "--warehouse", story).stdout)
    assert [(each["node_uid"], each["cause"]) for each in told] == [
        ("unseen-reused", "interrupted"),
        ("uid-reused", "scaled_down"),
    ]
    visitor.open(f"{url}/reports/events")
    visitor.follow(visitor.panel("events").locator("tr", has_text="SpotInterrupted").get_by_text("reused", exact=True))
    expect(fact(visitor, "Why it went")).to_have_text("interrupted")
    for at, cause in (("01:00", "scaled down"), ("04:30", "interrupted")):
        visitor.open(f"{url}/clusters/prod/nodes/reused?at=2026-01-01T{at}:00Z")
        expect(fact(visitor, "Why it went")).to_have_text(cause)
    visitor.type("Find any node", " brief:9100 ")
    assert visitor.table("nodes")[0][-1] == "interrupted"
    visitor.follow(visitor.link("nodes", "brief"))
    expect(visitor.panel("node_events")).to_contain_text("SpotInterrupted")
    visitor.open(f"{url}/timeline?find=brief")
    expect(visitor.page.locator("h1")).to_have_text("brief")
    visitor.open(f"{url}/nodes?find=brief")
    assert visitor.table("on_record")[0][0] == "brief known only from Events"


def test_the_pods_that_were_hit_are_those_of_the_report(visitor, url):
    impact = get_csv(f"{url}/reports/impact.csv?cluster=prod")
    visitor.open(f"{url}/?cluster=prod")
    visitor.follow(visitor.link("outages", "fails"))
    assert [row["name"] for row in visitor.csv("hit")] == ["web-fails", "logs-fails"]
    visitor.open(f"{url}/timeline?cluster=prod")
    visitor.follow(visitor.panel("events").locator("tr", has_text="removed").get_by_text("drained").first)
    assert [row["name"] for row in visitor.csv("hit")] == ["web-drained", "logs-drained"]
    assert {row["workload"] for row in visitor.csv("hit")} == {
        row["workload"] for row in impact if "drained" in row["node_names"]
    }
    page = f"{url}/clusters/prod/nodes/uid-fails?csv=pods"
    assert [[row["name"] for row in get_csv(page + more)] for more in ("", "&pods=all")] == [
        ["late", "logs-fails"],
        ["late", "logs-fails", "web-fails", "early"],
    ]


def test_a_node_that_has_gone_is_grey_after_its_last_observation(visitor, url):
    visitor.open(f"{url}/clusters/bare/nodes/went")
    stretches = sorted((bar["from"], bar["to"], bar["tip"][1][1]) for bar in visitor.drawn("lanes")["bars"])
    times = [hour(at).timestamp() * 1000 for at in (0, 2, 3)]
    assert stretches == [(times[0], times[1], "Ready"), (times[1], times[2], "not observed")]
    unknown = "unknown; Events were not collected then"
    expect(fact(visitor, "Why it went")).to_have_text(unknown)
    visitor.open(f"{url}/timeline?cluster=bare")
    assert visitor.table("events")[0][3:] == ["removed", f"cause {unknown}"]
    assert [row["cause"] for row in get_csv(f"{url}/reports/events.csv?match=reused") if row["cause"]] == [
        "scaled_down"
    ]
