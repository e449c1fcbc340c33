"""A warehouse may share its folder with a user's files, and deletes only what it wrote."""

import io
import os

import pytest

from nodeledger.config import Config
from nodeledger.demo import run as demo
from nodeledger.maintain.scrub import scrub
from nodeledger.maintain.verify import verify
from nodeledger.warehouse.location import Warehouse
from tests.support.nodes import load, node, put, rows

NO_COPY = Config(duckdb="none")
MINE = [
    "data/sales-2026-01-15.parquet",
    "data/nodes/sales-2026-11-15.parquet",
    "parquet/clusters/2026/sales-2026-11-15.parquet",
    "parquet/snapshots/notes.txt",
    "manifests/2026.json",
    "status/notes.txt",
    ".scratch/notes.txt",
]


def leave(storage, names):
    for name in names:
        storage.put(name, io.BytesIO(b"mine"))


def test_loads_and_a_scrub_leave_a_users_files(anywhere):
    storage = Warehouse(anywhere).storage
    leave(storage, MINE)
    for at in range(2):
        put(anywhere, "c", at, [node("a", labels={"k": str(at)})])
        assert load(anywhere, NO_COPY).warnings == []
    scrub(anywhere, "k")
    assert [storage.read(name) for name in MINE] == [b"mine"] * len(MINE)
    assert storage.sizes("data/").keys() - set(MINE) == Warehouse(anywhere).manifest().file_names()
    assert rows(anywhere, "select count(*) from snapshots") == [(2,)]
    assert [(finding.check, finding.table) for finding in verify(anywhere)] == [("mirror", "clusters")]


def test_verify_names_a_users_file_that_a_glob_of_the_mirror_would_read(warehouse):
    put(warehouse, "c", 0, [node("a")])
    load(warehouse, NO_COPY)
    leave(Warehouse(warehouse).storage, ["parquet/nodes/mine.parquet"])
    [finding] = verify(warehouse)
    assert finding.problem.startswith("parquet/nodes/mine.parquet is not nodeledger's")


@pytest.mark.parametrize(("name", "is_kept"), [(".partial-download", True), (f".partial-{'0' * 32}", False)])
def test_only_its_own_abandoned_writes_are_dropped(warehouse, name, is_kept):
    warehouse.mkdir()
    (warehouse / name).touch()
    os.utime(warehouse / name, (0, 0))
    with Warehouse(warehouse).storage.writing():
        assert (warehouse / name).exists() == is_kept


def test_the_demo_clears_all_that_it_wrote_and_nothing_else(warehouse):
    target = Warehouse(warehouse)
    target.admit(Config(demo=True))
    put(warehouse, "c", 0, [node("a")])
    load(warehouse)
    put(warehouse, "c", 1, [node("a")])
    leave(target.storage, mine := [*MINE, "inbox/notes.txt"])
    demo._clear(target)
    left = {path.relative_to(warehouse).as_posix() for path in warehouse.rglob("*") if path.is_file()}
    assert left - {".lock"} == {*mine, "DEMO"}
