"""clusters, coverage, and the views of the ledger under them."""

from datetime import timedelta

from nodeledger.config import Cluster, Config
from tests.support.nodes import load, node, put, rows
from tests.support.views import VIRTUAL, ago, fail, retire

SETTINGS = {"clusters": {"fresh": Cluster(tags={"team": "shop", "env": "prod"})}}


def record(w):
    put(w, "fresh", ago(1), [node("a"), node("b", ready="False"), node("v", labels=VIRTUAL)], server_version="v1.33.1")
    put(w, "empty", ago(1), [])
    put(w, "failing", ago(2), [node("a")])
    fail(w, "failing", ago(1), "forbidden")
    fail(w, "recovered", ago(2))
    put(w, "recovered", ago(1), [node("a")])
    fail(w, "unreachable", ago(1))
    put(w, "other-kind-denied", ago(2), [node("a")])
    put(w, "other-kind-denied", ago(1), kind="RuntimeClass", status="failed", error_class="forbidden")

    # Hourly, so stale after three hours. The cluster fails at 4 to 6, and nothing tries from 8 to 20.
    for at in (0, 1, 2, 3, 7, 8, 20, 21):
        put(w, "gaps", at, [node("a")])
    for at, error_class in ((4, "timeout"), (5, "timeout"), (6, "forbidden")):
        fail(w, "gaps", at, error_class)

    # Daily for a month, then 20 intervals of ten minutes.
    for at in (*range(0, 720, 24), *(700 + step / 6 for step in range(21))):
        put(w, "quickened", at, [])

    put(w, "retired", 0, [node("a")])
    retire(w, "retired", 5)
    for at, uid in ((0, "A"), (1, None), (2, "B"), (4, "B")):
        put(w, "reborn", at, [node("a")], cluster_uid=uid)
    retire(w, "reborn", 3)


def test_each_state_and_size(ask):
    assert ask(
        "select cluster, state, nodes, ready_nodes, virtual_nodes, last_error_class from clusters order by 1"
    ) == [
        ("empty", "ok", 0, 0, 0, None),
        ("failing", "failing", 1, 1, 0, "forbidden"),
        ("fresh", "ok", 2, 1, 1, None),
        ("gaps", "stale", 1, 1, 0, "forbidden"),
        ("other-kind-denied", "ok", 1, 1, 0, None),
        ("quickened", "stale", 0, 0, 0, None),
        ("reborn", "stale", 1, 1, 0, None),
        ("recovered", "ok", 1, 1, 0, "timeout"),
        ("retired", "retired", 0, 0, 0, None),
        ("unreachable", "never_seen", None, None, None, "timeout"),
    ]


def test_tags_version_and_age(ask):
    assert ask(
        "select tags, server_version, epoch(age) // 3600 < 2, age >= interval 1 hour "
        "from clusters where cluster = 'fresh'"
    ) == [({"env": "prod", "team": "shop"}, "v1.33.1", True, True)]


def test_stale_after_is_three_times_the_recent_median_or_a_day(ask):
    query = """
        select stale_after, first_ok_at, stale_at
        from cluster_cadence where cluster in ('gaps', 'quickened', 'retired')
    """
    assert ask(f"{query} order by cluster") == [
        (timedelta(hours=3), 0, 24),
        (timedelta(minutes=30), 0, 700 + 23 / 6),
        (timedelta(days=1), 0, 24),
    ]


def test_the_setting_replaces_the_median(warehouse):
    put(warehouse, "c", ago(1), [])
    load(warehouse, Config(duckdb="none", stale_after="30m"))
    assert rows(warehouse, "select state, stale_after from clusters") == [("stale", timedelta(minutes=30))]


def test_coverage_tells_a_failing_cluster_from_a_silent_collector(ask):
    query = "select state, is_gap, started_at, ended_at, attempts, error_class from coverage where cluster = 'gaps'"
    assert ask(f"{query} order by started_at, is_gap") == [
        ("observed", False, 0, 4, 4, None),
        ("failing", True, 4, 6, 2, "timeout"),
        ("failing", True, 6, 7, 1, "forbidden"),
        ("observed", False, 7, 8, 2, None),
        ("silent", True, 8, 20, 0, None),
        ("observed", False, 20, 21, 2, None),
        ("silent", True, 21, None, 0, None),
    ]


def test_a_retired_cluster_and_a_fresh_one_have_no_gap(ask):
    query = "select cluster, state, is_gap, ongoing from coverage where cluster in ('fresh', 'retired')"
    assert ask(f"{query} order by cluster, started_at") == [
        ("fresh", "observed", False, True),
        ("retired", "observed", False, False),
        ("retired", "retired", False, True),
    ]


def test_only_good_node_snapshots_are_observations(ask):
    assert ask("select taken_at from observations where cluster = 'gaps' order by 1") == [
        (at,) for at in (0, 1, 2, 3, 7, 8, 20, 21)
    ]
    assert ask("select count(*) from observations where cluster in ('retired', 'other-kind-denied')") == [(2,)]


def test_steps_skip_failures_and_keep_retirements(ask):
    assert ask("select next_at from snapshot_steps where cluster = 'gaps' and taken_at = '2026-01-01 03:00Z'") == [(7,)]
    assert ask("select taken_at, next_at, next_status from snapshot_steps where cluster = 'retired' order by 1") == [
        (0, 5, "retired"),
        (5, None, None),
    ]


def test_breaks_in_a_record(ask):
    assert ask("select taken_at, cause from cluster_breaks where cluster = 'reborn' order by 1") == [
        (0, "first"),
        (2, "rebuilt"),
        (3, "retired"),
        (4, "resumed"),
    ]


def test_a_busy_spell_under_watch_does_not_make_the_next_quiet_one_stale(warehouse):
    for source in ("api", "watch"):
        for minutes in range(10, 15):
            put(warehouse, source, ago(minutes / 60), [], source=source)
    load(warehouse)
    assert rows(warehouse, "select cluster, state from clusters order by 1") == [("api", "stale"), ("watch", "ok")]
