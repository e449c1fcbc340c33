"""Seeded fleets of 300 nodes with about 60 faults, with and without a cause."""

import os
import random

import pytest

import nodeledger
from tests.support.faults import with_outages
from tests.support.nodes import put
from tests.support.views import labels

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::nodeledger.errors.IncompleteAnswerWarning")]

RUNS = 10 * int(os.environ.get("NODELEDGER_TEST_EFFORT", "1"))
TIMES = range(0, 721, 144)
SETTINGS = {"stale_after": "30d"}
BATCH = "example.com/batch"


def put_fleet(w, cluster, weigh):
    chance = random.Random(cluster)
    sizes = {BATCH: 6, "example.com/rack": 20, "example.com/row": 4, "example.com/switch": 10, "team": 3}
    nodes = []
    for n in range(300):
        own = {key: f"v{chance.randrange(size)}" for key, size in sizes.items()} | {BATCH: f"v{n % 6}"}
        own |= labels(f"p{chance.randrange(5)}", zone=f"z{chance.randrange(3)}") | {"kubernetes.io/hostname": f"n{n}"}
        nodes.append({"labels": own, "info": {"kernelVersion": f"6.{chance.randrange(3)}"}})
    starts = {n: [] for n in range(300)}
    for n in chance.choices(range(300), [weigh(n) for n in range(300)], k=60):
        starts[n].append(chance.randrange(2, 718) + chance.random())
    for at in TIMES:
        outages = ([(start, start + 0.01) for start in starts[n]] for n in range(300))
        put(w, cluster, at, [with_outages(f"n{n}", at, each, **nodes[n]) for n, each in enumerate(outages)])


def record(w):
    for run in range(RUNS):
        put_fleet(w, f"planted-{run}", lambda n: 5 if n % 6 == 0 else 1)
        put_fleet(w, f"null-{run}", lambda n: 1)
    for at in range(0, 721, 12):
        flaps = [(start, start + 1) for start in range(1, 720, 12)]
        rack = [
            with_outages(
                f"n{n}", at, flaps if n == 0 else [(9 * n, 9 * n + 1)] * (n % 5 == 1), labels={"rack": f"r{n // 6}"}
            )
            for n in range(60)
        ]
        put(w, "lemon", at, rack)
        # Half of the nodes get a new kernel and a label that says so, and fail only from then on.
        new = [n < 15 and at >= 360 for n in range(30)]
        rollout = [
            with_outages(
                f"n{n}",
                at,
                [(400 + n, 401 + n)] * (n < 15),
                info={"kernelVersion": "6.9" if new[n] else "6.8"},
                labels={"patched": "yes"} if new[n] else {},
            )
            for n in range(30)
        ]
        put(w, "rollout", at, rollout)


def suspects(warehouse, cluster, columns="attribute, value"):
    return nodeledger.report("suspects", warehouse, cluster=cluster).select(columns).fetchall()


@pytest.mark.slow
def test_a_planted_cause_comes_first_in_nine_runs_of_ten(recorded):
    firsts = [suspects(recorded, f"planted-{run}")[:1] for run in range(RUNS)]
    assert firsts.count([(f"label:{BATCH}", "v0")]) >= 0.9 * RUNS


@pytest.mark.slow
def test_with_no_cause_at_most_one_run_of_ten_reports_anything(recorded):
    assert sum(bool(suspects(recorded, f"null-{run}")) for run in range(RUNS)) <= 0.1 * RUNS


def test_one_flapping_machine_does_not_convict_its_rack(recorded):
    assert nodeledger.report("reliability", recorded, cluster="lemon").select("faults").fetchall() == [(72,)]
    assert suspects(recorded, "lemon") == []


def test_attributes_count_as_they_were_and_those_of_the_same_nodes_share_a_row(recorded):
    columns = "attribute, value, also, node_days, faults, rest_per_1000_node_days, ratio_low > 5, ratio_high, detail"
    detail = "nodes with kernel_version=6.9 failed 15 times and the rest never, which is association, not proof"
    assert suspects(recorded, "rollout", columns) == [
        ("kernel_version", "6.9", ["label:patched=yes"], 15 * 15, 15, 0, True, None, detail)
    ]


def test_each_group_of_by_is_searched_by_itself(recorded):
    found = nodeledger.report("suspects", recorded, cluster=["lemon", "rollout"], by="cluster")
    assert found.select("cluster, value").fetchall() == [("rollout", "6.9")]
