"""Promises 2 to 4: history is a function of the set of good snapshots."""

import itertools
import os
import tempfile
from pathlib import Path

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from nodeledger.config import Config
from nodeledger.errors import NodeledgerError
from nodeledger.load import batch, merge, segments
from nodeledger.maintain.forget import forget
from nodeledger.maintain.prune import prune
from nodeledger.maintain.rename import rename
from nodeledger.maintain.retire import retire
from nodeledger.maintain.scrub import scrub
from nodeledger.maintain.verify import verify
from nodeledger.postgres.run import sync
from nodeledger.warehouse import partitions
from nodeledger.warehouse.location import Warehouse
from tests.support import model
from tests.support.nodes import hour, load, prepare_each, put, skip_facts
from tests.support.postgres import assert_copy_is_exact, new_database

pytestmark = pytest.mark.slow

EFFORT = int(os.environ.get("NODELEDGER_TEST_EFFORT", "1"))
NO_COPY = Config(duckdb="none")
# Some in one day, some in other days and months, so that files are split and compacted.
hours = st.sampled_from([0, 1, 2, 3, 25, 26, 50, 100, 800, 801, 830, 1500])
SYNCS = [True] if EFFORT > 1 else [True, False, False, True, False]
"""After which steps the PostgreSQL copy catches up."""
clusters = st.sampled_from(["a", "b"])


@settings(max_examples=12 * EFFORT)
@given(st.dictionaries(st.tuples(clusters, hours), model.fleets(), min_size=4, max_size=12), st.data())
def test_random_fleets_in_random_batches_give_the_naive_history(snapshots, data):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(batch, "_BATCH_ENTRIES", data.draw(st.sampled_from([100, 3])))
        patch.setattr(partitions, "MAX_BYTES", data.draw(st.sampled_from([1, 1 << 20])))
        patch.setattr(merge, "_PATCHES_AT_ONCE", data.draw(st.sampled_from([100, 5])))
        patch.setattr(segments, "MAX_BYTES", data.draw(st.sampled_from([1000, 1 << 20])))
        order = data.draw(st.permutations(list(snapshots)))
        cuts = data.draw(st.sets(st.sampled_from(order), max_size=2)) | {order[-1]}
        for key in order:
            put(folder, *key, snapshots[key])
            if key in cuts:
                if data.draw(st.booleans()):
                    prepare_each(folder, NO_COPY)
                assert not load(folder, NO_COPY).set_aside
        model.assert_history(folder, snapshots)
        model.assert_facts_are_current(folder)


