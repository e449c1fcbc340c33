"""Finding the newest manifest, when manifest.json is old, damaged or missing."""

from collections import defaultdict
from contextlib import closing
from typing import NamedTuple

import duckdb
import msgspec

from nodeledger.declaration import Declaration
from nodeledger.errors import NodeledgerError
from nodeledger.registry import registry_of
from nodeledger.tables import Table
from nodeledger.times import parse_time
from nodeledger.warehouse import commits
from nodeledger.warehouse.engine import Connection, open_engine, scan
from nodeledger.warehouse.location import Damaged, Warehouse
from nodeledger.warehouse.manifest import FORMAT, DataFile, Manifest, generation
from nodeledger.warehouse.storage import MANIFEST
from nodeledger.warehouse.transaction import checksum


class Found(NamedTuple):
    manifest: Manifest
    token: str | None
    done: list[str]
    lost: list[str]
    is_rebuilt: bool = False


def newest_manifest(warehouse: Warehouse) -> Found:
    storage = warehouse.storage
    proven = commits.newest_generation(storage)
    try:
        stored, token = warehouse.checkout()
        if stored.generation >= proven:
            return Found(stored, token, [], [])
        known = [stored]
    except Damaged:
        known = []
    try:
        actual: str | None = storage.read_manifest()[1]
    except FileNotFoundError:
        actual = None
    best = max([*known, *commits.recent(storage)], key=lambda manifest: manifest.generation, default=None)
    if best is None:
        raise NodeledgerError(
            f"{warehouse}: nothing here can take the place of {MANIFEST}, which says what is redacted. Copy it from a "
            "backup, however old, and run this again."
        )
    done = [f"{MANIFEST}: returned to commit {proven}, the newest."]
    if best.generation >= proven:
        return Found(best, actual, done, [])
    if mirrored := _from_mirror(warehouse, best, proven):
        settings = f"Its files are those of parquet/, and its settings and rules those of commit {best.generation}."
        return Found(mirrored, actual, [f"{done[0]} {settings}"], [], is_rebuilt=True)
    done = [f"{MANIFEST}: returned to commit {best.generation}, the newest that is whole."]
    lost = [
        f"Whatever was loaded or changed after commit {best.generation}, up to commit {proven}. Any scrub among that "
        "must be redone."
    ]
    return Found(msgspec.structs.replace(best, generation=proven, last_correction=proven), actual, done, lost)


def _from_mirror(warehouse: Warehouse, old: Manifest, newest: int) -> Manifest | None:
    """parquet/ names every file of the last commit. Format 1 kept no other record of them."""
    storage = warehouse.storage
    files: dict[str, list[DataFile]] = defaultdict(list)
    with closing(open_engine()) as connection:
        storage.attach(connection)
        try:
            mirrored = {copy: size for copy, size in sorted(storage.sizes("parquet/").items()) if generation(copy)}
            stored = scan(storage.url(copy) for copy in mirrored if copy.startswith("parquet/settings/"))
            settings = connection.execute(stored).fetchall()
            # A custom table that the old manifest does not know would be swept away.
            custom = (
                msgspec.json.decode(text, type=Declaration) for name, _, text in settings if name == "custom_kind"
            )
            registry = registry_of(tuple(custom))
            for copy, size in mirrored.items():
                if table := registry.tables.get(copy.split("/")[1]):
                    files[table.name].append(_describe(warehouse, connection, table, copy, size))
            if not {name for name in old.files if name in old.registry.of_kinds} | {"snapshots"} <= files.keys():
                return None
            rows = {table: scan([storage.url(found[0].name)]) for table, found in files.items()}
            columns = {table: connection.sql(query).columns for table, query in rows.items()}
        except (duckdb.Error, FileNotFoundError):
            return None
    scrubbed = {
        f"{action}_{which}": tuple(
            sorted(key for name, key, value in settings if (name, value) == ("scrubbed", action))
        )
        for action in ("ignore", "redact")
        for which in ("labels", "annotations")
    }
    return msgspec.structs.replace(
        old,
        format=old.format if all(old.columns_of(table) == names for table, names in columns.items()) else FORMAT,
        generation=newest,
        last_correction=newest,
        catalog="",
        files=dict(files),
        columns=columns,
        custom_kinds=registry.custom,
        prunes=[],
        forgotten=[],
        superseded={},
        horizons={key: parse_time(value) for name, key, value in settings if name == "horizon"},
        renames={key: value for name, key, value in settings if name == "renamed"},
        scrubbed=msgspec.structs.replace(old.scrubbed, **scrubbed),
    )


def _describe(warehouse: Warehouse, connection: Connection, table: Table, copy: str, size: int) -> DataFile:
    name = "data/" + copy.removeprefix("parquet/")
    is_current = name.rpartition("/")[2].startswith("current")
    end = "null::timestamptz" if is_current else table.end_column
    query = f"select count(*), min({end}), max({end}) from ({scan([warehouse.storage.url(name)])})"
    [(rows, low, high)] = connection.execute(query).fetchall()
    with warehouse.storage.open(name) as file:
        return DataFile(name, "current" if is_current else "load", rows, size, checksum(file), low, high)
