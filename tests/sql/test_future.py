"""A snapshot that is dated in the future makes no cluster fresh, and blocks no view or report."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from nodeledger.analytics.connection import Reader
from nodeledger.analytics.reports import reports
from nodeledger.times import now
from nodeledger.warehouse import catalog
from tests.support.nodes import load, node, put, rows

FUTURE = datetime(9999, 12, 31, 12, tzinfo=UTC)


@pytest.fixture(scope="module")
def slipped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("future") / "warehouse"
    for cluster, age in (("stale", 72), ("fresh", 0)):
        for hours, names in ((2, "a"), (1, "ab"), (0, "ab")):
            put(folder, cluster, now() - timedelta(hours=age + hours), map(node, names))
    for cluster in ("stale", "fresh", "only"):
        put(folder, cluster, FUTURE, [node("a"), node("c")])
    put(folder, "fresh", FUTURE + timedelta(hours=1), status="failed", error_class="timeout")
    assert not load(folder).set_aside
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


def test_status_says_how_to_undo_it_and_max_age_fails(slipped, cli):
    result = cli("status", "--max-age", "30d", "--warehouse", slipped)
    assert result.exit_code == 1
    assert result.stderr.count("forget --cluster") == 3


def test_the_latest_state_is_in_doubt_and_the_past_is_not(slipped, cli):
    def run(command):
        result = cli(*command.split(), "--cluster", "fresh", "--warehouse", slipped)
        return result.exit_code, "dated in the future" in result.stderr

    assert run("report attention --match not_ready --fail-if-rows") == run("check not_ready --dry-run") == (3, True)
    assert run("report inventory") == run("get nodes") == run("node a") == (0, True)
    assert run("report inventory --at 1h") == run("get nodes --at 1h") == (0, False)
