"""Promises 1 and 6: kill -9, a full disk, and loaders and readers side by side."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import count

import duckdb
import pytest

from nodeledger.maintain.verify import verify
from nodeledger.tables import TABLES
from nodeledger.times import now
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.location import Warehouse
from tests.support.nodes import hour, load, node, prepare_each, put, rows

pytestmark = pytest.mark.slow

COUNTS = (
    "select (select count(*) from nodes_history), (select count(*) from conditions), (select count(*) from snapshots)"
)
BEFORE, AFTER = [(2, 2, 1)], [(4, 3, 2)]

# Dies just before its Nth step of one sort. Every change that a load makes outside its scratch folder is such a step.
KILLED_LOAD = """
import os, signal, sys
from nodeledger.load.run import load_inbox
from nodeledger.publish import duckdb_file as copy

owner, name, left = {"copy": copy, "DuckDBFile": copy.DuckDBFile, "os": os}[sys.argv[2]], sys.argv[3], int(sys.argv[4])
real = getattr(owner, name)

def step(*arguments, **options):
    global left
    if "dir_fd" not in options and (name != "unlink" or ".scratch" not in str(arguments[0])):
        left -= 1
        if left == 0:
            os.kill(os.getpid(), signal.SIGKILL)
    return real(*arguments, **options)

