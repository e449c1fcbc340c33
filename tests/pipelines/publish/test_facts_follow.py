"""The facts are made again only where a command can have changed them, and must then equal a fresh computation.

The PostgreSQL copy follows them.
"""

import itertools
import json
import os
import random
from pathlib import Path

import pytest

import nodeledger
from nodeledger.analytics.connection import Reader
from nodeledger.config import Config
from nodeledger.warehouse.facts import facts
from tests.support.advisories import affected, osv
from tests.support.bills import charge, save_bill
from tests.support.events import claim, event
from tests.support.model import assert_facts_are_current
from tests.support.nodes import hour, load, node, put, rows
from tests.support.pods import pod, put_pods
from tests.support.postgres import assert_copy_is_exact
from tests.support.views import VIRTUAL, condition, fail, gpus, labels, retire, taints

pytestmark = pytest.mark.slow

EFFORT = int(os.environ.get("NODELEDGER_TEST_EFFORT", "1"))
CONFIG = Config(duckdb="none", prices="prices.csv")
BIRTHS = range(-60, 420, 30)


def fleet(chance, at):
    """Nodes that live for days, skip snapshots, fail, reboot, move pool and are warned of their end."""
    return [
        node(
            f"n{born}",
            created=hour(born),
            labels=labels(chance.choice("aaab"), "spot", "big") | (VIRTUAL if born % 90 == 0 else {}),
            spec={"providerID": f"aws:///z/i-{born}"}
            | (taints("aws-node-termination-handler/spot-itn:NoSchedule") if at > born + 85 else {}),
            info={"bootID": str(at // 50), "kubeletVersion": f"v1.33.{chance.choice((0, 1, 1, at // 60))}"},
            conditions=[condition("Ready", chance.choice(["True", "True", "False"]), at // 40)],
            **gpus(chance.choice((0, 2))),
        )
        for born in BIRTHS
        if born < at < born + 100 and chance.random() < 0.85
    ]


def assert_views_are_current(warehouse):
    """A view joins stored rows to computed ones."""
    with Reader(warehouse) as reader:
        for name in (name for name, fact in facts().items() if fact.time):
            relation = reader.prepared(name).sql(f"from {name}")
            columns = zip(relation.columns, relation.types, strict=True)
            rounded = ", ".join(f"round({c}, 5)" if kind == "DOUBLE" else c for c, kind in columns)
            rounded = facts()[name].grain.replace(" ", ", ") if name == "coverage" else rounded  # Its hours run on.
            sides = (name, f"computed_{name}(to_timestamp(0), timestamptz '9999-01-01 00:00:00Z')")
            ours, fresh = (reader.query(f"select {rounded} from {side} order by all").fetchall() for side in sides)
            assert ours == fresh != [], name


@pytest.mark.parametrize("seed", range(EFFORT))
def test_after_every_kind_of_change(warehouse, database, seed):
    chance = random.Random(seed)

    def list_pods(*times, cluster="c"):
        for at in times:
            names = (f"n{born}" for born in BIRTHS if born < at < born + 100)
            put_pods(warehouse, cluster, at, [pod(f"{on}-{chance.randrange(2)}", on, cpu="1") for on in names])

    def list_events(*times):
        for at in times:
            told = [event(f"n{born}", "ScaleDown", born + 99) for born in BIRTHS if born + 99 <= at < born + 140]
            brief = [event(f"brief-{at}", "Starting", at - 0.5), event(f"brief-{at}", "RemovingNode", at - 0.25)]
            put(warehouse, "c", at, told + brief, kind="Event", source=chance.choice(["api", "file:log"]))

    def observe(*times, cluster="c"):
        for at in times:
            put(warehouse, cluster, at, fleet(chance, at), cluster_uid=cluster + ("A" if at < 400 else "B"))

    def bill(start, stop, hours):
        charges = (
            charge(f"i-{born}", at, at + hours, chance.randrange(1, 9))
            for born in BIRTHS
            for at in range(start, stop, hours)
        )
        return nodeledger.import_bill(save_bill("bill.csv", charges), warehouse, replace=True, config=CONFIG)

    def price(amount):
        Path("prices.csv").write_text(f"instance_type,price\nbig,{amount}")

    def advisory(name, fixed):
        Path("osv.json").write_text(json.dumps(osv(name, affected(fixed=fixed))))
        return nodeledger.import_advisories("osv.json", warehouse, config=CONFIG)

    def forget(at):
        return nodeledger.forget(warehouse, "c", hour(at), CONFIG)

    orderly = range(10, 200, 17)
    anywhen = [
        lambda: observe(chance.randrange(28, 43)),
        lambda: observe(1),
        lambda: observe(100, 130, cluster="other"),
        lambda: list_pods(chance.randrange(113, 128)),
        lambda: list_events(chance.randrange(147, 162)),
        lambda: put(warehouse, "c", 150, [claim("x", "n60", DisruptionReason="Drifted")], kind="NodeClaim"),
        lambda: bill(0, 96, 24),
        lambda: bill(96, 288, 96),
        lambda: price(2),
        lambda: advisory("B", "1.33.1"),
        lambda: forget(chance.choice(orderly)),
    ]
    is_due_to_sync = itertools.cycle([True] if EFFORT > 1 else [True, False, False, False])
    price(1)
    advisory("A", "1.33.2")
    for step in (
        lambda: (observe(*orderly), list_pods(*orderly), list_events(*orderly)),
        lambda: (observe(230), list_pods(230)),
        lambda: (observe(245, 270), list_events(245), fail(warehouse, "c", 280)),
        *chance.sample(anywhen, len(anywhen)),
        lambda: nodeledger.forget(warehouse, config=CONFIG, undo=True),
        lambda: retire(warehouse, "c", 300),
        lambda: observe(330, 360),
        lambda: observe(410),
        lambda: forget(300),
        lambda: forget(1),
        lambda: nodeledger.prune(warehouse, hour(chance.randrange(60, 120)), "pods", CONFIG),
        lambda: nodeledger.prune(warehouse, hour(chance.randrange(60, 120)), config=CONFIG),
        lambda: nodeledger.rename(warehouse, "c", "d", CONFIG),
        lambda: nodeledger.prune(warehouse, config=CONFIG, undo=True),
    ):
        if not hasattr(step(), "warnings"):  # A command has done its own work.
            assert not load(warehouse, CONFIG).set_aside
        assert_facts_are_current(warehouse)
        if next(is_due_to_sync):
            nodeledger.sync(database, warehouse)
            assert_copy_is_exact(database, warehouse)
    assert_views_are_current(warehouse)
    assert rows(warehouse, "select bool_or(was_absent), bool_or(reboots > 0) from node_lifetimes") == [(True, True)]
