"""The published summaries are kept up over a window of the history, and must still equal their views."""

import random

import pytest

from nodeledger import forget
from nodeledger.config import Config
from nodeledger.warehouse.location import Warehouse
from tests.support.model import assert_facts_are_current
from tests.support.nodes import hour, load, node, put, rows
from tests.support.views import VIRTUAL, fail, gpus, labels, retire, taints

pytestmark = pytest.mark.slow

CONFIG = Config(duckdb="none")


def fleet(chance, at):
    """Nodes that live for days, skip snapshots, reboot, move pool and are warned of their end."""
    return [
        node(
            f"n{born}",
            created=hour(born),
            labels=labels(chance.choice("aaab"), "spot") | (VIRTUAL if born % 90 == 0 else {}),
            spec=taints("aws-node-termination-handler/spot-itn:NoSchedule") if at > born + 70 else None,
            info={"bootID": str(at // 50)},
            **gpus(chance.choice((0, 2))),
        )
        for born in range(-60, at, 30)
        if at < born + 100 and chance.random() < 0.85
    ]


@pytest.mark.parametrize("seed", range(2))
def test_after_orderly_late_and_forgotten_loads(warehouse, seed):
    chance = random.Random(seed)

    def observe(*times):
        for at in times:
            put(warehouse, "c", at, fleet(chance, at), cluster_uid="A" if at < 400 else "B")

    def undo(at):
        forget(Warehouse(warehouse), "c", hour(at), CONFIG)

    for step in (
        lambda: observe(*range(10, 200, 17)),
        lambda: (observe(230), put(warehouse, "other", 100, fleet(chance, 100))),
        lambda: (observe(245, 270), fail(warehouse, "c", 280)),
        lambda: observe(chance.randrange(28, 43)),
        lambda: observe(1),
        lambda: undo(245),
        lambda: retire(warehouse, "c", 300),
        lambda: observe(330, 360),
        lambda: observe(410),
        lambda: undo(300),
        lambda: undo(1),
    ):
        step()
        load(warehouse, CONFIG)
        assert_facts_are_current(warehouse)
    assert rows(warehouse, "select bool_or(was_absent), bool_or(reboots > 0) from node_lifetimes") == [(True, True)]
