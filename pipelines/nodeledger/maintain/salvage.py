"""Finding the rows of a damaged file in whatever else holds them.

Between two corrections of the past, rows only begin and end. So a row that an earlier state has, and that has not ended
since, is still true. If as many are found as the manifest counted in the file, they are all of its rows.
"""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Self

import duckdb
import msgspec

from nodeledger.errors import NodeledgerError
from nodeledger.publish.duckdb_file import is_locked
from nodeledger.warehouse import commits, iceberg_copies
from nodeledger.warehouse.engine import identifier, literal, no_rows, scalar, scan, timestamp
from nodeledger.warehouse.location import DUCKDB_FILE
from nodeledger.warehouse.manifest import DataFile, generation
from nodeledger.warehouse.partitions import partitions
from nodeledger.warehouse.transaction import Transaction, damage, is_intact


class _CopyState(msgspec.Struct):
    files: dict[str, list[DataFile]]


def same_bytes(tx: Transaction, table: str, file: DataFile) -> str | None:
    """Restore a file from another with its checksum, and name that one."""
    storage = tx.warehouse.storage
    folders = (f"parquet/{table}/", f"data/{table}/", f"{iceberg_copies.FOLDER}{table}/")
    for name, size in (each for folder in folders for each in storage.sizes(folder).items()):
        if size == file.size and is_intact(tx.warehouse, name, file):
            path = tx.temporary("parquet")
            with storage.open(name) as source, path.open("wb") as target:
                shutil.copyfileobj(source, target)
            tx.restore(file, path)
            return name
    return None


def overlapping(files: list[DataFile]) -> list[list[DataFile]]:
    """In groups that are rebuilt together, since their rows cannot be told apart by time. The open rows come last."""
    groups: list[list[DataFile]] = []
    reached = None
    for low, high, _, file in sorted((f.low, f.high, f.name, f) for f in files if f.low and f.high):
        if reached is None or low > reached:
            groups.append([])
        groups[-1].append(file)
        reached = max(high, reached or high)
    return groups + [part.files for part in partitions([f for f in files if f.span == "current"]) if part.files]


class Salvage:
    """Used in a `with` block, before the transaction is migrated: rows keep the columns that they were stored with."""

    def __init__(self, tx: Transaction, duckdb_path: str | None) -> None:
        folder = tx.warehouse.storage.folder
        self._tx, self._path = tx, Path(duckdb_path) if duckdb_path else folder and folder / DUCKDB_FILE
        self._incomplete: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._tx.connection.execute("detach database if exists salvaged")

    def rebuild(self, table: str, files: list[DataFile], damaged: list[DataFile]) -> tuple[str | None, int]:
        """Replace some of a table's damaged files. Returns where most of their rows were, and how many are missing."""
        tx, expected, declared = self._tx, sum(file.rows for file in files), self._tx.registry.tables[table]
        columns = ", ".join(map(identifier, tx.base.columns_of(table)))
        empty = f"select {columns} from ({no_rows(declared)})"
        sound = [file for file in tx.manifest.files[table] if file not in damaged]
        others = tx.scan(sound) if sound else empty
        times = [time for file in files for time in (file.low, file.high) if time]
        tx.connection.execute(f"create or replace table best as {empty}")
        [part] = partitions(tx.manifest.current(table), [files[0].first_cluster])
        best, most = None, 0
        for source, rows, is_exact in chain(self._in_copy(table), self._in_commits(table, files)) if expected else ():
            if times:
                within = f"{declared.end_column} between {timestamp(min(times))} and {timestamp(max(times))}"
                query = f"select {columns} from ({rows}) where {within} except all (from ({others}) where {within})"
            elif is_exact:
                query = f"select {columns} from ({rows}){' where valid_to is null' * (declared.role == 'history')}"
            elif declared.role == "history" and table not in self._incomplete:
                opened = f"select {columns} from ({rows}) where valid_to is null"
                query = f"{opened} except all select * replace (null::timestamptz as valid_to) from ({others})"
            else:
                continue
            if not times and len(tx.manifest.current(table)) > 1:
                query = f"from ({query}) where {part.holds()} except all from ({others}) where valid_to is null"
            with suppress(duckdb.IOException, duckdb.CatalogException, duckdb.BinderException):
                tx.connection.execute(f"create or replace table found as {query}")
                if most < (count := scalar(tx.connection, "select count(*) from found")) <= expected:
                    tx.connection.execute("drop table best; alter table found rename to best")
                    best, most = source, count
            if most == expected:
                break
        tx.replace(table, files, [])
        if times:
            tx.append(tx.connection, table, "select * from best")
        else:
            tx.replace_partition(tx.connection, table, part._replace(files=[]), "select * from best")
        if most < expected:
            self._incomplete.add(table)  # It can no longer be told which of the earlier open rows have ended.
        return best if expected else "nothing, as it was empty", expected - most

    def _in_copy(self, table: str) -> Iterator[tuple[str, str, bool]]:
        """The DuckDB file records which files it was filled from."""
        tx = self._tx
        if not (self._path and self._path.exists()) or tx.base.settings.duckdb != "tables":
            return
        try:
            tx.connection.execute(f"attach if not exists {literal(str(self._path))} as salvaged (read_only)")
            state = scalar(tx.connection, "select state from salvaged.internal.state")
            filled_from = msgspec.json.decode(state, type=_CopyState).files
        except (duckdb.Error, msgspec.DecodeError) as error:
            if is_locked(error):
                raise NodeledgerError(
                    f"{self._path} may hold the damaged rows, and another program has it open. Close that, and run "
                    "this again."
                ) from None
            return
        rows = f"select * from salvaged.main.{table}{'_history' * (tx.registry.tables[table].role == 'append_only')}"
        if tx.registry.tables[table].role == "history":
            rows += f" union all select * from salvaged.internal.{table}_ended"
        is_exact = set(filled_from.get(table, ())) == set(tx.base.files[table])
        if is_exact or self._is_earlier_state(filled_from):
            yield str(self._path), rows, is_exact

    def _is_earlier_state(self, files: dict[str, list[DataFile]]) -> bool:
        """Whether a copy that is behind was made from a commit of this warehouse since its last correction."""
        base, names = self._tx.base, {file.name for group in files.values() for file in group}
        return base.format > 1 and any(
            names <= manifest.file_names() and base.last_correction <= max(map(generation, names)) <= base.generation
            for manifest in commits.recent(self._tx.warehouse.storage)
        )

    def _in_commits(self, table: str, wanted: list[DataFile]) -> Iterator[tuple[str, str, bool]]:
        tx, tried = self._tx, []
        for manifest in commits.recent(tx.warehouse.storage):
            if tx.base.last_correction <= manifest.generation < tx.base.generation:
                files = manifest.current(table)
                if wanted[0].low:
                    files = manifest.select(table, current=False, since=wanted[0].low)
                if files not in tried:
                    tried.append(files)
                    if sound := [file for file in files if not damage(tx.warehouse, file)]:
                        rows = scan(tx.warehouse.storage.url(file.name) for file in sound)
                        yield f"the files of commit {manifest.generation}", rows, False
