"""A snapshot that is dated in the future is never the latest state, whether it waits or was loaded early."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from nodeledger import times
from nodeledger.analytics.connection import Reader
from nodeledger.analytics.reports import reports
from nodeledger.times import now
from nodeledger.warehouse import catalog
from nodeledger.warehouse.location import Warehouse
from tests.support.faulty import page
from tests.support.nodes import load, load_early, node, put, rows

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["next month", "the last day"])
def slipped(tmp_path_factory, request):
    future = now() + timedelta(days=30) if request.param == "next month" else datetime(9999, 12, 31, 12, tzinfo=UTC)
    folder = tmp_path_factory.mktemp("future") / "warehouse"
    for cluster, age in (("stale", 72), ("fresh", 0)):
        for hours, names in ((2, "a"), (1, "ab"), (0, "ab")):
            put(
                folder,
                cluster,
                now() - timedelta(hours=age + hours),
                [node(name, ready=str(name != "b")) for name in names],
            )
    for cluster in ("stale", "fresh", "only"):
        put(folder, cluster, future, [node("a"), node("c")])
    put(folder, "fresh", future, [{"metadata": {"name": "kata"}, "handler": "kata"}], kind="RuntimeClass")
    put(folder, "fresh", future + timedelta(hours=1), status="failed", error_class="timeout")
    assert not load_early(folder).set_aside
    return folder


def test_freshness_follows_the_true_snapshots(slipped):
    found = rows(slipped, "select cluster, state, age < interval 1 hour from clusters order by 1")
    assert found == [("fresh", "ok", True), ("only", "never_seen", None), ("stale", "stale", False)]
    assert rows(slipped, "select cluster, state from coverage where ongoing order by 1") == [
        ("fresh", "observed"),
        ("stale", "silent"),
    ]


def test_every_view_answers_and_no_hours_are_counted_in_the_future(slipped):
    with Reader(slipped) as reader:
        for name, definition in catalog.definitions().items():
            if definition.is_view:
                assert len(reader.query(f"from {name}").fetchall()) < 100_000, name
    assert rows(slipped, "select max(day) from node_hours_daily")[0][0] <= now().date()


def test_a_reports_default_period_ends_at_the_last_true_snapshot(slipped, cli):
    printed = {name: cli("report", name, "-o", "json", "--warehouse", slipped) for name in reports()}
    failed = {name: result.stderr for name, result in printed.items() if result.exit_code not in (0, 2)}  # 2: no input.
    assert failed == {}
    assert "b" in [row["node_name"] for row in json.loads(printed["events"].stdout)]


def test_status_says_how_to_undo_it(slipped, cli):
    result = cli("status", "--max-age", "30d", "--warehouse", slipped)
    assert result.stderr.count("forget --cluster") == 3
    assert (result.exit_code, [line.split()[1] for line in result.stderr.splitlines()[-1:]]) == (1, ["only:"])


def test_the_latest_state_of_every_kind_is_the_last_true_one(slipped, cli):
    latest = rows(slipped, "select cluster, list(node_name order by node_name) from nodes group by all order by all")
    assert latest == [("fresh", ["a", "b"]), ("stale", ["a", "b"])]
    assert rows(slipped, "from runtime_classes") == []
    published = f"select nodes, ready_nodes from '{slipped}/parquet/clusters/*.parquet' where cluster = 'fresh'"
    assert rows(slipped, published) == [(2, 1)]
    result = cli("check", "not_ready", "--cluster", "fresh", "--dry-run", "-o", "json", "--warehouse", slipped)
    assert (result.exit_code, [found["node_name"] for found in json.loads(result.stdout)]) == (4, ["b"])


def test_commands_and_reports_about_the_present_show_the_last_true_state(slipped, cli):
    def printed(*command):
        return json.loads(cli(*command, "--cluster", "fresh", "-o", "json", "--warehouse", slipped).stdout)

    assert [item["metadata"]["name"] for item in printed("get", "nodes")["items"]] == ["a", "b"]
    exposed = printed("report", "exposure", "--component", "kubelet", "--affected", "<9")
    assert sorted((row["node_name"], row["ongoing"]) for row in exposed) == [("a", True), ("b", True)]
    assert rows(slipped, "from node_departures") == []
    for source in ("node_lifetimes", "software_exposure", f"'{slipped}/parquet/node_lifetimes/*.parquet'"):
        latest = f"select max(last_seen_at) = (select max(last_ok_at) from clusters) from {source}"
        assert rows(slipped, latest) == [(True,)], source


def test_a_snapshot_from_a_clock_that_is_ahead_waits_until_its_time_and_hides_no_other(faulty, cli, monkeypatch):
    faulty.ahead = 3600
    faulty.add("prod", page("early"))
    Path("nodeledger.toml").write_text('kinds = ["Node"]')
    assert "prod: snapshots are dated in the future" in cli("snapshot", "--all-contexts").stderr
    put("warehouse", "prod", now() + timedelta(hours=1), [{"metadata": {"name": "kata"}}], kind="RuntimeClass")
    put("warehouse", "prod", now(), [node("down", ready="False")])
    assert cli("rename", "prod", "eu").exit_code == cli("rename", "--forget", "prod").exit_code == 0
    assert cli("check", "not_ready").exit_code == 4
    assert rows("warehouse", "select kind, object_count from snapshots") == [("Node", 1)]
    assert 'nodeledger_findings{check="not_ready",cluster="eu"} 1' in cli("status", "-o", "prometheus").stdout
    assert "eu: snapshots are dated in the future" in cli("status").stderr

    monkeypatch.setattr(times, "now", lambda: now() + timedelta(hours=1))
    assert (len(load("warehouse").loaded), Warehouse("warehouse").inbox.waiting()) == (2, [])
    assert rows("warehouse", "select cluster, node_name from nodes") == [("eu", "early")]
