"""Bad inbox entries, bugs and Ctrl-C: each is told for what it is, and holds up nothing else."""

import errno
import os
import signal

import pytest

from nodeledger.config import Config
from nodeledger.flatten.objects import Flattener
from nodeledger.publish import parquet
from nodeledger.warehouse.inbox_file import BadEntry
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.storage import DiskStorage
from tests.support.nodes import load, node, put, rows

NO_COPY = Config(duckdb="none")
NAMES = "select node_name from nodes order by all"


def test_whichever_byte_of_an_entry_is_wrong_it_is_read_rightly_or_called_bad(warehouse):
    entry, inbox = put(warehouse, "c", 0, [node("a")]), Warehouse(warehouse).inbox
    path = warehouse / "inbox" / entry.name
    content, documents, bad = path.read_bytes(), list(inbox.documents(entry.name)), 0
    for place in range(len(content)):
        path.write_bytes(content[:place] + bytes([content[place] ^ 0xFF]) + content[place + 1 :])
        try:
            assert (inbox.attempt(entry.name), list(inbox.documents(entry.name))) == (entry.attempt, documents)
        except BadEntry:
            bad += 1
    assert bad > len(content) / 2


def test_an_entry_that_is_forbidden_or_has_a_damaged_directory_is_set_aside_alone(warehouse, monkeypatch, cli):
    forbidden, damaged, _ = (put(warehouse, name, 0, [node(name)]).name for name in "abc")
    path, real = warehouse / "inbox" / damaged, DiskStorage.open
    path.write_bytes(path.read_bytes()[:-6] + b"\xff\xff\xff\x7f\x00\x00")  # Where the directory is said to start.

    def open_as_another_user(storage, name):
        if name.endswith(forbidden):
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(storage, name)

    with monkeypatch.context() as patch:
        patch.setattr(DiskStorage, "open", open_as_another_user)
        assert set(load(warehouse, NO_COPY).set_aside) == {forbidden, damaged}
        assert "Permission denied" in cli("status").stderr
    assert rows(warehouse, NAMES) == [("c",)]
    assert cli("load", "--retry").exit_code == 3
    assert rows(warehouse, NAMES) == [("a",), ("c",)]


def test_a_bug_is_called_one_and_its_snapshot_waits_while_the_others_load(anywhere, monkeypatch, cli):
    for name in "ab":
        put(anywhere, name, 0, [node(name)])
    real = Flattener.add
    with monkeypatch.context() as patch:
        patch.setattr(Flattener, "add", lambda self, name, *rest: 1 / 0 if name == "a" else real(self, name, *rest))
        result = cli("load", "--warehouse", anywhere)
    assert (result.exit_code, "a bug in nodeledger (ZeroDivisionError in test_faults.py" in result.stderr) == (1, True)
    assert (rows(anywhere, NAMES), Warehouse(anywhere).inbox.aside()) == ([("b",)], {})
    assert [cli(command, "--warehouse", anywhere).exit_code for command in ("status", "load", "status")] == [1, 0, 0]
    assert rows(anywhere, NAMES) == [("a",), ("b",)]


@pytest.fixture
def press(warehouse, monkeypatch):
    """Has Ctrl-C pressed some times, just after a function has run."""
    put(warehouse, "c", 0, [node("a")])

    def arrange(owner, name, times=1):
        real = getattr(owner, name)

        def interrupted(*arguments):
            monkeypatch.setattr(owner, name, real)
            real(*arguments)
            for _ in range(times):
                signal.raise_signal(signal.SIGINT)

        monkeypatch.setattr(owner, name, interrupted)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
    yield arrange
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler


@pytest.mark.parametrize(
    ("step", "times", "status", "message", "is_loaded"),
    [
        ((Flattener, "add"), 1, 1, "Aborted", False),
        ((DiskStorage, "replace_manifest"), 1, 0, "Loaded 1 snapshot", True),
        ((parquet, "update"), 2, 3, "the change took place", True),
    ],
)
def test_ctrl_c_says_aborted_only_if_nothing_was_committed(
    warehouse, cli, press, step, times, status, message, is_loaded
):
    press(*step, times)
    result = cli("load")
    assert (result.exit_code, message in result.stderr, "Aborted" in result.stderr) == (status, True, not is_loaded)
    assert (warehouse / "manifest.json").exists() == is_loaded


def test_a_program_gets_its_interrupt_once_the_load_is_whole(warehouse, press):
    press(DiskStorage, "replace_manifest")
    with pytest.raises(KeyboardInterrupt):
        load(warehouse, NO_COPY)
    assert (os.listdir(warehouse / "inbox"), (warehouse / "parquet/nodes").exists()) == ([], True)
