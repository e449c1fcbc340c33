"""Checking the stored data against the promises. It only reads, and works from one manifest."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from datetime import timedelta
from tempfile import TemporaryDirectory
from typing import NamedTuple

from nodeledger.kinds import PRIMARY
from nodeledger.load.result import Progress
from nodeledger.maintain.verify_facts import differing_facts
from nodeledger.package_data import read_header, statement
from nodeledger.publish import parquet
from nodeledger.tables import TABLES, Table
from nodeledger.times import now, rfc3339
from nodeledger.warehouse.engine import Connection, identifier, literal, open_engine, timestamp
from nodeledger.warehouse.location import Damaged, Location, Warehouse
from nodeledger.warehouse.manifest import DataFile, Manifest, generation
from nodeledger.warehouse.retention import still_forgotten, undoable
from nodeledger.warehouse.stored import stored_rows
from nodeledger.warehouse.transaction import damage

CHECKS = (
    "files",
    "mirror",
    "overlaps",
    "unjoined",
    "orphans",
    "unobserved",
    "miscounted",
    "repeated_attempts",
    "facts",
)


class Finding(NamedTuple):
    check: str
    """One of CHECKS."""
    table: str
    problem: str


def verify(warehouse: Location = None, *, progress: Progress | None = None) -> list[Finding]:
    """Everything that is wrong with a warehouse: nothing, if it is sound."""
    warehouse = Warehouse(warehouse)
    warehouse.manifest()
    try:
        manifest = warehouse.newest()[0]
    except Damaged as error:
        return [Finding("files", "manifest", str(error))]

    def damaged(group: dict[str, list[DataFile]]) -> list[Finding]:
        found = ((table, damage(warehouse, file)) for table, files in group.items() for file in files)
        return [Finding("files", table, problem) for table, problem in found if problem]

    def rows(table: str) -> str:
        return stored_rows(warehouse.storage, manifest, manifest.registry.tables[table], manifest.files.get(table, []))

    findings = damaged(manifest.files)
    unreadable = {finding.table for finding in findings}
    findings += [finding for prune in undoable(manifest, now()) for finding in damaged(prune.files)]
    findings += [finding for each in still_forgotten(manifest, now()) for finding in damaged(each.files)]
    findings += _mirror(warehouse, manifest)
    of_kinds = manifest.registry.of_kinds.values()
    tables = [table for table in of_kinds if not unreadable & {table.name, table.root, "snapshots"}]
    findings += check_rows(warehouse, manifest, rows, tables, progress)
    for name, count in () if unreadable else differing_facts(warehouse, manifest):
        problem = f'Stored rows that differ from what the history gives: {count:,}. Run "nodeledger repair".'
        findings.append(Finding("facts", name, problem))
    return findings


def check_rows(
    warehouse: Warehouse,
    manifest: Manifest,
    rows: Callable[[str], str],
    tables: Sequence[Table],
    progress: Progress | None = None,
) -> list[Finding]:
    """What is wrong with the rows of some tables. `rows` gives the query for any table."""
    findings: list[Finding] = []
    with TemporaryDirectory() as spill, closing(open_engine(temp_directory=spill, memory_limit="2GB")) as connection:
        warehouse.storage.attach(connection)
        checker = _Checker(manifest, connection, rows)
        for done, table in enumerate(tables, 1):
            findings += checker.sightings(table) if table.role == "append_only" else checker.check(table)
            if progress:
                progress(done, len(tables))
    return findings


def _mirror(warehouse: Warehouse, manifest: Manifest) -> list[Finding]:
    def behind(manifest: Manifest) -> list[Finding]:
        sizes = {file.name: file.size for files in manifest.files.values() for file in files}
        found = warehouse.storage.sizes("parquet/")
        return [
            Finding("mirror", folder.partition("/")[2], f'{folder}/ is behind the manifest. Run "nodeledger load".')
            for folder, files in parquet.layout(manifest).items()
            if {f"{folder}/{file}": sizes[name] for file, name in files.items()}
            != {name: size for name, size in found.items() if name.startswith(f"{folder}/") and generation(name)}
        ] + [
            Finding("mirror", folder.partition("/")[2], f"{name} is not nodeledger's, and globs read it too. Move it.")
            for folder in parquet.layout(manifest)
            for name in parquet.foreign(found, folder).values()
            if name.endswith(".parquet")
        ]

    if not behind(manifest):
        return []
    with warehouse.storage.settled():  # A load may be between its commit and its mirror.
        return behind(warehouse.manifest())


class _Checker:
    def __init__(self, manifest: Manifest, connection: Connection, rows: Callable[[str], str]) -> None:
        self._manifest, self._connection, self._rows = manifest, connection, rows

    def check(self, table: Table) -> Iterator[Finding]:
        """Rows are compared by their 64-bit hash, which keeps a year of images in little memory."""
        root = self._manifest.registry.tables[table.root or table.name]
        content = ", ".join(
            identifier(c.name) for c in table.columns if not c.derived and not c.name.startswith("valid_")
        )
        identity = f"cluster, {table.key}{', kind' * table.is_shared}" if table is root else content
        if table.row_key:
            identity = ", ".join(map(identifier, ("cluster", table.key, *table.row_key)))
        self._connection.execute(f"""
            create or replace view ledger as {self._rows("snapshots")};
            create or replace view root as {self._rows(root.name)};
            create or replace table versions as
                select cluster, {table.key}, valid_from, valid_to,
                    hash({content}) as content, hash({identity}) as identity
                from ({self._rows(table.name)})
        """)
        for check in ("overlaps", "unjoined", "unobserved", *(() if table is root else ("orphans",))):
            yield from self._run(check, table)
        if table.name == PRIMARY.table:
            yield from self._run("repeated_attempts", TABLES["snapshots"])
        for kind in (kind for kind in self._manifest.registry.kinds.values() if kind.table == table.name):
            if table.is_shared:
                rows = f"from ({self._rows(table.name)}) where kind = {literal(kind.name)}"
                self._connection.execute(f"create or replace view root as {rows}")
            yield from self._run("miscounted", table, kind.name)

    def sightings(self, table: Table) -> Iterator[Finding]:
        """A sighting is checked as a version that holds for the instant of its snapshot."""
        self._connection.execute(f"""
            create or replace view ledger as {self._rows("snapshots")};
            create or replace table versions as
                select cluster, {table.key}, seen_at as valid_from, seen_at as valid_to from ({self._rows(table.name)});
            create or replace view root as
                select * replace (valid_to + interval 1 microsecond as valid_to) from versions
        """)
        yield from self._run("unobserved", table)
        for kind in (kind for kind in self._manifest.registry.kinds.values() if kind.table == table.name):
            yield from self._run("miscounted", table, kind.name)

    def _run(self, check: str, table: Table, kind: str = "") -> Iterator[Finding]:
        horizon, sql = self._manifest.horizons.get(table.root or ""), statement(f"load/verify/{check}")
        query = sql.format(
            key=table.key, kind=literal(kind), horizon=timestamp(horizon) if horizon else "null::timestamptz"
        )
        # What follows from a loss that `repair --force` accepted is no news.
        explaining = {"orphans": table.root, "miscounted": table.root, "unobserved": "snapshots"}
        causes = {explaining.get(check), table.root if check == "unobserved" else None}
        if lost := [loss.until for loss in self._manifest.losses if loss.table in causes]:
            query = f"from ({query}\n) where moment > {timestamp(max(lost) + timedelta.resolution)}"
        found = self._connection.execute(
            f"select count(*) over (), * from ({query}\n) order by moment limit 1"
        ).fetchall()
        for count, cluster, what, moment in found:
            when = rfc3339(moment) if moment else "no time"
            yield Finding(
                check, table.name, f"{read_header(sql)[0][:-1]}: {count:,}. The first: {cluster}, {what}, at {when}."
            )
