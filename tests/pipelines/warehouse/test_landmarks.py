"""The cache of landmarks, and the macros that read a range of the ledger, give the answers of the whole ledger."""

import os
import random
from collections import Counter
from datetime import timedelta

import pytest

import nodeledger
from nodeledger.analytics.connection import Reader
from nodeledger.maintain.undo_backfill import undo_backfill
from nodeledger.package_data import statement
from nodeledger.times import now
from nodeledger.warehouse import landmarks
from nodeledger.warehouse.engine import timestamp
from nodeledger.warehouse.location import Warehouse
from tests.support.model import assert_facts_are_current
from tests.support.nodes import load, node, put, rows

ORIGIN = now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=100)
HOURS = 99 * 24
BACKFILLED = "prometheus:http://localhost:9090;step=3600"
WHOLE = [
    "select * exclude (age, facts_until) from clusters",
    "from cluster_cadence",
    "from cluster_breaks",
    "from backfilled_periods",
    "from node_lifetimes",
    "from software_exposure",
    statement("commands/status/denied"),
    statement("commands/status/future"),
    "from ledger_landmarks() select cluster, cluster_uid, status, min(taken_at), max(taken_at) group by all",
]
# Each range macro, and the same rows from a view of the whole record.
RANGES = {
    "from snapshot_steps_between({a}, {b})": """
        from snapshot_steps where taken_at <= {b} and coalesce(next_at >= {a}, true)""",
    "select cluster, node_uid, last_seen_at from node_lives({a}, now())": """
        select cluster, node_uid, last_seen_at from node_lifetimes where coalesce(gone_at >= {a}, true)""",
    "from computed_coverage_steps({a}, {b}) where started_at between {a} and {b}": """
        from computed_coverage_steps(to_timestamp(0), now()) where started_at between {a} and {b}""",
    "from pod_coverage_between({a}, {b})": """
        select cluster, greatest(known_from, {a}), least(known_to, {b})
        from pod_coverage_between('2000-01-01', '3000-01-01') where known_from < {b} and known_to > {a}""",
}


def at(hours):
    return ORIGIN + timedelta(hours=hours)


def attempts(warehouse, dice, cluster, hours, **given):
    for hour in hours:
        uid = f"{cluster}-{int(hour > 1500)}"
        for kind in ["Node"] if given else ["Node", *dice.sample(["Pod", "Event"], dice.randint(0, 2))]:
            if not given and dice.random() < 0.25:
                why = dice.choice(["timeout", "forbidden"])
                put(warehouse, cluster, at(hour), kind=kind, status="failed", error_class=why, error=f"{why} {hour}")
                continue
            version = f"v1.{30 + hour // 400:.0f}.0"
            nodes = [node(f"n{hour // 150:.0f}", created=ORIGIN, info={"kubeletVersion": version})] * (kind == "Node")
            known = given or {"cluster_uid": dice.choice([uid, None]), "server_version": dice.choice([version, None])}
            put(warehouse, cluster, at(hour), nodes, kind, **known)


def assert_same_answers(warehouse, dice):
    with Reader(warehouse) as fast, Reader(warehouse) as whole:
        assert landmarks.cached(fast.warehouse, fast.manifest)
        whole.manifest.landmarks = whole.manifest.catalog = ""

        def same(query, reference, parameters=None):
            found = [r.query(q, parameters).fetchall() for r, q in ((fast, query), (whole, reference))]
            assert Counter(map(repr, found[0])) == Counter(map(repr, found[1])), (query, parameters)

        for query in WHOLE:
            same(query, query)
        a, b = (at(hour + 0.3) for hour in sorted(dice.sample(range(HOURS), 2)))
        for pair in RANGES.items():
            same(*(query.format(a=timestamp(a), b=timestamp(b)) for query in pair))
    assert_facts_are_current(warehouse)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("NODELEDGER_TEST_EFFORT", "1"))))
def test_answers_are_those_of_the_whole_ledger_through_every_change(warehouse, seed):
    dice = random.Random(seed)
    free = dice.sample(range(300, HOURS - 50), 240)

    def some(count):
        return [free.pop() for _ in range(count)]

    def loading(cluster, hours, **given):
        attempts(warehouse, dice, cluster, hours, **given)
        assert not load(warehouse).set_aside

    def last_observation():
        return rows(warehouse, "select max(taken_at) from observations where cluster = 'a'")[0][0]

    attempts(warehouse, dice, "b", some(80))
    changes = [
        lambda: loading("a", some(100)),
        lambda: loading("a", range(HOURS - 40, HOURS - 30)),
        lambda: loading("a", some(10)),
        lambda: (put(warehouse, "b", at(900.5), status="retired", source="retire"), load(warehouse)),
        lambda: loading("b", [900.25, 900.75, HOURS + 500]),
        lambda: loading("b", range(100, 140), source=BACKFILLED),
        lambda: loading("b", [120.5, 125.5]),
        lambda: nodeledger.forget(warehouse, "a", last_observation()),
        lambda: undo_backfill(warehouse, "b"),
        lambda: nodeledger.rename(warehouse, "a", "c"),
        lambda: nodeledger.prune(warehouse, at(700)),
        lambda: nodeledger.prune(warehouse, undo=True),
    ]
    for change in changes:
        change()
        assert_same_answers(warehouse, dice)


def test_the_cache_is_short_and_is_made_again_when_it_is_lost(warehouse):
    for minute in range(60):
        put(warehouse, "a", ORIGIN + timedelta(minutes=minute), [node("n")])
    load(warehouse)
    count, cadence = "select count(*) from ledger_landmarks()", rows(warehouse, "from cluster_cadence")
    assert rows(warehouse, count) == [(22,)]

    [file] = Warehouse(warehouse).manifest().current("landmarks")
    (warehouse / file.name).unlink()
    assert rows(warehouse, count) == [(60,)]
    assert rows(warehouse, "from cluster_cadence") == cadence
    load(warehouse)
    assert rows(warehouse, count) == [(22,)]


def test_the_state_of_the_clusters_is_told_without_the_ledger(warehouse):
    put(warehouse, "a", ORIGIN, [node("n")])
    load(warehouse)
    with Reader(warehouse) as reader:
        reader.prepared("clusters cluster_breaks backfilled_periods").execute("drop view snapshots")
        query = "select cluster, cause from clusters natural join cluster_breaks natural left join backfilled_periods"
        assert reader.connection.execute(query).fetchall() == [("a", "first")]
