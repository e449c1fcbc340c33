"""`backfill`, against a real Prometheus."""

import json
import subprocess
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import nodeledger
from nodeledger.config import Config
from nodeledger.jobs import backfill as job
from nodeledger.kinds import PRIMARY
from nodeledger.warehouse.location import Warehouse
from tests.support.events import event
from tests.support.model import assert_facts_are_current
from tests.support.nodes import START, hour, load, node, put, rows
from tests.support.prometheus import prometheus, prometheus_of, require_prometheus, series, store
from tests.support.views import answers, stamp

pytestmark = pytest.mark.slow

LABELS = {"karpenter_sh_nodepool": "web", "eks_amazonaws_com_capacity_type": "SPOT", "team": '=a"b'}
LABELS |= {"example_com_join_token": "hunter2", "example_com_owner": "x", "cost_center": "7"}
BEFORE = START - timedelta(days=1)
PROD = ("--cluster", "prod", "--selector", 'cluster="prod"', "--from", stamp(0))


def prod(at, **target):
    """Ten hours: a is upgraded and ill, b is replaced under its name, and nothing is scraped at 6 or 7."""
    ill = {"ready": "false", "cordoned": 1, "taints": ["k"]} if at == 3 else {}
    a = series("a", BEFORE, kubelet="v1.33.3" if at >= 2 else "v1.32.1", labels=LABELS, **ill, **target)
    return a + series("b", BEFORE if at < 5 else hour(4.5), **target)


def scrapes():
    for at in range(10):
        lines = series("x", None, cluster="other", node="where-the-exporter-runs")
        if at not in (6, 7):  # An HA pair, one of whose exporters restarts.
            lines += prod(at, cluster="prod", replica="0", instance="old" if at < 2 else "new")
            lines += prod(at, cluster="prod", replica="1")
        if at == 2:
            yield hour(at) - timedelta(minutes=2), prod(1, cluster="prod", replica="0", instance="old")
        yield hour(at) - timedelta(seconds=20), lines


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with prometheus_of(scrapes(), tmp_path_factory.mktemp("prometheus")) as url:
        yield url


def real(warehouse, *hours):
    """Real snapshots, which hold much that the metrics do not."""
    labels = {"karpenter.sh/nodepool": "web", "eks.amazonaws.com/capacityType": "SPOT", "team": '=a"b', "more": "x"}
    conditions = [{"type": "Ready", "status": "True", "reason": "KubeletReady", "lastTransitionTime": stamp(4)}]
    conditions += [{"type": f"{kind}Pressure", "status": "False"} for kind in ("Memory", "Disk", "PID")]
    status = {"images": [{"names": ["app:1"]}], "volumesInUse": ["disk"], "conditions": conditions}
    for at in hours:
        nodes = [
            node(name, created=created, labels=labels, spec={"providerID": f"aws:///eu-west-1a/i-0{name}"}, **status)
            for name, created in (("a", BEFORE), ("b", hour(4.5)))
        ]
        put(warehouse, "prod", at, nodes)
    load(warehouse)


def history(warehouse):
    names = [f"{table.name}_history" for table in PRIMARY.tables]
    return {name: sorted(map(repr, rows(warehouse, f"from {name}"))) for name in (*names, "snapshots")}


def test_what_the_metrics_hold_becomes_history_and_nothing_is_doubled(url, cli, warehouse):
    arguments = ("backfill", url, *PROD, "--to", stamp(9))
    assert "8 snapshots of up to 2 nodes" in cli(*arguments, "--dry-run").stderr
    assert not warehouse.exists()
    result = cli(*arguments)
    assert (result.exit_code, "no scrape at 2 steps" in result.stderr) == (0, True)

    query = (
        "select valid_from, valid_to, kubelet_version, ready, unschedulable from nodes_history where node_name = 'a'"
    )
    assert answers(warehouse, f"{query} order by 1") == [
        (0, 2, "v1.32.1", True, False),
        (2, 3, "v1.33.3", True, False),
        (3, 4, "v1.33.3", False, True),
        (4, None, "v1.33.3", True, False),
    ]
    facts = (
        "pool, capacity_type, instance_id, cpu_allocatable, memory_capacity_bytes, created_at, labels['team'], boot_id"
    )
    assert answers(warehouse, f"select {facts} from nodes where node_name = 'a'") == [
        ("web", "spot", "i-0a", 3.92, 16 << 30, -24, '=a"b', None)
    ]
    assert answers(warehouse, "select key, valid_from, valid_to from taints_history") == [("k", 3, 4)]
    lives = "select created_at, gone_at from node_lifetimes where node_name = 'b' order by 1"
    assert answers(warehouse, lives) == [(-24, 5), (4.5, None)]
    ledger = answers(warehouse, "select taken_at, object_count, source from snapshots order by 1")
    assert ledger == [(at, 2, f"prometheus:{url[7:]};step=3600") for at in (0, 1, 2, 3, 4, 5, 8, 9)]
    assert answers(warehouse, "select started_at, ended_at from coverage where is_gap and not ongoing") == [(5, 8)]
    assert nodeledger.verify(warehouse) == []


