"""Utilisation, impact and cost, over two days of a cluster with pods and one without."""

import json

import pytest

from nodeledger.analytics.answers import run_report
from nodeledger.analytics.connection import Reader
from nodeledger.config import Config
from tests.support.nodes import hour, load, node, put
from tests.support.pods import pod, put_pods
from tests.support.views import VIRTUAL, fail, labels, stamp

pytestmark = pytest.mark.slow

ROOM = {"cpu": "4", "memory": "8Gi"}
DAYS = {"from": stamp(0), "to": stamp(48)}


def machine(name, pool, **fields):
    return node(name, labels=labels(pool=pool, machine=pool), **{"allocatable": ROOM} | fields)


def web(name, on):
    return pod(name, on, owner="ReplicaSet/web-1", labels={"pod-template-hash": "1"}, cpu="2", memory="2Gi")


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pods")
    w, gpu = folder / "w", machine("g", "gpu", allocatable=ROOM | {"nvidia.com/gpu": "2"})
    train = pod("train", "g", namespace="ml", owner="Job/train", cpu="2", memory="4Gi", gpu="1")
    for at in (0, 12, 24, 36, 48):
        put(w, "c", at, [machine("a", "web"), machine("b", "web"), gpu, node("v", labels=VIRTUAL)])
        put_pods(w, "c", at, [web("web-a", "a"), train, pod("v", "v", cpu="9"), *[web("web-b", "b")] * (at >= 24)])
        put(w, "blind", at, [machine("a", "web", ready="False" if at == 12 else "True")])
        put(w, "lapsed", at, [machine("a", "unpriced")])
    put_pods(w, "lapsed", 0, [web("web-a", "a")])
    put(w, "once", 48, [machine("a", "web")])
    put_pods(w, "once", 48, [web("web-a", "a")])
    for at in (-20, -19, -18, -17, -10, -9):
        put(w, "down", at, [machine("a", "web")])
        put_pods(w, "down", at, [])
    fail(w, "down", -16)
    put(w, "saved", 49, [machine("a", "web")])
    put_pods(w, "saved", 49.05, [web("web-a", "a")])

    logs, cordoned = pod("logs", "x", owner="DaemonSet/logs"), {"unschedulable": True}
    for at, x, y, pods in (
        (0, {}, {}, [web("1", "x"), web("2", "y"), logs]),
        (1, {}, {"ready": "False"}, [web("1", "x"), logs]),
        (2, {"spec": cordoned}, {}, [web("3", "y"), logs]),
        (3, {"uid": "another", "created": hour(2.5)}, {}, [web("3", "y"), pod("newcomer", "x")]),
    ):
        put(w, "hurt", at, [machine("x", "web", **x), machine("y", "web", **y)])
        put_pods(w, "hurt", at, pods)
    (folder / "p.csv").write_text("instance_type,price,currency\nweb,1,USD\ngpu,10,USD\n")
    load(w, Config(duckdb="none", prices=str(folder / "p.csv")))
    return w


@pytest.fixture(scope="module")
def report(recorded):
    with Reader(recorded) as reader:

        def run(name, columns, **options):
            answer = run_report(reader, name, options if "at" in options else DAYS | options)
            run.warnings = " ".join(answer.warnings)
            return [tuple(row[column] for column in columns.split()) for row in answer.records()]

        yield run


def test_utilisation_is_the_average_of_requests_over_allocatable(report):
    columns = "pool cpu_requested cpu_allocatable cpu_percent memory_requested_gib memory_percent gpu_percent"
    assert report("utilisation", columns, cluster="c") == [
        ("gpu", 2, 4, 50, 4, 50, 50),
        ("web", 3, 8, 37.5, 3, 18.8, None),
    ]


def test_a_namespace_is_measured_against_the_nodes_of_its_other_groups(report):
    columns = "namespace cpu_requested cpu_allocatable"
    assert report("utilisation", columns, cluster="c", by="namespace") == [("ml", 2, 12), ("shop", 3, 12)]
    assert report("utilisation", columns, cluster="c", by=["pool", "namespace"]) == [("ml", 2, 4), ("shop", 3, 8)]


def test_utilisation_over_time_at_one_time_and_by_label(report):
    assert report("utilisation", "cpu_requested", cluster="c", by="day") == [(4,), (6,)]
    assert report("utilisation", "cpu_requested", cluster="c", by="cluster", at="now") == [(6,)]
    assert report("utilisation", "cpu_requested", cluster="c", label="karpenter.sh/nodepool=web") == [(3,)]
    assert report("utilisation", "cpu_percent", cluster="once") == [(50,)]


