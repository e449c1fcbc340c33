"""One change to a warehouse. New files wait in a scratch folder, and nothing is visible until `commit`."""

import copy
import errno
import glob
import uuid
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import IO, TypeVar

import msgspec
import xxhash

from nodeledger.errors import NodeledgerError
from nodeledger.registry import Registry
from nodeledger.times import now
from nodeledger.warehouse import iceberg_copies, partitions
from nodeledger.warehouse.engine import Connection, identifier, literal, no_rows, open_engine, scan, timestamp
from nodeledger.warehouse.facts import facts
from nodeledger.warehouse.location import Checkout, Damaged, NoWarehouse, Warehouse
from nodeledger.warehouse.manifest import DataFile, Span, for_scan, generation
from nodeledger.warehouse.retention import GRACE, needed_files, superseded_by
from nodeledger.warehouse.storage import Conflict, Storage

_REMEMBERED_COMMITS = 100

T = TypeVar("T")
R = TypeVar("R")


def end_column(registry: Registry, table: str) -> str:
    """The time that the files of a table or a fact, other than the current one, are divided by."""
    return registry.tables[table].end_column if table in registry.tables else facts()[table].time


def checksum(file: IO[bytes]) -> str:
    digest = xxhash.xxh3_64()
    while block := file.read(1 << 20):
        digest.update(block)
    return digest.hexdigest()


def is_intact(warehouse: Warehouse, name: str, file: DataFile) -> bool:
    """Whether what is stored under a name has a data file's bytes."""
    return damage(warehouse, msgspec.structs.replace(file, name=name)) is None


def damage(warehouse: Warehouse, file: DataFile) -> str | None:
    try:
        with warehouse.storage.open(file.name) as stored:
            if checksum(stored) == file.checksum:
                return None
        state = "is damaged: its checksum is wrong"
    except FileNotFoundError:
        state = "is missing"
    except OSError as error:
        if error.errno != errno.EIO:
            raise
        state = f"is damaged: {error.strerror}"
    return f'{file.name} {state}. Run "nodeledger repair".'


