"""What a watch confirms counts only for a state that is loaded, and only while the watch hears from its cluster."""

import threading

import nodeledger
from nodeledger.config import Config
from nodeledger.jobs import collect
from nodeledger.warehouse import confirmations
from nodeledger.warehouse.confirmations import Confirmation
from nodeledger.warehouse.location import Warehouse
from tests.support.faulty import page, refusal
from tests.support.nodes import hour, load, node, put
from tests.support.views import answers, condition

NO_COPY = Config(duckdb="none")


def test_ages_go_on_to_the_last_confirmation_of_a_loaded_observation(warehouse):
    def confirmed(taken_at, until):
        Warehouse().inbox.confirm([Confirmation("c", hour(taken_at), hour(until))])
        load(warehouse, NO_COPY)
        return answers(warehouse, "select confirmed_at from cluster_cadence")[0][0]

    def found():
        checks = nodeledger.check(warehouse, ["not_ready", "pressure", "cordoned"], dry_run=True)
        return {finding.check_name for finding in checks.findings}

    sick = [condition("Ready", "False", 1), condition("DiskPressure", "True", 1)]
    put(warehouse, "c", 0, [node("a")])
    put(warehouse, "c", 1, [node("a", conditions=sick), node("b", spec={"unschedulable": True})])
    assert (confirmed(1, 1.05), found()) == (1.05, set())
    assert (confirmed(1, 2), found()) == (2, {"not_ready", "pressure"})
    assert [confirmed(1, 1.5), confirmed(3, 4), confirmed(1, 24 * 365 * 100)] == [2, 2, 2]
    nodeledger.rename(warehouse, "c", "d")
    assert (confirmed(1, 25), found()) == (25, {"not_ready", "pressure", "cordoned"})
    assert ("cordoned",) in answers(warehouse, "select finding from attention")
    nodeledger.forget(warehouse, "d", hour(1))
    assert answers(warehouse, "select confirmed_at from cluster_cadence") == [(0,)]


def test_a_watch_confirms_no_cluster_that_it_has_lost(faulty):
    faulty.add("followed", page("a"), faulty.hang)
    faulty.add("lost", page("a"), refusal(403))
    stop, storage, rounds_after = threading.Event(), Warehouse().storage, []
    for result in collect.watch(stop=stop, config=Config(kinds=["Node"]), all_contexts=True, interval=0.05, load=False):
        names = confirmations.waiting(storage)
        if rounds_after or result.failed:
            rounds_after.append({each.cluster for name in names for each in confirmations.read(storage, name)})
        storage.delete(names)
        if rounds_after.count({"followed"}) == 3 or len(rounds_after) > 200:
            stop.set()
    assert set().union(*rounds_after) == {"followed"}