class Operators(RuleBasedStateMachine):
    stores_facts = True
    server = None

    def __init__(self):
        super().__init__()
        self.patch = pytest.MonkeyPatch()
        if not self.stores_facts:
            skip_facts(self.patch)
        self.forgotten = []
        self.folder = tempfile.TemporaryDirectory()
        self.warehouse = Warehouse(self.folder.name)
        self.snapshots, self.retired, self.failed, self.scrubbed, self.horizons = {}, set(), set(), set(), {}
        self.earlier_horizons, self.renames = [], {}
        self.database, self.is_due_to_sync = self.stores_facts and new_database(self.server), itertools.cycle(SYNCS)
        load(self.warehouse)

    def teardown(self):
        try:
            if self.forgotten:
                self.undo_forget()
            assert verify(self.warehouse) == []
            while self.earlier_horizons:
                self.undo()
        finally:
            self.patch.undo()
            self.folder.cleanup()

    def check(self):
        model.assert_history(self.warehouse, self.snapshots, self.scrubbed, self.horizons)
        if self.stores_facts:
            model.assert_facts_are_current(self.warehouse)
        if self.database and next(self.is_due_to_sync):
            sync(self.database, self.warehouse)
            assert_copy_is_exact(self.database, self.warehouse)
        with duckdb.connect(Path(self.folder.name) / "nodeledger.duckdb", read_only=True) as copy:
            for table in model.COLUMNS:
                expected = model.expected_history(self.snapshots, table, self.scrubbed, self.horizons.get(table))
                assert model.stored_history(copy, table) == expected, table

    @property
    def horizon(self):
        return max(self.horizons.values(), default=0)

    def reachable(self):
        return sorted(key for key in self.snapshots if key[1] >= self.horizon)

    @initialize(fleets=st.lists(model.fleets(), min_size=4, max_size=4), before=st.sampled_from([2, 26]))
    def begin_pruned(self, fleets, before):
        """So that every run ends with an undo, after whatever the other rules did."""
        self.load_some(dict(zip([("a", 0), ("a", 1), ("a", 25), ("a", 50)], fleets, strict=True)))
        self.prune(before, ())
        forget(self.warehouse, "a", hour(50))
        self.forgotten = [("a", 50, self.snapshots.pop(("a", 50)), False)]

    @rule(arriving=st.dictionaries(st.tuples(clusters, hours), model.fleets(), min_size=1, max_size=5))
    def load_some(self, arriving):
        refusals = {}
        # Which of two at one instant is the first is not defined, so an old and a new name do not bring one each.
        named = {(self.renames.get(cluster, cluster), at): (cluster, at) for cluster, at in arriving}
        for key, sent in named.items():
            documents = arriving[sent]
            name = put(self.warehouse, *sent, documents).name
            if key[1] < self.horizon:
                refusals[name] = "horizon"
            elif key in self.retired or self._content(self.snapshots.setdefault(key, documents)) != self._content(
                documents
            ):
                refusals[name] = "conflict"
        prepare_each(self.warehouse)
        assert {name: reason.cause for name, reason in load(self.warehouse).set_aside.items()} == refusals
        self.check()

    def _content(self, documents):
        return [model.state(documents, table, self.scrubbed) for table in model.COLUMNS]

    @precondition(lambda self: set(self.reachable()) - self.retired)
    @rule(data=st.data())
    def repeat_one_beside_a_failure(self, data):
        key = data.draw(st.sampled_from(sorted(set(self.reachable()) - self.retired)))
        put(self.warehouse, *key, self.snapshots[key][::-1])
        put(self.warehouse, key[0], key[1] + 0.5, status="failed", error_class="timeout", error="too slow")
        self.failed.add(key[0])
        assert not load(self.warehouse).set_aside
        self.check()

    @precondition(lambda self: self.reachable())
    @rule(data=st.data())
    def forget(self, data):
        cluster, at = data.draw(st.sampled_from(self.reachable()))
        forget(self.warehouse, cluster, hour(at))
        self.forgotten.append((cluster, at, self.snapshots.pop((cluster, at)), (cluster, at) in self.retired))
        self.retired.discard((cluster, at))
        self.check()

    @precondition(lambda self: self.forgotten)
    @rule()
    def undo_forget(self):
        cluster, at, documents, is_retirement = self.forgotten[-1]
        if at < self.horizon or (cluster, at) in self.snapshots:
            with pytest.raises(NodeledgerError, match=r"was pruned|another has been loaded"):
                forget(self.warehouse, undo=True)
        else:
            forget(self.warehouse, undo=True)
            self.snapshots[cluster, at] = documents
            self.retired |= {(cluster, at)} if is_retirement else set()
            self.forgotten.pop()
        self.check()

    @precondition(lambda self: self.reachable())
    @rule(data=st.data())
    def retire(self, data):
        cluster = data.draw(st.sampled_from(self.reachable()))[0]
        last = max(at for name, at in self.snapshots if name == cluster)
        if (cluster, last) in self.retired:
            with pytest.raises(NodeledgerError, match="was retired at"):
                retire(self.warehouse, cluster, hour(last + 1))
        else:
            retire(self.warehouse, cluster, hour(last + 1))
            self.snapshots[cluster, last + 1] = []
            self.retired.add((cluster, last + 1))
        self.check()

    @precondition(lambda self: len(self.snapshots) > 3)
    @rule(before=st.sampled_from([1, 2, 26, 60]), tables=st.sampled_from([(), ("images",), ("taints", "labels")]))
    def prune(self, before, tables):
        prune(self.warehouse, hour(before), tables)
        if observed := [key[1] for key in self.snapshots if key not in self.retired]:
            had, before = self.horizons, min(before, max(observed))
            self.horizons = had | {table: max(before, had.get(table, 0)) for table in tables or model.COLUMNS}
            if len(self.warehouse.manifest().prunes) > len(self.earlier_horizons):
                self.earlier_horizons.append(had)
            else:
                assert self.horizons == had
        self.check()

    @precondition(lambda self: self.earlier_horizons)
    @rule()
    def undo(self):
        prune(self.warehouse, undo=True)
        self.horizons = self.earlier_horizons.pop()
        self.check()

    @precondition(lambda self: self.snapshots)
    @rule(data=st.data(), new=st.sampled_from("abc"))
    def rename(self, data, new):
        old = data.draw(st.sampled_from(sorted(self.snapshots)))[0]
        try:
            rename(self.warehouse, old, new)
        except NodeledgerError:
            assert new in self.failed | {cluster for cluster, _ in self.snapshots}
        else:
            assert new not in {cluster for cluster, _ in self.snapshots}
            self.snapshots = {(new if c == old else c, at): found for (c, at), found in self.snapshots.items()}
            self.retired = {(new if c == old else c, at) for c, at in self.retired}
            earlier = {name: new if now == old else now for name, now in self.renames.items() if name != new}
            self.renames = earlier | {old: new}
            self.forgotten = [(new if c == old else c, *rest) for c, *rest in self.forgotten]
            self.failed = {new if c == old else c for c in self.failed}
        self.check()

    @precondition(lambda self: len(self.snapshots) > 2 and not self.scrubbed)
    @rule()
    def scrub(self):
        scrub(self.warehouse, "noise")
        self.scrubbed.add("noise")
        # The model joins versions across a horizon, and the warehouse does so only once it has both again.
        while self.earlier_horizons:
            prune(self.warehouse, undo=True)
            self.horizons = self.earlier_horizons.pop()
        self.check()


class OperatorsWithoutFacts(Operators):
    """Several times as many steps fit in the same time."""

    stores_facts = False


@pytest.fixture(autouse=True)
def _server(postgres, monkeypatch):
    monkeypatch.setattr(Operators, "server", postgres)


TestOperators, TestOperatorsWithoutFacts = Operators.TestCase, OperatorsWithoutFacts.TestCase
TestOperators.settings = settings(max_examples=2 * EFFORT, stateful_step_count=8)
TestOperatorsWithoutFacts.settings = settings(max_examples=4 * EFFORT, stateful_step_count=10)