@pytest.mark.with_facts
def test_either_order_gives_one_life_and_undo_leaves_the_real_snapshots(url, cli, tmp_path):
    """The first real snapshot falls on a step, and the later ones are much closer together than the steps."""
    times = [9 + n / 12 for n in range(6)]
    real(tmp_path / "alone", *times)
    real(tmp_path / "after", *times)
    assert cli("backfill", url, *PROD, "--warehouse", "after").exit_code == 0
    assert cli("backfill", url, *PROD, "--to", stamp(9), "--warehouse", "before").exit_code == 0
    real(tmp_path / "before", *times)
    assert history("before") == history("after")

    lives = answers("before", "select node_uid, first_seen_at from node_lifetimes where gone_at is null order by 1")
    assert lives == [("uid-a", 0), ("uid-b", 5)]
    assert answers("before", f"from node_events where observed_at > '{stamp(5)}'") == []
    assert answers("before", "select started_at, ended_at from coverage where is_gap and not ongoing") == [(5, 8)]
    assert answers("before", "select count(*) from condition_episodes") == [(1,)]
    seam = ("--from", stamp(8), "--to", stamp(9), "--warehouse", "before", "-o", "json")
    result = cli("diff", *seam, "--images", "--annotations")
    assert (json.loads(result.stdout), "backfilled" in result.stderr) == ([], True)
    for check in (
        ("images", "--at", stamp(1)),
        ("exposure", "--component", "image", "--match", "app", "--affected", "<1"),
    ):
        result = cli("report", *check, "--fail-if-rows", "--warehouse", "before")
        assert "backfilled" in result.stderr
    assert cli("report", "images", "--at", stamp(1), "--fail-if-rows", "--warehouse", "before").exit_code == 3
    assert_facts_are_current("before")
    assert nodeledger.verify("before") == []

    assert cli("backfill", "--undo", "--cluster", "prod", "--warehouse", "before").exit_code == 0
    assert history("before") == history("alone")
    assert_facts_are_current("before")
    assert "no backfilled snapshot" in cli("backfill", "--undo", "--cluster", "prod", "--warehouse", "before").stderr


def test_it_fills_a_gap_between_real_snapshots_and_overrides_none(url, cli, warehouse):
    Path("nodeledger.toml").write_text('stale_after = "2h"')
    put(warehouse, "prod", 0.5, [node("a", created=BEFORE)])
    assert cli("load").exit_code == 0
    real(warehouse, 8.5)
    before = history(warehouse)
    assert cli("backfill", url, *PROD[:-1], stamp(1), "--to", stamp(9)).exit_code == 0
    assert answers(warehouse, "select taken_at from snapshots order by 1") == [(0.5,), (3,), (4,), (5,), (8,), (8.5,)]
    assert rows(warehouse, "select distinct node_uid from nodes_history where node_name = 'a'") == [("uid-a",)]
    assert nodeledger.verify(warehouse) == []
    nodeledger.undo_backfill(warehouse, "prod")
    assert history(warehouse) == before


def test_a_run_that_was_stopped_goes_on_where_it_was(url, warehouse, monkeypatch):
    def interrupt(done, total):
        raise KeyboardInterrupt

    monkeypatch.setattr(job, "_STEPS_AT_ONCE", 2)
    options = {"start": hour(-21), "stop": hour(5), "selector": '{cluster="prod"}'}
    with pytest.raises(KeyboardInterrupt):
        nodeledger.backfill(url, "prod", warehouse, progress=interrupt, **options)
    result = nodeledger.backfill(url, "prod", warehouse, **options)
    assert (result.skipped, result.taken, result.gaps) == (3, 3, 21)
    assert rows(warehouse, "select count(*), count(distinct taken_at) from snapshots") == [(6, 6)]
    nodeledger.undo_backfill(warehouse, "prod")
    assert not any(history(warehouse).values())


def test_a_key_is_hidden_under_the_spelling_that_the_metrics_give_it(url, warehouse):
    options = {"selector": 'cluster="prod"', "start": hour(0)}
    config = Config(duckdb="none", redact_labels=["*.com/joinToken"], ignore_labels=["example.com/owner"])
    nodeledger.backfill(url, "prod", warehouse, stop=hour(0), config=config, **options)
    outcome = nodeledger.scrub(warehouse, "cost-center")
    assert (outcome.is_behind, "cost_center" in outcome.warnings[0]) == (True, True)
    assert not nodeledger.scrub(warehouse, "cost_center").is_behind
    nodeledger.backfill(url, "prod", warehouse, stop=hour(1), **options)
    stored = "select key, value from labels_history where key like 'example%' or key like 'cost%'"
    assert rows(warehouse, stored) == [("example_com_join_token", "<redacted>")]


