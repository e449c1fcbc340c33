"""A watch's increments give the history that whole lists would, and never a state that the cluster did not have."""

import json
import tempfile
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nodeledger
from nodeledger.config import Config
from nodeledger.times import now
from nodeledger.warehouse.attempt import Attempt, Increment
from nodeledger.warehouse.location import Warehouse
from tests.support import model
from tests.support.nodes import hour, load, node, put, rows

NO_COPY = Config(duckdb="none")
NAMES = "select node_name from nodes order by all"


def chain(states):
    """What a watch writes for some states, by time: a list, and then increments. Each is (attempt, documents)."""
    found, base_at, before = [], None, {}
    for at, documents in sorted(states.items()):
        state = {each["metadata"]["uid"]: each for each in documents}
        changed = [json.dumps(each).encode() for uid, each in state.items() if before.get(uid) != each]
        increment = base_at and Increment(base_at, len(changed), tuple(before.keys() - state.keys()))
        found.append((Attempt("c", "Node", at, object_count=len(state), source="watch", increment=increment), changed))
        base_at, before = at, state
    return found


def growing(*times):
    """The nodes a, then a and b, and so on."""
    return chain({at: list(map(node, "abcdef"[:count])) for count, at in enumerate(times, 1)})


def write(warehouse, *pieces):
    inbox = Warehouse(warehouse).inbox
    return inbox.put_together([(attempt, inbox.draft(documents)) for attempt, documents in pieces])


@pytest.mark.slow
@settings(max_examples=8)
@given(st.dictionaries(st.integers(0, 30), model.fleets(), min_size=5, max_size=9), st.data())
def test_two_watches_and_lists_in_any_order_and_with_any_loss_give_the_naive_history_of_what_can_be_known(states, data):
    sources = {at: data.draw(st.sampled_from(["one", "one", "one", "other", "list"])) for at in states}
    watches = [{hour(at): states[at] for at in states if sources[at] == name} for name in ("one", "other")]
    chains = [*map(chain, watches), *(chain({hour(at): states[at]}) for at in states if sources[at] == "list")]
    pieces = sorted((piece for each in chains for piece in each), key=lambda piece: piece[0].taken_at)
    lost, fault = data.draw(st.sampled_from(pieces)), data.draw(st.sampled_from(["none", "missing", "damaged"]))
    order = data.draw(st.permutations(pieces) | st.just(pieces))
    cuts = data.draw(st.sets(st.integers(0, len(order) - 2), max_size=2)) | {len(order) - 1}
    with tempfile.TemporaryDirectory() as folder:
        for place, piece in enumerate(order):
            if piece is not lost or fault != "missing":
                [entry] = write(folder, piece)
                if piece is lost and fault == "damaged":
                    Path(folder, "inbox", entry.name).write_bytes(b"damaged")
            if place in cuts:
                load(folder, NO_COPY, retry=True)
        known = [each[: each.index(lost)] if lost in each and fault != "none" else each for each in chains]
        times = {attempt.taken_at for each in known for attempt, _ in each}
        model.assert_history(folder, {("c", at): states[at] for at in states if hour(at) in times})
        model.assert_facts_are_current(folder)
        assert nodeledger.verify(folder) == []


def test_an_increment_that_comes_before_its_base_waits_for_it(warehouse):
    first, second, third = growing(*(now() - timedelta(seconds=ago) for ago in (3, 2, 1)))
    write(warehouse, first, third)
    result = load(warehouse, NO_COPY)
    assert (result.set_aside, rows(warehouse, NAMES)) == ({}, [("a",)])
    assert "c: a watch's changes wait in the inbox" in result.warnings[0]
    write(warehouse, second)
    assert load(warehouse, NO_COPY).warnings == []
    assert (len(rows(warehouse, NAMES)), Warehouse(warehouse).inbox.everything()) == (3, [])


def test_one_whose_base_never_comes_is_set_aside_and_the_ledger_shows_the_gap(warehouse, cli):
    first, _, *later = growing(*map(hour, range(4)))
    write(warehouse, first, *later)
    for arguments in ([], ["--retry"]):
        result = cli("load", *arguments)
        assert (result.exit_code > 0, result.stderr.count("which is missing or was not loaded")) == (True, 2)
    assert rows(warehouse, "select taken_at, error_class from snapshots order by 1") == [
        (hour(0), None),
        (hour(1), "no_base"),
    ]
    assert rows(warehouse, NAMES) == [("a",)]


def test_a_list_at_the_instant_of_the_base_does_not_stand_in_for_it(warehouse):
    put(warehouse, "c", 0, [node("x")])
    load(warehouse, NO_COPY)
    write(warehouse, *growing(hour(0), hour(1)))
    assert [reason.cause for reason in load(warehouse, NO_COPY).set_aside.values()] == ["conflict", "no_base"]
    assert rows(warehouse, NAMES) == [("x",)]


@pytest.mark.parametrize(
    "documents", [[b"{}"], [json.dumps(node("a", ready="False")).encode()]], ids=["unreadable", "unfit"]
)
def test_a_bad_increment_changes_nothing_and_stops_only_those_that_follow_it(warehouse, documents):
    first, second, third = growing(hour(0), hour(2), hour(3))
    write(warehouse, first)
    put(warehouse, "c", 1, [node("x")])
    load(warehouse, NO_COPY)
    write(warehouse, (second[0], documents), third)
    put(warehouse, "c", 4, [node("y")])
    assert [reason.cause for reason in load(warehouse, NO_COPY).set_aside.values()] == ["unreadable", "no_base"]
    model.assert_history(
        warehouse,
        {("c", at): [node(name, spec={"taints": []}, images=[])] for at, name in {0: "a", 1: "x", 4: "y"}.items()},
    )


def test_increments_that_are_loaded_again_are_repeats(warehouse):
    for _ in range(2):
        write(warehouse, *growing(*map(hour, range(3))))
        result = load(warehouse, NO_COPY)
    assert (len(result.repeated), result.set_aside, result.loaded) == (3, {}, [])
    assert rows(warehouse, "select object_count from snapshots order by taken_at") == [(1,), (2,), (3,)]
