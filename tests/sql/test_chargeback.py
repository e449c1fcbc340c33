"""Cost by team. Every node has 4 cores and 16 GiB, and costs 24 a day."""

import json
import shutil
from pathlib import Path

import duckdb
import pytest

import nodeledger
from nodeledger.config import Config, CostWeights
from nodeledger.errors import IncompleteAnswerWarning
from nodeledger.maintain.scrub import scrub
from tests.support.nodes import load, node, put, rows
from tests.support.pods import namespace, pod, put_pods
from tests.support.views import gpus, labels, stamp

ROOM = {"cpu": "4", "memory": "16Gi"}
DAY = {"start": stamp(0), "to": stamp(24)}
SETTINGS = {"stale_after": "1d"}


def machine(name, pool="web", **fields):
    return node(name, labels=labels(pool=pool, machine="m"), **{"allocatable": ROOM} | fields)


def asking(quarters, name, team=None, on="a", **more):
    own = {"team": team} if team else {}
    return pod(name, on, labels=own, **{"cpu": str(quarters), "memory": f"{4 * quarters}Gi"} | more)


def record(w):
    (w.parent / "prices.csv").write_text("instance_type,price\nm,1")
    SETTINGS["prices"] = str(w.parent / "prices.csv")
    for at in (0, 6, 12, 24, 48):
        for cluster in ("plain", "moving", "blind", "lopsided"):
            put(w, cluster, at, [machine("a")])
        put_pods(w, "plain", at, [asking(2, "r", "red"), asking(1, "b", "blue")])
        put_pods(w, "lopsided", at, [asking(4, "r", "red", memory="0")])
        put_pods(w, "moving", at, [asking(2, "p", "red" if at < 6 else "blue"), asking(1, "q", namespace="bare")])
        spaces = [namespace("shop", owner="ann" if at < 12 else "bob"), namespace("bare")]
        put(w, "moving", at, spaces, kind="Namespace")

        put(w, "shared", at, [machine("a"), machine("b"), machine("s", "system"), machine("e", "empty")])
        system = [asking(1, f"logs-{on}", "ops", on, namespace="kube-system") for on in "as"]
        put_pods(w, "shared", at, [asking(2, "r", "red"), asking(1, "b", "blue", "b"), *system])

        put(w, "gpu", at, [machine("a", **gpus(4)), machine("b", ready="False" if at == 12 else "True")])
        held = [asking(1, "r", "red", gpu="2"), asking(1, "n", gpu="1")]
        put_pods(w, "gpu", at, [*held, asking(1, "r2", "red", "b"), asking(1, "b", "blue", "b")])


@pytest.fixture
def cost(figures):
    def by_label(cluster, by="pod-label:team", **options):
        return dict(
            figures("cost", f"{by.replace('-', '_').replace(':', '_')} cost", cluster=cluster, by=by, **DAY | options)
        )

    return by_label


def test_a_day_worked_by_hand(cost):
    assert cost("plain") == {"red": 12, "blue": 6, "(idle)": 6}
    assert cost("plain", share_idle=True) == {"red": 16, "blue": 8}


def test_labels_count_as_they_were_at_the_time(cost):
    assert cost("moving") == {"red": 3, "blue": 9, "unknown": 6, "(idle)": 6}
    assert cost("moving", "namespace-label:owner") == {"ann": 6, "bob": 6, "unknown": 6, "(idle)": 6}
    assert cost("moving", namespace_label="owner=ann") == {"red": 3, "blue": 3}


def test_time_without_pods_is_shared_with_nobody(cost):
    assert cost("blind", share_idle=True) == {"(unknown)": 24}


def test_namespaces_that_were_not_collected_are_said_to_be(recorded):
    with pytest.warns(IncompleteAnswerWarning, match="Namespace.*plain"):
        nodeledger.report("cost", recorded, by="namespace-label:owner", cluster="plain", **DAY)


def test_cost_is_shared_within_a_pool_and_stays_where_nobody_can_take_it(cost):
    assert cost("shared", share_idle=True) == {"red": 24, "blue": 12, "ops": 12 + 24, "(idle)": 24}
    assert cost("shared", share_namespace="kube-system") == {"red": 16, "blue": 8, "ops": 6, "(idle)": 66}
    assert cost("shared", share_namespace="kube-system", share_idle=True) == {
        "red": 32,
        "blue": 16,
        "ops": 24,
        "(idle)": 24,
    }


def test_a_filter_shows_a_teams_share_and_does_not_give_it_the_others(cost):
    assert cost("plain", "namespace", pod_label="team=blue", share_idle=True) == {"shop": 8}


@pytest.mark.parametrize("by", ["cluster", "pod-label:team,day", "namespace-label:owner,workload,node_name"])
@pytest.mark.parametrize("sharing", [{}, {"share_idle": True, "share_namespace": ["kube-system", "bare"]}])
def test_the_total_is_the_same_to_the_cent(figures, by, sharing):
    found = figures("cost", "cost", by=by, start="2026-01-01T01:07:00Z", to="2026-01-02T08:00:00Z", **sharing)
    assert sum(round(cost * 100) for (cost,) in found) == 30883