def test_an_event_with_the_real_uid_explains_a_node_that_only_the_backfill_saw(url, warehouse):
    put(warehouse, "prod", 5, [event("b", "SpotInterrupted", 4.2, uid="uid-first-b")], kind="Event")
    nodeledger.backfill(url, "prod", warehouse, selector='cluster="prod"', start=hour(3), stop=hour(5))
    departures = "select node_name, gone_at, cause, is_from_events from node_departures"
    assert answers(warehouse, departures) == [("b", 5, "interrupted", False)]


def test_with_no_creation_time_a_node_is_matched_by_its_machine(url, cli, warehouse):
    put(warehouse, "other", 2.5, [node("x", created=BEFORE, info={"systemUUID": "xNone"})])
    result = cli("backfill", url, "--cluster", "other", "--selector", 'cluster="other"', "--from", stamp(0))
    assert ("kube_node_created is not exported" in result.stderr, "pool, instance type" in result.stderr) == (
        True,
        True,
    )
    assert answers(warehouse, "select node_uid, first_seen_at from node_lifetimes") == [("uid-x", 0)]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("{url} --from 2026-01-01 --to 2026-01-02", 2, """--selector 'cluster="other"'"""),
        ("{url} --from 2025-01-01 --to 2025-01-02", 1, "has no kube_node_info series"),
        ("{url} --from 2026-01-01 --to 2026-01-02 --selector cluster=", 1, "parse error"),
        ("{url}/elsewhere --from 1d", 1, "HTTP 404"),
        ("{url} --from 2026-01-02 --to 2026-01-01", 2, "There is no step"),
        ("{url} --from 300d --step 1s", 2, "longer --step"),
        ("localhost:9090 --from 1d", 2, "Write it like http://"),
        ("{url} --undo", 2, "only --cluster"),
    ],
)
def test_a_wrong_request_names_its_cause_and_stores_nothing(url, cli, warehouse, arguments, status, message):
    result = cli("backfill", *arguments.format(url=url).split(), "--cluster", "prod")
    assert (result.exit_code, message in result.stderr) == (status, True), result.stderr
    assert Warehouse(warehouse).inbox.waiting() == []


def test_a_real_scrape_behind_tls_and_a_login_matches_the_real_node(cli, corpus, tmp_path, warehouse):
    require_prometheus()
    scrape = (corpus.parent / "samples/minikube-1.35-kube-state-metrics.txt").read_text().splitlines()
    store(tmp_path, [(hour(24 * 200), [line for line in scrape if line.startswith("kube_node_")])])
    new = "req -x509 -newkey rsa:2048 -nodes -subj /CN=p -addext subjectAltName=IP:127.0.0.1 -keyout key -out ca"
    subprocess.run(["openssl", *new.split()], check=True, capture_output=True)
    users = {"me": "$2b$04$r1PZnc3Z.KDVMHh8Lu7ajuGViWPkGHeIJT9iqhhfUr3yr2vcxD71K"}
    web = {"tls_server_config": {"cert_file": "ca", "key_file": "key"}, "basic_auth_users": users}
    Path("web.yml").write_text(json.dumps(web))
    cli("import", corpus / "minikube-1.35-runtimehandlers-list.yaml", "--cluster", "c", "--at", stamp(24 * 200 + 0.5))
    with prometheus(tmp_path, "--web.config.file=web.yml") as host:
        arguments = ("--cluster", "c", "--from", stamp(24 * 200))
        assert "--ca-file" in cli("backfill", f"https://{host}", *arguments).stderr
        assert "refused the login" in cli("backfill", f"https://{host}", *arguments, "--ca-file", "ca").stderr
        result = cli("backfill", f"https://me:hunter2@{host}", *arguments, "--ca-file", "ca")
    assert (result.exit_code, "hunter2" in result.stderr + repr(rows(warehouse, "from snapshots"))) == (0, False)
    same = (
        "node_uid, kubelet_version, kernel_version, cpu_capacity, memory_allocatable_bytes, internal_ip, roles, ready"
    )
    assert rows(warehouse, f"select count(*), count(distinct ({same})) from nodes_history") == [(2, 1)]
    assert rows(warehouse, "select count(valid_to) from resources_history") == [(0,)]
    assert rows(warehouse, "select event from node_events") == [("first_seen",)]


def test_the_token_and_headers_are_sent_and_a_partial_answer_is_refused(cli, warehouse):
    """Prometheus itself checks no token, and gives no partial answer."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append((self.headers["Authorization"], self.headers["X-Scope-OrgID"]))
            self.send_response(200)
            self.end_headers()
            reply = {"status": "success", "data": {"result": []}, "warnings": ["a store is down for s3cret"]}
            self.wfile.write(json.dumps(reply).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request).start()
        login = ("--token", "s3cret", "--header", "X-Scope-OrgID: platform")
        result = cli("backfill", f"http://127.0.0.1:{server.server_port}", "--cluster", "c", "--from", "1d", *login)
    assert seen == [("Bearer s3cret", "platform")]
    assert (result.exit_code, "a store is down for <redacted>" in result.stderr) == (1, True)
