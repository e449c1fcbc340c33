"""One change to a warehouse. New files wait in a scratch folder, and nothing is visible until `commit`."""

import glob
import os
import uuid
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import IO, Literal

import msgspec
import xxhash

from nodeledger.errors import NodeledgerError
from nodeledger.tables import TABLES
from nodeledger.times import now
from nodeledger.warehouse.engine import Connection, identifier, literal, no_rows, open_engine, scan, timestamp
from nodeledger.warehouse.location import NoWarehouse, Warehouse
from nodeledger.warehouse.manifest import DataFile, Manifest, generation

GRACE = timedelta(hours=1)
"""How long a reader may go on using a manifest that has been replaced."""

Span = Literal["current", "load", "day", "month"]
_ENDS = {"snapshots": "taken_at", "node_lifetimes": "gone_at", "fleet_daily": "ts", "churn_daily": "day"}


def end_column(table: str) -> str:
    """The time that a table's files, other than the current one, are divided by."""
    return _ENDS.get(table, "valid_to")


def checksum(file: IO[bytes]) -> str:
    digest = xxhash.xxh3_64()
    while block := file.read(1 << 20):
        digest.update(block)
    return digest.hexdigest()


def damage(warehouse: Warehouse, file: DataFile) -> str | None:
    try:
        with warehouse.storage.open(file.name) as stored:
            if checksum(stored) == file.checksum:
                return None
        state = "is damaged: its checksum is wrong"
    except FileNotFoundError:
        state = "is missing"
    return f"{file.name} {state}. Restore it from a backup."


