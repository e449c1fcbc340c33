"""Entries that share a file of the inbox still come and go one by one."""

import json
import threading
import zipfile

import pytest

import nodeledger
from nodeledger.config import Config
from nodeledger.demo.server import SimulatedFleet
from nodeledger.extract.api import fleet
from nodeledger.kinds import default_kinds
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.inbox import ASIDE, file_of
from nodeledger.warehouse.location import Warehouse
from tests.support.apiserver import eventually
from tests.support.faulty import page, refusal
from tests.support.nodes import hour, load, node, rows

NO_COPY = Config(duckdb="none")


def put_together(warehouse, *documents):
    inbox = Warehouse(warehouse).inbox
    drafts = [inbox.draft([json.dumps(document).encode()]) for document in documents]
    return inbox.put_together([(Attempt("c", "Node", hour(at)), draft) for at, draft in enumerate(drafts)])


def test_a_snapshot_costs_one_file_for_each_cluster(warehouse):
    with SimulatedFleet({"a": [node("a")], "b": []}) as simulated:
        nodeledger.snapshot(kubeconfig=simulated.write_kubeconfig("kubeconfig"), all_contexts=True, load=False)
    assert (len(list(warehouse.glob("inbox/*"))), len(Warehouse().inbox.waiting())) == (2, 2 * len(default_kinds()))


def test_the_nodes_are_saved_while_a_slow_list_of_another_kind_is_awaited(faulty, monkeypatch):
    def once_the_nodes_are_saved(handler):
        eventually(Warehouse().inbox.waiting)
        is_saved.set()
        refusal(403)(handler)

    is_saved = threading.Event()
    monkeypatch.setattr(fleet, "_UNSAVED_SECONDS", 0.1)
    faulty.paths["/api/v1/events"] = once_the_nodes_are_saved
    faulty.add("c", page("a"))
    result = nodeledger.snapshot(config=Config(kinds=["Node", "Event"]), load=False, timeout=20)
    assert (is_saved.is_set(), [attempt.error_class for attempt in result.attempts]) == (True, [None, "forbidden"])


def test_one_that_is_set_aside_takes_no_other_along(anywhere):
    _, bad, _ = put_together(anywhere, node("a"), {}, node("b"))
    inbox = Warehouse(anywhere).inbox
    assert list(load(anywhere, NO_COPY).set_aside) == [bad.name]
    assert (inbox.everything(), list(inbox.documents(ASIDE + bad.name))) == ([ASIDE + bad.name], [b"{}"])
    nodeledger.forget(anywhere, "c", hour(2))
    assert (list(load(anywhere, NO_COPY, retry=True).set_aside), rows(anywhere, "select node_name from nodes")) == (
        [bad.name],
        [("a",)],
    )


@pytest.mark.parametrize(("member", "loaded"), [("1/page-000000.json.zst", 2), ("entries.json", 0)])
def test_damage_sets_aside_only_what_it_reaches_and_keeps_every_byte(warehouse, member, loaded):
    path = warehouse / "inbox" / file_of(put_together(warehouse, *map(node, "abc"))[0].name)
    with zipfile.ZipFile(path) as archive:
        sound, part = path.read_bytes(), archive.read(member)
    path.write_bytes(damaged := sound.replace(part, bytes(len(part))))
    result = load(warehouse, NO_COPY)
    assert (len(result.loaded), len(result.set_aside)) == (loaded, 3 - loaded)
    for kept in warehouse.glob("inbox/**/*.zip"):
        assert kept.read_bytes() == damaged
    for kept in warehouse.glob("inbox/**/*.zip"):
        kept.write_bytes(sound)
    load(warehouse, NO_COPY, retry=True)
    assert rows(warehouse, "select node_name, valid_from from nodes_history order by 1") == list(
        zip("abc", map(hour, range(3)), strict=True)
    )


def test_replacing_one_leaves_the_others_and_none_of_its_old_bytes(warehouse):
    first, second = put_together(warehouse, node("a"), node("secret"))
    inbox = Warehouse(warehouse).inbox
    inbox.replace(second.name, second.attempt, [b"{}"])
    assert sorted(path.name for path in warehouse.glob("inbox/*")) == inbox.waiting() == [first.name, second.name]
    assert [json.loads(document) for name in inbox.waiting() for document in inbox.documents(name)] == [node("a"), {}]
    assert inbox.attempts(inbox.waiting()) == dict([first, second])
