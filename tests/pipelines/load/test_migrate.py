"""Moving a released warehouse to this format, and what collectors and loaders of other releases meet."""

import json
import signal
import subprocess
import sys
from itertools import count

import duckdb
import pytest

from nodeledger.config import Config
from nodeledger.errors import NodeledgerError
from nodeledger.load.limits import limit
from nodeledger.maintain.verify import verify
from nodeledger.tables import TABLES
from nodeledger.warehouse.location import Warehouse
from tests.support.nodes import load, node, put, rows
from tests.support.releases import released_rows, unpack_format

# Dies just before its Nth rename. A migration writes dozens of files in a row to one folder, and two of them count.
KILLED_LOAD = """
import os, signal, sys
from pathlib import Path
from nodeledger.load.run import load_inbox

real, left, folders = os.replace, int(sys.argv[2]), []

def step(source, target, **options):
    global left
    folders.append(Path(os.path.relpath(target, sys.argv[1])).parts[0])
    left -= folders[-3:] != folders[-1:] * 3
    if left == 0:
        os.kill(os.getpid(), signal.SIGKILL)
    return real(source, target, **options)

os.replace = step
load_inbox(sys.argv[1])
"""


def edit_manifest(warehouse, change):
    path = warehouse / "manifest.json"
    manifest = json.loads(path.read_text())
    change(manifest)
    path.write_text(json.dumps(manifest))


def test_only_the_first_real_write_migrates_and_says_so(cli, tmp_path):
    warehouse = unpack_format(1, tmp_path)
    assert "migrated" not in cli("rederive", "--dry-run").stderr
    assert Warehouse(warehouse).manifest().format == 1
    assert "migrated from format 1 to 3" in cli("load").stderr
    manifest = Warehouse(warehouse).manifest()
    assert (manifest.format, manifest.user_rules) == (3, 1)
    assert manifest.columns == {name: table.names for name, table in TABLES.items()}
    assert "migrated" not in cli("load").stderr


@pytest.mark.slow
def test_kill_9_at_every_step_of_a_migration_leaves_one_format_or_the_other(tmp_path):
    ended = "select count(*) from nodes_history where valid_to < '2026-01-07'"
    released = [(sum(bool(row["valid_to"]) for row in released_rows(1)["nodes_history"]),)]
    formats = set()
    for nth in count(1):
        warehouse = unpack_format(1, tmp_path / str(nth))
        process = subprocess.run([sys.executable, "-c", KILLED_LOAD, warehouse, str(nth)], check=False)
        if process.returncode == 0:
            break
        assert process.returncode == -signal.SIGKILL
        formats.add(Warehouse(warehouse).manifest().format)
        assert rows(warehouse, ended) == released
        load(warehouse, Config(duckdb="none"))
        assert rows(warehouse, "select node_name from nodes where cluster = 'prod' order by all") == [("a",), ("d",)]
    assert formats == {1, 3}
    assert verify(tmp_path / str(nth - 1) / "warehouse") == []


def test_a_column_of_a_later_release_is_read_around_and_never_dropped(warehouse):
    put(warehouse, "c", 0, [node("a")])
    load(warehouse)
    edit_manifest(warehouse, lambda manifest: manifest["columns"]["nodes"].append("colour"))
    assert rows(warehouse, "select node_name from nodes") == [("a",)]
    with pytest.raises(NodeledgerError, match=r"nodes has the column colour.*Upgrade"):
        load(warehouse)


def test_a_collector_minds_only_the_format_of_the_inbox(tmp_path):
    warehouse = unpack_format(1, tmp_path)
    edit_manifest(warehouse, lambda manifest: manifest.update(format=99, files="of another shape"))
    Warehouse(warehouse).admit(Config())
    edit_manifest(warehouse, lambda manifest: manifest.update(inbox_format=2))
    with pytest.raises(NodeledgerError, match="the inbox has format 2"):
        Warehouse(warehouse).admit(Config())


def test_a_kind_of_a_later_release_is_kept_until_a_loader_knows_it(warehouse):
    later = put(warehouse, "c", 0, [{"metadata": {"name": "g"}}], kind="Gadget")
    put(warehouse, "c", 0, [node("a")])
    result = load(warehouse)
    assert (len(result.loaded), "Upgrade nodeledger" in result.set_aside[later.name].message) == (1, True)
    assert (warehouse / "inbox/set-aside" / later.name).exists()


@pytest.mark.parametrize(
    ("machine", "config", "expected"),
    [
        ({"threads": 16, "memory_limit": "8GB"}, Config(), (4, 400)),
        ({"threads": 1, "memory_limit": "400MB"}, Config(), (1, 200)),
        ({"threads": 1, "memory_limit": "400MB"}, Config(threads=6, memory_limit="2GB"), (6, 2000)),
    ],
)
def test_a_small_machine_lowers_the_default_limits_and_the_settings_replace_them(machine, config, expected):
    with duckdb.connect(config=machine) as connection:
        limit(connection, config)
        query = "select current_setting('threads'), parse_formatted_bytes(current_setting('memory_limit')) / 1e6"
        assert connection.sql(query).fetchall() == [pytest.approx(expected, rel=0.05)]


def test_work_that_outgrows_a_set_memory_limit_says_so_and_loses_nothing(warehouse):
    put(warehouse, "c", 0, [node("a")])
    with pytest.raises(NodeledgerError, match="memory_limit of 1MB"):
        load(warehouse, Config(memory_limit="1MB"))
    assert len(load(warehouse).loaded) == 1