def test_where_pods_were_not_collected_it_says_so_and_shows_no_zero(report):
    assert report("utilisation", "cpu_requested cpu_percent", cluster="blind") == [(None, None)]
    assert "Pod not collected" in report.warnings
    assert report("utilisation", "cpu_percent", cluster="lapsed", by="day") == [(50,), (None,)]
    assert report("utilisation", "namespace cpu_percent", cluster=["once", "blind"], by="namespace") == [
        ("(unknown)", None),
        ("shop", 50),
    ]


def test_an_outage_is_not_also_called_a_time_without_pods(report):
    assert report("utilisation", "cpu_percent", cluster="down", **{"from": stamp(-20), "to": stamp(-9)}) == [(0,)]
    assert "(a gap)" in report.warnings
    assert "not collected" not in report.warnings


def test_cost_groups_as_node_hours_does_and_an_unpriced_node_is_not_free(report):
    assert report("cost", "pool cost currency source unpriced_hours", cluster=["c", "lapsed"], by="pool") == [
        ("gpu", 480, "USD", "estimated", 0),
        ("unknown", None, None, "unknown", 48),
        ("unpriced", None, None, "unknown", 48),
        ("web", 96, "USD", "estimated", 0),
    ]


def test_cost_is_split_by_requests_with_idle_and_unknown_as_their_own_rows(report):
    assert report("cost", "workload cost", cluster=["c", "blind"], by="workload") == [
        ("(idle)", 240 + 96 - 27),
        ("(unknown)", 48),
        ("(unknown)", None),
        ("train", 240),
        ("web", 27),
    ]
    assert report("cost", "namespace unpriced_hours", cluster="lapsed", by="namespace") == [
        ("(idle)", 7.5),
        ("(unknown)", 36),
        ("shop", 4.5),
    ]


def test_the_parts_add_up_to_the_cent_however_they_are_grouped(report):
    odd = {"from": "2026-01-01T00:07:13Z", "to": "2026-01-02T11:01:07Z"}
    groupings = ("cluster", "pool", ["day", "namespace", "workload"])
    totals = [round(sum(cost or 0 for (cost,) in report("cost", "cost", by=by, **odd)), 6) for by in groupings]
    assert totals[0] > 400
    assert totals == [totals[0]] * 3


def test_impact_names_what_was_there_before_a_failure_or_a_drain_and_not_what_came_after(report):
    assert report("impact", "observed_at event workload pods pods_before node_names", cluster="hurt") == [
        (hour(1), "incident", "web", 1, 2, ["y"]),
        (hour(3), "departure", "web", 1, 1, ["x"]),
        (hour(3), "departure", "logs", 1, 1, ["x"]),
    ]
    assert report("impact", "workload", match="LOGS") == [("logs",)]


def test_impact_with_no_pods_collected_is_unknown_and_not_nobody(report):
    assert report("impact", "event cause workload pods nodes", cluster="blind") == [
        ("incident", "Ready", None, None, 1)
    ]
    assert "Pod not collected" in report.warnings


def test_pods_that_were_saved_just_after_their_nodes_give_an_answer(cli, recorded):
    where = ("--cluster", "saved", "--warehouse", recorded, "-o", "json")
    result = cli("report", "utilisation", *where)
    assert [row["cpu_percent"] for row in json.loads(result.stdout)] == [50]
    assert "not collected" not in result.stderr
    assert len(json.loads(cli("node", "a", *where).stdout)[0]["pods"]) == 1


def test_a_nodes_story_lists_its_own_pods_and_says_when_they_are_unknown(cli, recorded):
    def node_command(*arguments):
        return cli("node", *arguments, "--warehouse", recorded)

    def pods(*arguments):
        told = json.loads(node_command(*arguments, "-o", "json").stdout)
        return [story["pods"] and [one["name"] for one in story["pods"]] for story in told]

    assert pods("x") == [["newcomer"], ["logs", "1"]]
    assert pods("x", "--at", stamp(2)) == [["logs"]]
    assert pods("a", "--cluster", "blind") == pods("a", "--cluster", "lapsed", "--at", stamp(24)) == [None]
    lapsed = node_command("a", "--cluster", "lapsed")
    assert "web-a" in lapsed.stdout
    assert f"not collected after {stamp(12)}" in lapsed.stderr