class Transaction:
    """Methods that take a `cursor` may run side by side, for different tables."""

    def __init__(self, warehouse: Warehouse, scratch: Path, checkout: Checkout | None = None) -> None:
        self.warehouse, self.scratch = warehouse, scratch
        self.base, self._token = checkout or warehouse.newest()
        self.generation = self.base.next_generation(now())
        self.manifest = msgspec.structs.replace(self.base, files=dict(self.base.files))
        self.connection = open_engine(
            temp_directory=str(scratch / "spill"),
            preserve_insertion_order=False,
            # It would mark a column that happens to hold no NULL as required, and a table's files share one schema.
            disabled_optimizers="statistics_propagation",
        )
        warehouse.storage.attach(self.connection)
        self.lineage: dict[str, tuple[list[str], str]] = {}
        """For a current file that a merge wrote: the files that it replaced, and a table of the objects that differ."""
        self.confined_to = partitions.EVERY_CLUSTER
        """A current file that it rewrites keeps only these clusters' rows. With fewer than all, it cannot commit."""
        self._fresh: dict[str, Path] = {}
        self._read: set[DataFile] = set()

    def amendment(self) -> "Transaction":
        """A change to the commit that this made, which keeps its number. Raises Conflict if another has followed."""
        amended = copy.copy(self)
        amended.base, amended._token = self.warehouse.checkout()
        if amended.base.commit_ids[-1:] != self.manifest.commit_ids[-1:]:
            raise Conflict
        amended.manifest = msgspec.structs.replace(amended.base, files=dict(amended.base.files))
        amended.generation, amended._fresh, amended._read = amended.base.generation, {}, set()
        return amended

    @property
    def registry(self) -> Registry:
        return self.manifest.registry

    @property
    def changed(self) -> bool:
        return self.manifest != self.base

    def scan(self, files: Iterable[DataFile]) -> str:
        return scan(map(self.url, files))

    def url(self, file: DataFile) -> str:
        if fresh := self._fresh.get(file.name):
            return glob.escape(str(fresh))
        if file not in self._read and file.span == "current":
            self.check(file)
        self._read.add(file)
        return self.warehouse.storage.url(file.name)

    def rows(self, table: str, since: datetime | None = None, clusters: Collection[str] | None = None) -> str:
        """A query for a table's open rows and those that end at or after `since`; without it, for every row.

        With `clusters`, it may leave out the rows of the others.
        """
        parts = partitions.partitions(self.manifest.current(table), clusters)
        return self.rows_in(table, since, [file for part in parts for file in part.files])

    def rows_in(self, table: str, since: datetime | None, current: list[DataFile]) -> str:
        """The same, with the open rows of only some files."""
        query = self.scan(for_scan([*current, *self.manifest.select(table, current=False, since=since)]))
        end = end_column(self.registry, table)
        return query if since is None else f"{query} where {end} is null or {end} >= {timestamp(since)}"

    def rows_including_pruned(self, table: str) -> str:
        kept = (file for prune in self.manifest.prunes for file in prune.files.get(table, ()))
        return self.rows_of(table, [*self.manifest.files.get(table, ()), *kept])

    def rows_of(self, table: str, files: list[DataFile]) -> str:
        """A query for some files of a table, which may be none."""
        return self.scan(files) if files else no_rows(self.registry.tables[table])

    def temporary(self, ending: str) -> Path:
        return self.scratch / f"{uuid.uuid4().hex}.{ending}"

    def values(self, columns: Mapping[str, str], rows: Iterable[Sequence[object]]) -> str:
        """A query for Python rows. Passing them as parameters is many times slower."""
        path = self.temporary("json")
        path.write_bytes(msgspec.json.Encoder().encode_lines(dict(zip(columns, row, strict=True)) for row in rows))
        return self.json_lines(columns, path)

    def json_lines(self, columns: Mapping[str, str], path: Path) -> str:
        """A query for a file with an object on each line."""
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
            order = facts()[table].grain.split() if table in facts() else self.registry.tables[table].order
            query = f"select * from ({query}) order by {', '.join(order)}"
        [(rows,)] = cursor.execute(f"copy ({query}) to {literal(str(path))} (format parquet, {options})").fetchall()
        low = high = None
        if span != "current":
            end = end_column(self.registry, table)
            written = scan([glob.escape(str(path))])
            [(low, high)] = cursor.execute(
                f"select min({end})::timestamptz, max({end})::timestamptz from ({written})"
            ).fetchall()
        with path.open("rb") as file:
            return self.take(table, DataFile("", span, rows, path.stat().st_size, checksum(file), low, high), path)

    def take(self, table: str, file: DataFile, path: Path) -> DataFile:
        """Name a scratch file for this commit."""
        label = "current" if file.low is None else f"{file.low.date()}"
        name = f"data/{table}/{label}-{self.generation}-{path.stem[:16]}.parquet"
        self._fresh[name] = path
        return msgspec.structs.replace(file, name=name)

    def path_of(self, file: DataFile) -> Path:
        """Of a file that this transaction wrote."""
        return self._fresh[file.name]

    def replace(self, table: str, old: Iterable[DataFile], new: Iterable[DataFile]) -> None:
        dropped = {file.name for file in old}
        kept = [file for file in self.manifest.files.get(table, []) if file.name not in dropped]
        self.manifest.files[table] = kept + [file for file in new if file.rows or file.span == "current"]

    def set_current(self, cursor: Connection, table: str, query: str) -> None:
        self.replace(table, self.manifest.current(table), self._write_divided(cursor, table, query, ""))

    def empty(self, table: str) -> None:
        """Leave a table with no open rows, without reading those that it has."""
        self.set_current(self.connection, table, no_rows(self.registry.tables[table]))

    def update_current(
        self, cursor: Connection, table: str, clusters: Collection[str] | None, kept: str, added: str
    ) -> None:
        """Change the open rows of some clusters: keep those that a query over `file` gives, and add others."""
        for part in partitions.partitions(self.manifest.current(table), clusters):
            self.update_partition(cursor, table, part, kept, added)

    def update_partition(
        self, cursor: Connection, table: str, part: partitions.Partition, kept: str, added: str
    ) -> list[DataFile]:
        own = part.cut_to(self.confined_to)
        query = f"select * from ({added}) where {own.holds()}"
        if part.files:
            stored = self.scan(part.files) + f" where {own.holds()}" * (own != part)
            query = f"with file as ({stored}) select * from ({kept}) union all {query}"
        return self.replace_partition(cursor, table, own, query)

    def replace_partition(
        self, cursor: Connection, table: str, part: partitions.Partition, query: str
    ) -> list[DataFile]:
        """Replace the files that `part` names. If those are not all of its segments, it cannot be divided."""
        if any(file.first_cluster == part.first and file not in part.files for file in self.manifest.current(table)):
            files = [self.write_current(cursor, table, query, part.first)]
        else:
            files = self._write_divided(cursor, table, query, part.first)
        self.replace(table, part.files, files)
        return files

    def write_current(self, cursor: Connection, table: str, query: str, first: str) -> DataFile:
        return msgspec.structs.replace(self.write(cursor, table, query, "current"), first_cluster=first)

    def _write_divided(self, cursor: Connection, table: str, query: str, first: str) -> list[DataFile]:
        written = partial(self.write_current, cursor, table)
        file = written(query, first)
        has_open_rows = facts()[table].begins if table in facts() else table in (*self.registry.history, "fingerprints")
        if file.size <= partitions.MAX_BYTES or not has_open_rows:
            return [file]
        rows = self.scan([file])
        parts = partitions.divide(
            file, cursor.execute(f"select cluster, count(*) from ({rows}) group by all").fetchall()
        )
        return [written(f"{rows} where {part.holds()}", part.first) for part in parts] if parts[1:] else [file]

    def append(self, cursor: Connection, table: str, query: str) -> None:
        """Add ended rows. No file crosses the end of a month."""
        file = self.write(cursor, table, query, "load")
        if (
            file.low is None
            or file.high is None
            or (file.low.year, file.low.month) == (file.high.year, file.high.month)
        ):
            return self.replace(table, [], [file])
        month = f"date_trunc('month', {end_column(self.registry, table)})::date"
        for (first,) in cursor.execute(f"select distinct {month} from ({self.scan([file])})").fetchall():
            part = f"{self.scan([file])} where {month} = {literal(str(first))}"
            self.replace(table, [], [self.write(cursor, table, part, "load")])
        return None

    def rewrite(self, cursor: Connection, table: str, files: Iterable[DataFile], query: str) -> None:
        """Pass each file through a query over `file`. It must leave each row's end time, and an open row's cluster."""
        for file in list(files):
            rewritten = self.write(cursor, table, f"with file as ({self.scan([file])}) {query}", file.span)
            self.replace(table, [file], [msgspec.structs.replace(rewritten, first_cluster=file.first_cluster)])

    def including_undoable(self, table: str, work: Callable[[], T]) -> list[T]:
        """Run `work` on a table, and again with each set of rows that is kept for an undo as the table's files.

        A forgotten snapshot is a history of its own, so `work` then sees its rows in the other tables too.
        """
        results, manifest = [work()], self.manifest
        live, prunes = manifest.files[table], []
        for prune in manifest.prunes:
            if prune.files.get(table):
                manifest.files[table] = prune.files[table]
                results.append(work())
                prune = msgspec.structs.replace(prune, files=prune.files | {table: manifest.files[table]})
            prunes.append(prune)
        manifest.files[table], manifest.prunes = live, []
        history, forgotten = manifest.files, []
        for each in manifest.forgotten:
            if each.files.get(table):
                manifest.files = dict(each.files)
                results.append(work())
                each = msgspec.structs.replace(each, files=each.files | {table: manifest.files[table]})
            forgotten.append(each)
        manifest.files, manifest.prunes, manifest.forgotten = history, prunes, forgotten
        return results

    def restore(self, file: DataFile, path: Path) -> None:
        """Take a scratch file with the same bytes for one that is damaged or missing."""
        self._fresh[file.name] = path

    def mark_correction(self) -> None:
        """Say that this changes the past, so that `repair` takes no rows from what was stored before."""
        self.manifest.last_correction = self.generation

    def drop_unused(self) -> None:
        """Free the scratch space of files that a later batch has already replaced."""
        live = self.manifest.file_names()
        for name in [name for name in self._fresh if name not in live]:
            self._fresh.pop(name).unlink()

    def commit(self, *, grace: timedelta = GRACE) -> None:
        """Store the new files, then replace the manifest. Raises Conflict if another writer was first."""
        assert self.confined_to == partitions.EVERY_CLUSTER
        self.drop_unused()
        storage, manifest, time, live = self.warehouse.storage, self.manifest, now(), self.manifest.file_names()
        for file in self._read:
            if file.span != "current" and file.name not in live:
                self.check(file)
        store_side_by_side(storage, self._fresh)
        # On a disk the files have moved. Elsewhere the scratch copies are still the quickest to read.
        self._fresh = {name: path for name, path in self._fresh.items() if path.exists()}
        manifest.superseded = superseded_by(manifest, self.base, time, grace)
        manifest.generation, manifest.committed_at = self.generation, time
        manifest.id = manifest.id or uuid.uuid4().hex
        manifest.commit_ids = [*self.base.commit_ids[-_REMEMBERED_COMMITS:], uuid.uuid4().hex[:16]]
        try:
            storage.replace_manifest(manifest.encode(), self._token)
        except (Conflict, OSError):
            if storage.folder or not self._took_place():
                raise

    def sweep(self) -> None:
        """Delete the files that no reader can need: those past their grace, and those that were never committed.

        A file's name has the generation that it was written for. A later one may be another writer's, still at work.
        """
        storage, manifest = self.warehouse.storage, self.manifest
        # On a disk no other writer is at work, and what a restored backup brought along may hold a scrubbed value.
        is_thorough = storage.folder is not None and manifest.last_scrub == manifest.generation
        for folder in ("data/", iceberg_copies.FOLDER):  # Until a data file is gone, a slow writer may still copy it.
            found = storage.sizes(folder).keys()
            unneeded = found - needed_files(storage, manifest, now()) if found else ()
            written = {name: generation(name) for name in unneeded if generation(name)}
            storage.delete([name for name in written if is_thorough or written[name] <= manifest.generation])

    def _took_place(self) -> bool:
        """A PUT whose answer is lost is sent again, and then conflicts with itself. The work must not be done twice."""
        unknown = f'{self.warehouse}: the change may or may not be committed. Look with "nodeledger status" first'
        try:
            newest = self.warehouse.manifest()
        except NoWarehouse:
            return False
        except OSError as error:
            raise NodeledgerError(f"{unknown}. The store gave no answer: {error}") from None
        if len(newest.commit_ids) > _REMEMBERED_COMMITS and not {*self.manifest.commit_ids[-2:]} & {*newest.commit_ids}:
            raise NodeledgerError(f"{unknown}. Many others have committed since this began.")
        return self.manifest.commit_ids[-1] in newest.commit_ids

    def check_what_was_read(self) -> None:
        """Call when a query has failed, to name the damaged file if that was the cause."""
        for file in list(self._read):
            self.check(file)

    def check(self, file: DataFile) -> None:
        """Rows that are copied out of a damaged file would get a good checksum, and `verify` could no longer tell."""
        if file.name not in self._fresh and (found := damage(self.warehouse, file)):
            raise Damaged(f"{self.warehouse}: {found} Until then, new snapshots are kept in the inbox.")


def store_side_by_side(storage: Storage, files: Mapping[str, Path]) -> None:
    """In a bucket, each file is a request."""
    with ThreadPoolExecutor(8) as pool:
        list((map if storage.folder else pool.map)(storage.adopt, files, files.values()))


def side_by_side(tx: Transaction, work: Callable[[Connection, T], R], items: Iterable[T]) -> list[R]:
    """Run small statements on two cursors, since one alone leaves a core idle while it plans."""

    def run(item: T) -> R:
        with tx.connection.cursor() as cursor:
            return work(cursor, item)

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(run, items))
