"""Warehouses damaged on purpose."""

import json
import shutil

import pytest

from nodeledger.maintain.verify import verify
from nodeledger.publish import parquet
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.transaction import Transaction
from tests.support.nodes import load, node, put, rows

pytestmark = pytest.mark.slow

HALF_PAST = "timestamptz '2026-01-01 00:30:00Z'"
ONE = "timestamptz '2026-01-01 01:00:00Z'"
SPLIT = f"select * replace ({ONE} as valid_to) from t union all select * replace ({ONE} as valid_from) from t"


@pytest.fixture
def sound(warehouse):
    put(warehouse, "c", 0, [node("a", labels={"k": "v"}), node("b")])
    put(warehouse, "c", 1, [node("a", labels={"k": "v"})])
    load(warehouse)
    assert verify(warehouse) == []
    return Warehouse(warehouse)


@pytest.mark.parametrize(
    ("table", "damage", "check"),
    [
        ("nodes", "from t union all select * replace (not ready as ready) from t", "overlaps"),
        ("labels", "from t union all from t", "overlaps"),
        ("conditions", "select * replace (valid_from as valid_to) from t", "overlaps"),
        ("labels", SPLIT, "unjoined"),
        ("labels", "select * replace ('nobody' as node_uid) from t", "orphans"),
        ("conditions", "select * replace (null::timestamptz as valid_to) from t", "orphans"),
        ("labels", f"select * replace ({HALF_PAST} as valid_from) from t", "unobserved"),
        ("nodes", "from t where node_name = 'a'", "miscounted"),
        ("snapshots", "from t union all from t", "repeated_attempts"),
    ],
)  # fmt: skip
def test_wrong_rows_are_named(sound, cli, table, damage, check):
    with sound.storage.writing() as scratch:
        tx = Transaction(sound, scratch)
        tx.connection.execute(f"create table t as {tx.rows(table)}")
        tx.manifest.files[table] = [tx.write(tx.connection, table, damage, "current")]
        tx.commit()
        parquet.update(sound, tx.manifest)
    result = cli("verify", "-o", "json")
    assert result.exit_code == 1
    assert (check, table) in {(finding["check"], finding["table"]) for finding in json.loads(result.stdout)}


@pytest.mark.parametrize("damage", ["missing", "damaged"])
def test_a_missing_or_flipped_file_is_named_and_stops_loads_without_losing_them(sound, cli, damage):
    [file] = sound.manifest().current("nodes")
    path = sound.storage.folder / file.name
    if damage == "missing":
        path.unlink()
    else:
        path.write_bytes(path.read_bytes().replace(b"uid-a", b"uid-x"))
    result = cli("verify")
    assert (result.exit_code, f"{file.name} is {damage}" in result.stdout) == (1, True)
    put(sound, "c", 2, [node("z")])
    result = cli("load")
    assert (result.exit_code, file.name in result.stderr, "Traceback" in result.stderr) == (1, True, False)
    assert len(sound.inbox.waiting()) == 1


def test_a_mirror_that_is_behind_is_named_and_load_repairs_it(anywhere, cli):
    put(anywhere, "c", 0, [node("a")])
    load(anywhere)
    storage = Warehouse(anywhere).storage
    storage.delete(list(storage.sizes("parquet/nodes/")))
    assert [finding[:2] for finding in verify(anywhere)] == [("mirror", "nodes")]
    assert cli("load", "--warehouse", anywhere).exit_code == 0
    assert cli("verify", "--warehouse", anywhere).exit_code == 0


def test_a_lost_manifest_is_never_mistaken_for_a_new_warehouse(sound, cli):
    files = sound.storage.sizes("data/")
    (sound.storage.folder / "manifest.json").unlink()
    assert "no manifest.json" in cli("load").stderr
    assert sound.storage.sizes("data/") == files


def test_a_newer_format_is_not_written(sound, cli):
    path = sound.storage.folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    result = cli("load")
    assert (result.exit_code, "Upgrade nodeledger" in result.stderr) == (1, True)


@pytest.mark.parametrize("table", ["fingerprints", "node_lifetimes"])
def test_a_lost_cache_is_made_again(sound, table):
    sound.storage.delete([file.name for file in sound.manifest().current(table)])
    put(sound, "c", 2, [node("b")])
    assert len(load(sound).loaded) == 1
    assert verify(sound) == []


def test_a_backup_of_the_manifest_the_data_and_the_inbox_restores_everything(sound, warehouse, tmp_path):
    put(sound, "c", 2, [node("b")])
    backup = shutil.copytree(warehouse, tmp_path / "b", ignore=shutil.ignore_patterns("parquet", "*.duckdb", ".*"))
    for each in (sound, backup):
        load(each)
    assert verify(backup) == []
    assert rows(backup, "from nodes_history order by all") == rows(sound, "from nodes_history order by all")