class Transaction:
    """Methods that take a `cursor` may run side by side, for different tables."""

    def __init__(self, warehouse: Warehouse, scratch: Path, **engine: object) -> None:
        self.warehouse, self.scratch = warehouse, scratch
        self._token: str | None
        try:
            self.base, self._token = warehouse.checkout()
        except NoWarehouse:
            self.base, self._token = Manifest(), None
        self.manifest = msgspec.structs.replace(self.base, files=dict(self.base.files))
        self.connection = open_engine(
            temp_directory=str(scratch / "spill"),
            preserve_insertion_order=False,
            # It would mark a column that happens to hold no NULL as required, and a table's files share one schema.
            disabled_optimizers="statistics_propagation",
            threads=min(os.cpu_count() or 1, 4),
            **engine,
        )
        warehouse.storage.attach(self.connection)
        self.lineage: dict[str, tuple[str, str]] = {}
        """For a current file that a merge wrote: the file that it replaced, and a table of the objects that differ."""
        self._fresh: dict[str, Path] = {}
        self._read: set[DataFile] = set()
        for table in TABLES.values():
            if table.name not in self.manifest.files:
                self.replace(table.name, [], [self.write(self.connection, table.name, no_rows(table), "current")])

    @property
    def changed(self) -> bool:
        return self.manifest != self.base

    def scan(self, files: Iterable[DataFile]) -> str:
        return scan(map(self.url, files))

    def url(self, file: DataFile) -> str:
        if fresh := self._fresh.get(file.name):
            return glob.escape(str(fresh))
        if file not in self._read and file.span == "current":
            self._check(file)
        self._read.add(file)
        return self.warehouse.storage.url(file.name)

    def rows(self, table: str, since: datetime | None = None) -> str:
        """A query for a table's open rows and those that end at or after `since`; without it, for every row."""
        query, end = self.scan(self.manifest.select(table, since=since)), end_column(table)
        return query if since is None else f"{query} where {end} is null or {end} >= {timestamp(since)}"

    def temporary(self, ending: str) -> Path:
        return self.scratch / f"{uuid.uuid4().hex}.{ending}"

    def values(self, columns: Mapping[str, str], rows: Iterable[Sequence[object]]) -> str:
        """A query for Python rows. Passing them as parameters is many times slower."""
        path = self.temporary("json")
        path.write_bytes(msgspec.json.Encoder().encode_lines(dict(zip(columns, row, strict=True)) for row in rows))
        types = ", ".join(f"{identifier(name)}: {literal(kind)}" for name, kind in columns.items())
        source = literal(glob.escape(str(path)))
        return f"select * from read_ndjson({source}, columns = {{{types}}}, hive_partitioning = false)"

    def write(self, cursor: Connection, table: str, query: str, span: Span) -> DataFile:
        """Write a file that no table has yet. Ended rows are sorted, since they are written once and kept for ever."""
        path = self.temporary("parquet")
        options = "compression zstd, compression_level 1, write_bloom_filter false"
        if span != "current":
            # A month has more nodes than the default dictionary holds, and a larger one is slow to set up.
            options = "compression zstd" + ", dictionary_size_limit 100000" * (span == "month")
            if table in TABLES:
                query = f"select * from ({query}) order by {', '.join(TABLES[table].order)}"
        [(rows,)] = cursor.execute(f"copy ({query}) to {literal(str(path))} (format parquet, {options})").fetchall()
        low = high = None
        if span != "current":
            end = end_column(table)
            written = scan([glob.escape(str(path))])
            [(low, high)] = cursor.execute(
                f"select min({end})::timestamptz, max({end})::timestamptz from ({written})"
            ).fetchall()
        label = "current" if low is None else f"{low.date()}"
        name = f"data/{table}/{label}-{self.base.generation + 1}-{path.stem[:16]}.parquet"
        self._fresh[name] = path
        with path.open("rb") as file:
            return DataFile(name, span, rows, path.stat().st_size, checksum(file), low, high)

    def replace(self, table: str, old: Iterable[DataFile], new: Iterable[DataFile]) -> None:
        dropped = {file.name for file in old}
        kept = [file for file in self.manifest.files.get(table, []) if file.name not in dropped]
        self.manifest.files[table] = kept + [file for file in new if file.rows or file.span == "current"]

    def set_current(self, cursor: Connection, table: str, query: str) -> None:
        self.replace(table, self.manifest.current(table), [self.write(cursor, table, query, "current")])

    def append(self, cursor: Connection, table: str, query: str) -> None:
        """Add ended rows. No file crosses the end of a month."""
        file = self.write(cursor, table, query, "load")
        if (
            file.low is None
            or file.high is None
            or (file.low.year, file.low.month) == (file.high.year, file.high.month)
        ):
            return self.replace(table, [], [file])
        month = f"date_trunc('month', {end_column(table)})::date"
        for (first,) in cursor.execute(f"select distinct {month} from ({self.scan([file])})").fetchall():
            part = f"{self.scan([file])} where {month} = {literal(str(first))}"
            self.replace(table, [], [self.write(cursor, table, part, "load")])
        return None

    def rewrite(self, cursor: Connection, table: str, files: Iterable[DataFile], query: str) -> None:
        """Pass each file through a query over `file`. The query must leave each row's end time as it is."""
        for file in list(files):
            rewritten = self.write(cursor, table, f"with file as ({self.scan([file])}) {query}", file.span)
            self.replace(table, [file], [rewritten])

    def drop_unused(self) -> None:
        """Free the scratch space of files that a later batch has already replaced."""
        live = self._live()
        for name in [name for name in self._fresh if name not in live]:
            self._fresh.pop(name).unlink()

    def commit(self, *, grace: timedelta = GRACE) -> None:
        """Store the new files, then replace the manifest. Raises Conflict if another writer was first."""
        self.drop_unused()
        storage, manifest, time, live = self.warehouse.storage, self.manifest, now(), self._live()
        for file in self._read:
            if file.span != "current" and file.name not in live:
                self._check(file)
        for name, path in self._fresh.items():
            storage.adopt(name, path)
        # On a disk the files have moved. Elsewhere the scratch copies are still the quickest to read.
        self._fresh = {name: path for name, path in self._fresh.items() if path.exists()}
        dropped = {file.name: time for files in self.base.files.values() for file in files} | self.base.superseded
        manifest.superseded = {name: at for name, at in dropped.items() if name not in live and time - at < grace}
        manifest.generation, manifest.committed_at = self.base.generation + 1, time
        storage.replace_manifest(manifest.encode(), self._token)

    def sweep(self) -> None:
        """Delete the files that no reader can need: those past their grace, and those that were never committed.

        A file's name has the generation that it was written for. A later one may be another writer's, still at work.
        """
        storage, time = self.warehouse.storage, now()
        needed = self._live() | {name for name, at in self.manifest.superseded.items() if time - at < GRACE}
        unneeded = (name for name in storage.sizes("data/") if name not in needed)
        storage.delete([name for name in unneeded if 0 < generation(name) <= self.manifest.generation])

    def _check(self, file: DataFile) -> None:
        """Rows that are copied out of a damaged file would get a good checksum, and `verify` could no longer tell."""
        if found := damage(self.warehouse, file):
            raise NodeledgerError(f"{self.warehouse}: {found} Until then, snapshots wait in the inbox.")

    def _live(self) -> set[str]:
        return {file.name for files in self.manifest.files.values() for file in files}
