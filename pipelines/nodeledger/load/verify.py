"""Checking the stored data against the promises. It only reads, and works from one manifest."""

from collections.abc import Iterator
from contextlib import closing
from tempfile import TemporaryDirectory
from typing import NamedTuple

from nodeledger.load.result import Progress
from nodeledger.resources import statement
from nodeledger.tables import HISTORY, KINDS, TABLES, Table
from nodeledger.times import rfc3339
from nodeledger.warehouse import mirror
from nodeledger.warehouse.catalog import read_header
from nodeledger.warehouse.engine import Connection, identifier, literal, open_engine, scan, timestamp
from nodeledger.warehouse.location import Location, Warehouse
from nodeledger.warehouse.manifest import Manifest
from nodeledger.warehouse.transaction import damage

CHECKS = ("files", "mirror", "overlaps", "unjoined", "orphans", "unobserved", "miscounted", "repeated_attempts")


class Finding(NamedTuple):
    check: str
    """One of CHECKS."""
    table: str
    problem: str


def verify(warehouse: Location = None, *, progress: Progress | None = None) -> list[Finding]:
    """Everything that is wrong with a warehouse: nothing, if it is sound."""
    warehouse = Warehouse(warehouse)
    manifest = warehouse.manifest()
    findings = [
        Finding("files", table, found)
        for table, files in manifest.files.items()
        for file in files
        if (found := damage(warehouse, file))
    ]
    unreadable = {finding.table for finding in findings}
    findings += _mirror(warehouse, manifest)
    with TemporaryDirectory() as spill, closing(open_engine(temp_directory=spill, memory_limit="2GB")) as connection:
        warehouse.storage.attach(connection)
        checker = _Checker(warehouse, manifest, connection)
        for done, table in enumerate(HISTORY.values(), 1):
            if not unreadable & {table.name, table.root, "snapshots"}:
                findings += checker.check(table)
            if progress:
                progress(done, len(HISTORY))
    return findings


def _mirror(warehouse: Warehouse, manifest: Manifest) -> list[Finding]:
    def behind(manifest: Manifest) -> list[Finding]:
        sizes = {file.name: file.size for files in manifest.files.values() for file in files}
        found = warehouse.storage.sizes("parquet/")
        return [
            Finding("mirror", folder.partition("/")[2], f'{folder}/ is behind the manifest. Run "nodeledger load".')
            for folder, files in mirror.layout(manifest).items()
            if {f"{folder}/{file}": sizes[name] for file, name in files.items()}
            != {name: size for name, size in found.items() if name.startswith(f"{folder}/")}
        ]

    if not behind(manifest):
        return []
    with warehouse.storage.settled():  # A load may be between its commit and its mirror.
        return behind(warehouse.manifest())


class _Checker:
    def __init__(self, warehouse: Warehouse, manifest: Manifest, connection: Connection) -> None:
        self._storage, self._manifest, self._connection = warehouse.storage, manifest, connection

    def check(self, table: Table) -> Iterator[Finding]:
        """Rows are compared by their 64-bit hash, which keeps a year of images in little memory."""
        root = TABLES[table.root or table.name]
        content = ", ".join(
            identifier(c.name) for c in table.columns if not c.derived and not c.name.startswith("valid_")
        )
        identity = f"cluster, {table.key}{', kind' if 'kind' in table.names else ''}" if table is root else content
        if table.name in ("labels", "annotations", "resources", "addresses"):
            identity = f"cluster, node_uid, {next(n for n in ('key', 'name', 'position') if n in table.names)}"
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
        if table.name == "nodes":
            yield from self._run("repeated_attempts", TABLES["snapshots"])
        for kind in (kind for kind in KINDS.values() if kind.table == table.name):
            if "kind" in table.names:
                rows = f"{self._rows(table.name)} where kind = {literal(kind.name)}"
                self._connection.execute(f"create or replace view root as {rows}")
            yield from self._run("miscounted", table, kind.name)

    def _rows(self, table: str) -> str:
        return scan(self._storage.url(file.name) for file in self._manifest.files[table])

    def _run(self, check: str, table: Table, kind: str = "") -> Iterator[Finding]:
        horizon, sql = self._manifest.horizons.get(table.root or ""), statement(f"checks/{check}")
        query = sql.format(
            key=table.key, kind=literal(kind), horizon=timestamp(horizon) if horizon else "null::timestamptz"
        )
        found = self._connection.execute(
            f"select count(*) over (), * from ({query}\n) order by moment limit 1"
        ).fetchall()
        for count, cluster, what, moment in found:
            when = rfc3339(moment) if moment else "no time"
            yield Finding(
                check, table.name, f"{read_header(sql)[0][:-1]}: {count:,}. The first: {cluster}, {what}, at {when}."
            )
