"""Damaged files and old manifests: what `status` shows, and what `repair` makes of them."""

import io
import re
import shutil
import subprocess
from pathlib import Path

import duckdb
import pytest

import nodeledger
from nodeledger.analytics.connection import Reader
from nodeledger.config import NO_CONFIG, Config
from nodeledger.load.commit import transact
from nodeledger.registry import built_in
from nodeledger.warehouse.location import Warehouse
from tests.support.nodes import commit_numbers, hour, load, node, put, rows
from tests.support.releases import unpack_format

pytestmark = pytest.mark.slow

MANUAL = Path(__file__).parents[3] / "docs/maintenance.md"


def snapshot_at(warehouse, at):
    fleet = [node("a", labels={"token": "hunter2"}), node("b", ready=str(at % 2 == 0)), node(f"n{at}")]
    put(warehouse, "prod", at, fleet)


def fill(warehouse, config):
    put(warehouse, "quiet", 0, [node("z")])
    for times in ((0, 1), (2,), (3,)):
        for at in times:
            snapshot_at(warehouse, at)
        load(warehouse, config)
    return warehouse


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return fill(tmp_path_factory.mktemp("repair") / "warehouse", Config())


@pytest.fixture
def filled(template, warehouse):
    return shutil.copytree(template, warehouse)


def history(warehouse):
    with Reader(warehouse) as reader:
        tables = [*(f"{name}_history" for name in built_in().of_kinds), "snapshots", "settings", "cluster_tags"]
        return {name: sorted(map(repr, reader.query(f"from {name}").fetchall())) for name in tables}