def test_new_weights_change_the_past_too(cost, recorded, warehouse):
    assert cost("lopsided") == {"red": 12, "(idle)": 12}
    shutil.copytree(recorded, warehouse, dirs_exist_ok=True)
    load(warehouse, Config(duckdb="none", cost_weights=CostWeights(cpu=3), **SETTINGS))
    assert cost("lopsided", warehouse=warehouse) == {"red": 18, "(idle)": 6}


def test_a_reader_outside_does_the_same_from_the_stored_fact(recorded, cost):
    query = """with day as (from read_parquet($files) where cluster = 'plain' and day = '2026-01-01')
        select pod_labels['team'], sum(cost) * (select sum(cost) / sum(cost) filter (namespace <> '(idle)') from day)
        from day where namespace <> '(idle)' group by 1"""
    files = f"{recorded}/parquet/workload_costs_daily/**/*.parquet"
    assert dict(duckdb.connect().execute(query, {"files": files}).fetchall()) == cost("plain", share_idle=True)


def test_the_manuals_query_shares_the_idle_cost(recorded, figures):
    page = (Path(__file__).parents[2] / "docs" / "cost.md").read_text(encoding="utf-8")
    found = {team: cost for team, _, cost in rows(recorded, page.split("```sql")[1].split("```")[0])}
    ours = dict(figures("cost", "pod_label_team cost", by="pod-label:team", share_idle=True))
    assert [found[team] for team in ("red", "blue")] == pytest.approx([ours["red"], ours["blue"]], abs=0.011)


def test_the_other_reports_take_the_labels(figures):
    team = {"by": "pod-label:team", **DAY}
    assert figures("utilisation", "pod_label_team cpu_percent", cluster="plain", **team) == [("blue", 25), ("red", 50)]
    assert figures("utilisation", "cpu_percent", cluster="moving", namespace_label="owner=bob", **DAY) == [(25,)]
    assert figures("gpu-hours", "pod_label_team total allocated total_cost", cluster="gpu", **team) == [
        ("(idle)", 24, 0, 6),
        ("red", 48, 48, 12),
        ("unknown", 24, 24, 6),
    ]
    assert figures("gpu-hours", "total", cluster="gpu", pod_label="team=red", **DAY) == [(48,)]
    assert figures("impact", "pod_label_team workload", **team) == [("blue", "b"), ("red", "r2")]
    assert figures("impact", "workload", pod_label="team=blue", **DAY) == [("b",)]


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("cost --pod-label team=rde", 1, 'Did you mean "team=red"'),
        ("cost --by pod-label:teem", 0, 'No pod has had the label "teem"'),
        ("cost --by namespace --share-namespace kube-sytem", 0, 'Did you mean "kube-system"'),
        ("cost --namespace-label owner", 2, "KEY=VALUE"),
        ("node-hours --by pod-label:team", 2, "no tag or column"),
    ],
)
def test_messages(cli, recorded, command, status, message):
    result = cli("report", *command.split(), "--warehouse", recorded)
    assert (result.exit_code, message in result.stderr) == (status, True), result.stderr


def test_scrub_takes_a_label_out_of_the_stored_facts(recorded, warehouse):
    shutil.copytree(recorded, warehouse, dirs_exist_ok=True)
    for key in ("team", "owner"):
        scrub(warehouse, key, Config(duckdb="none", **SETTINGS))
    for fact in ("workload_costs_daily", "workload_requests_daily"):
        files = f"{warehouse}/parquet/{fact}/**/*.parquet"
        query = "select count(pod_labels), count(namespace_labels) from read_parquet(?)"
        assert duckdb.connect().execute(query, [files]).fetchall() == [(0, 0)]


def test_an_import_keeps_labels_less_the_ignored_and_the_lists_and_scrub_cover_both_kinds(warehouse, tmp_path):
    own = {"team": "red", "email": "a-secret", "noise": "1", "later": "b-secret"}
    items = [machine("a"), pod("p", labels=own | {"statefulset.kubernetes.io/pod-name": "p"}), namespace("shop", **own)]
    (tmp_path / "c.json").write_text(json.dumps({"kind": "List", "items": items}))
    config = Config(extra_kinds=["Pod"], ignore_labels=["noise"], redact_labels=["email"])
    nodeledger.import_files([tmp_path / "c.json"], "c", warehouse, config=config)
    scrub(warehouse, "later", config)
    for table in ("pods", "namespaces"):
        [(kept,)] = rows(warehouse, f"select labels from {table}_history")
        assert (kept["team"], "noise" in kept, "secret" in str(kept)) == ("red", False, False)
        assert "statefulset.kubernetes.io/pod-name" not in kept