setattr(owner, name, step)
load_inbox(sys.argv[1])
"""


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crash") / "warehouse"
    put(folder, "c", 0, [node("a"), node("b")])
    load(folder)
    put(folder, "c", 1, [node("a", ready="False"), node("b"), node("c")])
    return folder


def assert_whole_and_repaired(warehouse):
    found = rows(warehouse, COUNTS)
    assert found == AFTER or (found == BEFORE and Warehouse(warehouse).inbox.waiting())
    result = load(warehouse)
    assert (result.warnings, result.set_aside) == ([], {})
    assert rows(warehouse, COUNTS) == AFTER
    with duckdb.connect(warehouse / "nodeledger.duckdb", read_only=True) as copy:
        assert copy.sql(COUNTS).fetchall() == AFTER
    assert duckdb.sql(f"select count(*) from '{warehouse}/parquet/nodes/*.parquet'").fetchall() == [(4,)]
    manifest, storage = Warehouse(warehouse).manifest(), Warehouse(warehouse).storage
    named = manifest.file_names() | set(manifest.superseded)
    assert (set(storage.sizes("data/")), storage.sizes("inbox/")) == (named, {})


@pytest.mark.parametrize("step", ["os replace", "os rename", "os unlink", "copy sync_table", "DuckDBFile _commit"])
def test_kill_9_at_every_step_leaves_a_whole_load_or_none(template, tmp_path, step):
    for nth in count(1, 8 if step == "copy sync_table" else 1):
        warehouse = shutil.copytree(template, tmp_path / str(nth))
        process = subprocess.run([sys.executable, "-c", KILLED_LOAD, warehouse, *step.split(), str(nth)], check=False)
        if process.returncode == 0:
            break
        assert process.returncode == -signal.SIGKILL
        assert_whole_and_repaired(warehouse)
    assert nth > 1
    assert verify(tmp_path / "1") == []


@pytest.mark.parametrize("step", ["replace", "unlink"])
def test_kill_9_in_a_load_of_prepared_groups_and_shared_files_loses_nothing(template, tmp_path, step):
    """The second file has an entry that is set aside and one that waits for its time, so it is broken up."""
    prepared = shutil.copytree(template, tmp_path / "prepared")
    inbox, early = Warehouse(prepared).inbox, now() + timedelta(days=1)
    held = [(hour(0), json.dumps(node("d")).encode()), (hour(1), b"{}"), (early, b"{}")]
    _, bad, waiting = inbox.put_together([(Attempt("d", "Node", at), inbox.draft([text])) for at, text in held])
    prepare_each(prepared)
    for nth in count(1, 3):
        warehouse = shutil.copytree(prepared, tmp_path / str(nth))
        process = subprocess.run([sys.executable, "-c", KILLED_LOAD, warehouse, "os", step, str(nth)], check=False)
        assert rows(warehouse, COUNTS) in (BEFORE, [(5, 4, 3)])
        load(warehouse)
        inbox = Warehouse(warehouse).inbox
        assert (rows(warehouse, COUNTS), inbox.waiting(), list(inbox.aside())) == (
            [(5, 4, 3)],
            [waiting.name],
            [bad.name],
        )
        assert list(warehouse.glob("prepared/*")) == []
        if process.returncode == 0:
            break
    assert nth > 5


@pytest.mark.parametrize("nth", [1, 2, 9])
def test_a_first_load_that_is_killed_is_repaired(warehouse, nth):
    put(warehouse, "c", 0, [node("a"), node("b")])
    process = subprocess.run([sys.executable, "-c", KILLED_LOAD, warehouse, "os", "replace", str(nth)], check=False)
    assert process.returncode == -signal.SIGKILL
    load(warehouse)
    assert rows(warehouse, COUNTS) == BEFORE


@pytest.mark.parametrize("limit", [200, 3_000, 12_000, 100_000])
def test_a_disk_that_takes_no_more_bytes_leaves_a_whole_load_or_none(template, warehouse, limit):
    """A cap on file size makes real writes fail part-way: in the scratch folder, the manifest, or the DuckDB file."""
    shutil.copytree(template, warehouse)
    cap = f"resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))"
    script = f"import resource, nodeledger.cli; {cap}; nodeledger.cli.main()"
    process = subprocess.run([sys.executable, "-B", "-c", script, "load"], capture_output=True, text=True, check=False)
    assert "File too large" in process.stderr
    assert "Traceback" not in process.stderr
    assert_whole_and_repaired(warehouse)


def test_a_full_disk_at_any_sync_leaves_a_whole_load_or_none(template, tmp_path, monkeypatch):
    real = os.fsync
    for nth in count(1, 3):
        warehouse, calls = shutil.copytree(template, tmp_path / str(nth)), count(1)

        def fsync(descriptor, nth=nth, calls=calls):
            if next(calls) == nth:
                raise OSError(errno.ENOSPC, "No space left on device")
            real(descriptor)

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            try:
                load(warehouse)
                break
            except OSError:
                pass
        assert_whole_and_repaired(warehouse)
    assert nth > 5


def test_every_file_is_synced_before_its_rename_and_the_inbox_is_emptied_last(warehouse, monkeypatch):
    events, real = [], {name: getattr(os, name) for name in ("fsync", "replace", "unlink")}

    def watch(name, describe):
        monkeypatch.setattr(os, name, lambda *a, **k: (events.append((name, *describe(*a))), real[name](*a, **k))[1])

    watch("fsync", lambda descriptor: [os.fstat(descriptor).st_ino])
    watch("replace", lambda source, target: [os.stat(source).st_ino, target])
    watch("unlink", lambda path: [path])
    entry = put(warehouse, "c", 0, [node("a")])
    load(warehouse)
    renames = [(place, *event[1:]) for place, event in enumerate(events) if event[0] == "replace"]
    renames = [each for each in renames if each[2].suffix != ".duckdb"]  # A copy, made again if it is damaged.
    for place, inode, target in renames:
        assert events[place - 1] == ("fsync", inode) or ("fsync", inode) in events[:place]
        assert events[place + 1] == ("fsync", target.parent.stat().st_ino)
    names = [target.name for _, _, target in renames]
    commit = names.index("manifest.json")
    assert (names[0], "000000000001.json" in names[commit:]) == (entry.name, True)
    assert not [target for _, _, target in renames[commit:] if target.parent.name in TABLES]
    assert events.index(("unlink", warehouse / "inbox" / entry.name)) > renames[commit][0] + 1


def _nodeledger(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "nodeledger", *map(str, arguments)], capture_output=True, text=True, check=False
    )


def test_loaders_that_race_all_succeed_and_lose_nothing(anywhere):
    def collect(cluster):
        for at in range(3):
            put(anywhere, cluster, at, [node(f"{cluster}{at}")])
            result = _nodeledger("load", "--warehouse", anywhere)
            assert result.returncode == 0, result.stderr

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(collect, "abc"))
    assert rows(anywhere, COUNTS) == [(9, 3, 9)]
    assert verify(anywhere) == []


def test_a_reader_beside_a_writer_never_sees_half_a_load(anywhere):
    def write():
        for at in range(1, 5):
            put(anywhere, "c", at * 9, [node(f"n{at}-{n}") for n in range(20)])
            assert _nodeledger("load", "--warehouse", anywhere).returncode == 0

    put(anywhere, "c", 0, [node(f"n{n}") for n in range(20)])
    load(anywhere)
    seen = set()
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        while not writer.done():
            seen.update(rows(anywhere, COUNTS))
        writer.result()
    assert len(seen) > 2
    assert seen <= {(20 * loads, 20, loads) for loads in range(1, 6)}