def spoil(warehouse, files):
    """As on a disk, where parquet/ has hard links, the mirror's copy is damaged too."""
    storage = Warehouse(warehouse).storage
    for file in files:
        content = bytearray(storage.read(file.name))
        content[len(content) // 2] ^= 0xFF
        mirrored = file.name.replace("data/", "parquet/")
        for name in {file.name} | ({mirrored} & storage.sizes("parquet/").keys()):
            storage.put(name, io.BytesIO(content))


def stored(warehouse):
    storage = Warehouse(warehouse).storage
    return storage.read("manifest.json"), storage.sizes("data/"), storage.sizes("parquet/")


def test_status_shows_that_loads_fail_until_the_file_is_repaired(filled, cli):
    before = history(filled)
    spoil(filled, Warehouse(filled).manifest().current("conditions"))
    snapshot_at(filled, 4)
    assert "nodeledger repair" in cli("load").stderr
    table, metrics = cli("status"), cli("status", "-o", "prometheus")
    assert (table.exit_code, "loads fail" in table.stderr, "prod" in table.stdout) == (1, True, True)
    assert (metrics.exit_code, "\nnodeledger_load_failing 1\n" in metrics.stdout) == (0, True)

    untouched = stored(filled)
    dry = cli("repair", "--dry-run")
    assert stored(filled) == untouched
    real = cli("repair")
    assert (dry.exit_code, real.exit_code, dry.stdout) == (0, 0, real.stdout)
    assert re.search(r"conditions: rebuilt .*nodeledger.duckdb, 4 of 4 rows.\nChecked conditions", real.stdout)
    assert history(filled) == before
    assert [cli(command).exit_code for command in ("status", "load", "verify")] == [0, 0, 0]
    assert rows(filled, "select max(taken_at) from snapshots") == [(hour(4),)]
    assert "nothing to repair" in cli("repair").stderr


def test_every_file_at_once_is_rebuilt_from_the_duckdb_file(filled, cli):
    before = history(filled)
    spoil(filled, [file for files in Warehouse(filled).manifest().files.values() for file in files])
    assert "\nnodeledger_load_failing 1\n" in cli("status", "-o", "prometheus").stdout
    assert nodeledger.repair(filled).lost == []
    assert (history(filled), nodeledger.verify(filled)) == (before, [])


def test_a_missing_file_comes_back_from_the_mirror_and_a_damaged_mirror_from_its_file(anywhere):
    before = history(fill(anywhere, Config(duckdb="none")))
    storage, manifest = Warehouse(anywhere).storage, Warehouse(anywhere).manifest()
    storage.delete([manifest.current("nodes")[0].name])
    [labels] = manifest.current("labels")
    storage.put(mirrored := labels.name.replace("data/", "parquet/"), io.BytesIO(bytes(labels.size)))
    restored, replaced = nodeledger.repair(anywhere).done
    assert ("with the right checksum" in restored, mirrored in replaced) == (True, True)
    assert (history(anywhere), nodeledger.verify(anywhere)) == (before, [])
    assert storage.read(mirrored) == storage.read(labels.name)


def test_earlier_commits_rebuild_a_file_whose_rows_they_all_hold(filled):
    put(filled, "prod", 4, [node("a", labels={"token": "hunter2"})])
    load(filled, Config(duckdb="none"))
    before = history(filled)
    spoil(filled, Warehouse(filled).manifest().current("nodes"))
    assert f"from the files of commit {commit_numbers(filled)[3]}, 2 of 2 rows" in nodeledger.repair(filled).done[0]
    assert history(filled) == before


@pytest.mark.parametrize(
    ("table", "is_open", "named"),
    [
        ("conditions", True, "conditions: 2 of the rows that were open at 2026-01-01T03:00:00Z, among prod, quiet."),
        ("nodes", True, "nodes: 2 of the rows that were open at 2026-01-01T03:00:00Z, among prod, quiet."),
        ("nodes", False, "nodes: 2 of the rows that ended from 2026-01-01T03:00:00Z to 2026-01-01T03:00:00Z, of prod."),
        ("snapshots", False, "snapshots: 1 of the rows that are dated from 2026-01-01T03:00:00Z"),
    ],
)
def test_rows_that_are_gone_are_named_and_only_force_goes_on_without_them(filled, cli, table, is_open, named):
    (filled / "nodeledger.duckdb").unlink()
    manifest = Warehouse(filled).manifest()
    spoil(filled, manifest.current(table) if is_open else manifest.select(table, current=False, since=hour(3)))
    untouched, refused = stored(filled), cli("repair")
    assert (refused.exit_code, named in refused.stderr, stored(filled)) == (1, True, untouched), refused.stderr
    forced = cli("repair", "--force")
    assert (forced.exit_code, named in forced.stdout, "warning" in forced.stderr) == (0, True, False), forced.stderr
    put(filled, "prod", 4, [node("a"), node("b", ready="False")])
    put(filled, "prod", 2.5, [node("b")])
    assert len(load(filled).set_aside) == (table != "conditions")
    assert nodeledger.verify(filled) == []
    assert rows(filled, "select node_name from conditions order by all") == [("a",), ("b",), ("z",)]
    assert rows(filled, "select key from settings where name = 'lost'") == [(table,)]


def test_repair_never_brings_back_a_scrubbed_value_or_an_old_name(filled, tmp_path):
    old_copy = shutil.copy(filled / "nodeledger.duckdb", tmp_path / "old.duckdb")
    old_manifest = (filled / "manifest.json").read_bytes()
    nodeledger.scrub(filled, "token", redact=True)
    assert commit_numbers(filled) == [0, Warehouse(filled).manifest().last_scrub]
    shutil.copy(old_copy, filled / "nodeledger.duckdb")
    spoil(filled, Warehouse(filled).manifest().current("labels"))
    (filled / "manifest.json").write_bytes(old_manifest)
    assert len(nodeledger.repair(filled, force=True).lost) == 1
    assert rows(filled, "from labels_history") == []

    nodeledger.rename(filled, "prod", "live", Config(duckdb="none"))
    spoil(filled, Warehouse(filled).manifest().current("conditions"))
    with pytest.raises(nodeledger.NodeledgerError, match="conditions: 4 of the rows"):
        nodeledger.repair(filled)


def test_a_duckdb_file_that_was_edited_fails_the_proof(filled):
    with duckdb.connect(filled / "nodeledger.duckdb") as copy:
        copy.execute("update conditions set node_uid = 'nobody' where node_name = 'a'")
    spoil(filled, Warehouse(filled).manifest().current("conditions"))
    with pytest.raises(nodeledger.NodeledgerError, match="fails its checks"):
        nodeledger.repair(filled)


def test_damage_to_what_is_kept_for_undo_stops_the_undo_and_no_load(filled, cli):
    nodeledger.prune(filled, hour(2.5))
    [prune] = Warehouse(filled).manifest().prunes
    spoil(filled, prune.files["nodes"])
    commands = ("load", "verify", "prune --undo", "repair", "repair --force", "verify")
    assert [cli(*command.split()).exit_code for command in commands] == [0, 1, 1, 1, 0, 0]


@pytest.mark.parametrize("slip", ["old", "damaged", "missing"])
def test_a_wrong_manifest_deletes_nothing_and_repair_returns_to_the_newest_commit(anywhere, cli, slip):
    before, storage = history(fill(anywhere, Config(duckdb="none"))), Warehouse(anywhere).storage
    files = storage.sizes("data/")
    storage.delete(["manifest.json"])
    if slip != "missing":
        storage.put("manifest.json", io.BytesIO(storage.read("manifests/000000000001.json") if slip == "old" else b"{"))
    snapshot_at(anywhere, 4)
    for command in ("load", "status", "verify", "retire prod"):
        result = cli(*command.split(), "--warehouse", anywhere)
        assert (result.exit_code, "nodeledger repair" in result.output) == (1, True), command
    assert storage.sizes("data/") == files
    assert f"returned to commit {commit_numbers(anywhere)[3]}," in cli("repair", "--warehouse", anywhere).stdout
    assert history(anywhere) == before
    assert len(load(anywhere).loaded) == 1
    assert nodeledger.verify(anywhere) == []


def test_an_old_manifest_is_noticed_and_mended_with_no_copies_of_the_manifests(filled, cli):
    """As on a warehouse of format 1."""
    nodeledger.rename(filled, "quiet", "calm")
    nodeledger.prune(filled, hour(1.5))
    before = history(filled)
    shutil.copy(filled / "manifests/000000000001.json", filled / "manifest.json")
    newest = commit_numbers(filled)[5]
    shutil.rmtree(filled / "manifests")
    assert f"has reached commit {newest}" in cli("load").stderr
    assert "those of parquet/" in cli("repair").stdout
    assert (history(filled), nodeledger.verify(filled)) == (before, [])


def test_a_released_warehouse_is_repaired_and_migrated_in_one_commit(tmp_path):
    sound, damaged = (unpack_format(1, tmp_path / name) for name in ("sound", "damaged"))
    manifest = Warehouse(damaged).manifest()
    spoil(damaged, [file for name in ("nodes", "conditions", "snapshots", "settings") for file in manifest.files[name]])
    assert "migrated" in nodeledger.repair(damaged).warnings[0]
    load(damaged)
    transact(Warehouse(sound), NO_CONFIG, lambda tx, change: None)  # Migrated before its inbox is loaded, as the other.
    load(sound)
    assert (history(damaged), nodeledger.verify(damaged)) == (history(sound), [])


@pytest.mark.skipif(not shutil.which("rsync"), reason="rsync is not on PATH")
def test_the_documented_backup_is_whole_though_a_load_runs_in_the_middle_of_it(filled, tmp_path):
    def shell(lines):
        subprocess.run(["sh", "-e", "-c", "\n".join(lines)], check=True)

    recipe = re.search(r"```sh\n(mkdir -p backup.*?)```", MANUAL.read_text(), re.DOTALL)[1].splitlines()
    nodeledger.prune(filled, hour(1.5))
    snapshot_at(filled, 4)
    shell(recipe[:3])
    load(filled)
    nodeledger.rederive(filled, Config(stale_after="1h"))
    shell(recipe[3:])
    backup = tmp_path / "backup"
    for each in (backup, filled):
        load(each, Config(stale_after="1h"))
        nodeledger.prune(each, undo=True)
    assert (history(backup), nodeledger.verify(backup)) == (history(filled), [])
