"""The caches, against a model of a cluster and its stream of events."""

import json
import tracemalloc
from dataclasses import replace
from datetime import timedelta
from itertools import count, pairwise

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from nodeledger.extract.api.failure import Failure
from nodeledger.extract.api.listing import Facts, Metadata
from nodeledger.extract.watch.cache import Held, cache_for
from nodeledger.kinds import KINDS, PRIMARY
from tests.support.nodes import hour

BUSY = replace(PRIMARY, is_busy=True)
ACTIONS = ["change"] * 4 + ["delete"] * 3 + ["change and delete", "replace", "beat", "cut", "list", "write", "refuse"]
ACTIONS += ["afresh"]
SCRIPTS = st.lists(st.tuples(st.sampled_from(ACTIONS), st.sampled_from("abc")), min_size=5, max_size=40)


def held(name, uid=0, version=0):
    text = json.dumps([name, uid, version])
    return Held(Metadata(name, uid=str(uid)), text, zstandard.compress(text.encode()))


def write(cache):
    due = cache.due()
    cache.written(len(due))
    return due


class Model:
    """Plays a script. An object is (name, uid, version), and the events between a cut and the next list are lost."""

    def __init__(self, kind, script, step=timedelta(hours=1)):
        self.cache, self._numbers, self.now = cache_for("c", kind), count(1), hour(0)
        self.cluster, self.is_connected, self.heard = {}, False, set()
        self.states, self.last_heard, self.cuts, self.written = {}, {}, [], []
        for action, name in [("list", ""), *script, ("list", ""), ("write", "")]:
            self.now = hour(0) + next(self._numbers) * step
            self._do(action, name)
            if self.is_connected:
                self.states[self.now] = sorted(self.cluster.values())
        self.good = [(attempt.taken_at, objects) for attempt, objects in self.written if attempt.status == "ok"]

    def _do(self, action, name):
        old, number = self.cluster.get(name), next(self._numbers)
        if action == "list":
            self.is_connected = True
            self.cache.listed([held(*each) for each in self.cluster.values()], self.now, Facts())
            self.last_heard |= {each[1]: each for each in self.cluster.values()}
        elif action == "cut":
            self.is_connected = False
            self.cuts.append(self.now)
            self.cache.failed(Failure("connection", "down."), self.now)
        elif action in ("write", "refuse"):
            for due in self.cache.due()[: "abc".index(name) if action == "refuse" else None]:
                self.written.append((due.attempt, self._contents(due)))
                self.cache.written(1)
        elif action == "afresh":
            self.cache.start_afresh(self.now)
        elif action == "replace" or (action == "change" and not old):
            self._send((name, number, 0))
        elif old:
            changed = (*old[:2], number) if action.startswith("change") else old
            if action == "change and delete" and self.is_connected:
                self.states[self.now, "before"] = sorted({**self.cluster, name: changed}.values())
            self._send(changed, is_deleted=action.endswith("delete"))

    def _contents(self, due):
        found = {str(each[1]): tuple(each) for each in map(json.loads, due.documents())}
        if increment := due.attempt.increment:
            base, objects = next(each for each in reversed(self.written) if each[0].status == "ok")
            assert (increment.base_at, increment.changed) == (base.taken_at, len(found))
            found = {str(each[1]): each for each in objects if str(each[1]) not in increment.gone} | found
            assert len(found) == due.attempt.object_count
        return sorted(found.values())

    def _send(self, new, is_deleted=False):
        self.cluster[new[0]] = new
        if is_deleted:
            del self.cluster[new[0]]
        if self.is_connected:
            self.last_heard[new[1]] = new
            self.heard.add(new)
            self.cache.saw(held(*new), self.now, is_deleted=is_deleted)

    def states_at(self, time):
        moment = time.replace(microsecond=time.microsecond // 1000 * 1000)
        return [self.states.get(moment), self.states.get((moment, "before"))]

    def stored(self):
        return [each for _, objects in self.good for each in objects]

    def check_ledger(self):
        assert all(a.taken_at < b.taken_at for (a, _), (b, _) in pairwise(self.written))
        assert [attempt.taken_at for attempt, _ in self.written if attempt.status == "failed"] == self.cuts
        assert self.cache._backlog_bytes == 0


@settings(max_examples=300)
@given(SCRIPTS, st.sampled_from([PRIMARY, BUSY]), st.sampled_from([timedelta(milliseconds=n) for n in (1, 200, 9000)]))
def test_each_snapshot_is_a_state_that_the_cluster_had_then_and_no_state_of_an_object_is_lost(script, kind, step):
    model = Model(kind, script, step)
    model.check_ledger()
    assert all(objects in model.states_at(time) for time, objects in model.good)
    assert model.good[-1][1] == sorted(model.cluster.values())
    assert model.heard | set(model.last_heard.values()) <= set(model.stored())


@pytest.mark.parametrize(("kind", "sizes"), [(PRIMARY, [2] * 6), (BUSY, [10, 2])])
def test_changes_share_a_snapshot_only_for_a_moment(kind, sizes):
    cache = cache_for("c", kind)
    for number in range(12):
        cache.saw(held(str(number), number), hour(0) + timedelta(seconds=number / 2), is_deleted=False)
    assert [len(due.objects) for due in cache.due()] == sizes


@given(SCRIPTS)
def test_an_append_only_kind_has_each_last_sighting_and_none_twice(script):
    model = Model(KINDS["Event"], script)
    model.check_ledger()
    assert set(model.last_heard.values()) <= set(model.stored())
    assert len(model.stored()) == len(set(model.stored()))


@pytest.mark.parametrize(("kind", "is_deleted"), [(PRIMARY, False), (KINDS["Event"], False), (KINDS["Event"], True)])
def test_an_event_that_changes_no_content_is_no_reason_to_write(kind, is_deleted):
    cache = cache_for("c", kind)
    cache.listed([held("a")], hour(0), Facts())
    assert len(write(cache)) == 1
    cache.saw(held("a"), hour(1), is_deleted=is_deleted)
    assert list(cache.due()) == []


def test_nodes_that_come_together_and_go_together_share_one_snapshot():
    cache = cache_for("c", PRIMARY)
    for is_deleted in (False, True):
        for name in "abc":
            cache.saw(held(name), hour(is_deleted), is_deleted=is_deleted)
    assert [(due.attempt.taken_at, len(due.objects)) for due in cache.due()] == [(hour(0), 3), (hour(1), 0)]


def test_a_clock_that_is_set_back_does_not_leave_later_snapshots_in_the_future():
    cache, taken = cache_for("c", PRIMARY), []
    for at in (hour(999), hour(1)):
        cache.listed([], at, Facts())
        taken += [due.attempt.taken_at for due in write(cache)]
    assert taken == [hour(999), hour(1)]


@pytest.mark.parametrize("kind", [PRIMARY, KINDS["Event"]])
def test_memory_stays_flat_under_churn(kind):
    cache = cache_for("c", kind)
    cache.listed([], hour(0), Facts())
    cache.due()  # The inbox refuses it.
    tracemalloc.start()
    for number in range(3000):
        for is_deleted in (False, True):
            cache.saw(held(str(number)), hour(1), is_deleted=is_deleted)
        if number % 7 == 0:
            write(cache)
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 50_000
