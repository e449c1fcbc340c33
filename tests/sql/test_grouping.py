"""Labels and tags count as they were at the time."""

from datetime import timedelta

import pytest

import nodeledger
from nodeledger.analytics.reports import reports
from nodeledger.config import Cluster, Config
from nodeledger.errors import NodeledgerError, UsageError
from tests.support.nodes import hour, load, node, put, rows
from tests.support.views import condition, gke_pool, gpus, labels, runtime_class

pytestmark = pytest.mark.filterwarnings("ignore::nodeledger.errors.IncompleteAnswerWarning")
KEY, COLUMN = "example.com/team", "label_example_com_team"


def record(w):
    """`mover` goes from team a to team b at hour 12. `brief` has no team, and is there from 6 to 18."""
    for at in (0, 6, 12, 18):
        mover = node(
            "mover",
            labels=labels("web") | {KEY: "a" if at < 12 else "b"},
            conditions=[condition("Ready", "False" if at in (6, 18) else "True", at)],
            images=[{"names": ["app:1"]}],
            spec={"providerID": "aws:///eu-west-1a/i-0123456789abcdef0"},
            **gpus(2, 1 if at == 18 else 2),
        )
        brief = node("brief", labels=labels("batch"), created=hour(6))
        put(w, "c", at, [mover, *([brief] if at in (6, 12) else [])])
    put(w, "c", 18, [runtime_class("kata", selector={"kata": "yes"})], kind="RuntimeClass")
    put(w, "c", 18, [gke_pool("web", "c", nodeCount=3)], kind="ContainerNodePool")


@pytest.mark.parametrize(
    ("name", "options", "columns", "expected"),
    [
        ("attention", {"match": "not_ready"}, "node_name", [("b", "mover")]),
        ("churn", {}, "added, removed", [("unknown", 1, 1)]),
        ("drift", {}, "pool", [("b", "web")]),
        ("events", {"match": "ready_"}, "new_value", [("a", "False"), ("b", "True"), ("b", "False")]),
        ("fleet", {"start": hour(12), "stop": hour(18), "step": "6h"}, "gpus", [("b", 2), ("unknown", 0), ("b", 2)]),
        ("gpus", {}, "physical", [("b", 2)]),
        ("images", {"at": hour(11)}, "nodes", [("a", 1)]),
        ("incidents", {}, "started_at", [("a", hour(6)), ("b", hour(18))]),
        ("inventory", {"at": hour(12)}, "nodes", [("b", 1), ("unknown", 1)]),
        ("lifetimes", {}, "removed", [("unknown", 1)]),
        (
            "node-hours",
            {},
            "hours, gpu_hours, memory_gib_hours",
            [("a", 12, 24, None), ("b", 6, 12, None), ("unknown", 9, 0, 144)],
        ),
        (
            "noise",
            {},
            "key, versions",
            [("a", "Ready", 1), ("b", "Ready", 2), ("b", KEY, 1), ("b", "nvidia.com/gpu", 1)],
        ),
        ("pools", {}, "pool, nodes, declared_nodes", [("b", "web", 1, 3)]),
        ("runtime-classes", {}, "runtime_class", [("b", "kata")]),
        (
            "software",
            {"component": "kubelet", "at": hour(6)},
            "pool, nodes",
            [("a", "web", 1), ("unknown", "batch", 1)],
        ),
        ("upgrades", {}, "nodes", [("b", 1)]),
    ],
)
def test_a_report_groups_and_filters_by_a_label(recorded, name, options, columns, expected):
    def run(**more):
        return nodeledger.report(name, recorded, **options, **more)

    assert run(by=f"label:{KEY}").select(f"{COLUMN}, {columns}").fetchall() == expected
    value = expected[0][0]
    assert run(label={KEY: value}).select(columns).fetchall() == [row[1:] for row in expected if row[0] == value]


def test_every_report_over_nodes_takes_labels():
    others = {name for name, report in reports().items() if "--label" not in report.flags}
    assert others == {"bill", "clusters", "commitments", "gaps"}


def test_more_columns_to_group_by(recorded):
    hours = nodeledger.report("node-hours", recorded, by="instance_id").select("instance_id, hours")
    assert hours.fetchall() == [("i-0123456789abcdef0", 18), ("unknown", 9)]
    assert nodeledger.report("incidents", recorded, by="pool").select("pool, nodes").fetchall() == [("web", 1)] * 2


def test_a_wrong_choice_lists_them_all(recorded):
    with pytest.raises(UsageError) as refused:
        nodeledger.report("inventory", recorded, by="zon")
    assert all(f'"{name}"' in str(refused.value) for name in [*reports()["inventory"].columns, "label:KEY"])
    with pytest.raises(NodeledgerError, match='Known: "a", "b"'):
        nodeledger.report("attention", recorded, label=f"{KEY}=shop")


def test_moving_a_cluster_to_another_team_leaves_its_past(warehouse, monkeypatch):
    def tag(at, **tags):
        monkeypatch.setattr("nodeledger.load.tags.now", lambda: hour(at))
        load(warehouse, Config(duckdb="none", clusters={"c": Cluster(tags=tags)}))

    def report(name, columns, **options):
        return nodeledger.report(name, warehouse, **options).select(columns).fetchall()

    for at in (0, 10, 20):
        put(warehouse, "c", at, [node("a")])
    tag(1, team="old")
    tag(4, team="new", env="prod")
    tag(15, env="prod")
    tag(17, team="new", env="prod")
    assert rows(warehouse, "from cluster_tags order by all") == [("c", "env", "prod"), ("c", "team", "new")]
    assert report("node-hours", "tag_team, tag_env, hours", by="team,env") == [
        ("new", "prod", 14),
        ("old", "prod", 4),
        ("unknown", "prod", 2),
    ]
    assert report("node-hours", "hours", tag="team=old") == [(4,)]
    assert report("fleet", "ts", tag="team=old", start=hour(0), stop=hour(9), step=timedelta(hours=2)) == [
        (hour(0),),
        (hour(2),),
    ]
    assert report("inventory", "tag_team", by="team", at=hour(3)) == [("old",)]
    assert report("inventory", "tag_team", by="team") == [("new",)]
    with pytest.raises(NodeledgerError, match="No chosen cluster had team=old"):
        report("events", "event", tag="team=old", start=hour(5))

    monkeypatch.setattr("nodeledger.load.tags.now", lambda: hour(19))
    nodeledger.rename(warehouse, "c", "d", Config(duckdb="none", clusters={"d": Cluster(tags={"team": "third"})}))
    assert report("node-hours", "cluster, tag_team, hours", by="cluster,team")[:3] == [
        ("d", "new", 13),
        ("d", "old", 4),
        ("d", "third", 1),
    ]
