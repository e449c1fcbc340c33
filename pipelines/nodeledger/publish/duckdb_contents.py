"""What the DuckDB file holds, and bringing its rows up to a manifest.

With real tables, `T` holds the open rows, `internal.T_ended` the others, and `internal.F` a fact's rows.
"""

import glob
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from nodeledger.registry import Registry
from nodeledger.tables import Table
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import Connection, literal, no_rows, scan, timestamp
from nodeledger.warehouse.facts import Fact
from nodeledger.warehouse.location import DUCKDB_FILE
from nodeledger.warehouse.manifest import DataFile, Manifest
from nodeledger.warehouse.transaction import Transaction, end_column
from nodeledger.warehouse.views import fact_macro, stored_facts_macro


def _filled(table: Table) -> str:
    """The real table that holds the open rows, or all of those that never end."""
    return f"{table.name}_history" if table.role == "append_only" else table.name


def create_catalog(tx: Transaction, cursor: Connection, registry: Registry, *, is_named: bool) -> None:
    real = {_filled(table): table for table in registry.public.values() if tx.manifest.settings.duckdb == "tables"}

    def published(start: str) -> str:
        pattern, folder = f"parquet/{start}*.parquet", tx.warehouse.storage.folder
        return _scan_beside(folder, pattern) if folder and not is_named else scan([tx.warehouse.storage.url(pattern)])

    def source(table: Table, whole: bool) -> str:
        if real:
            return f"select * from {table.name} union all select * from internal.{table.name}_ended"
        return published(f"{table.name}/{'' if whole else 'current'}")

    cursor.execute("create schema internal; create table internal.state as select '' as state")
    for name, table in real.items():
        cursor.execute(f"create table {name} as {no_rows(table)}")
        if table.role == "history":
            cursor.execute(f"create table internal.{name}_ended as {no_rows(table)}")
    catalog.install(cursor, (name for name in catalog.everything(registry) if name not in real), source, registry)
    if not real:
        query = f"select cluster, facts_until from ({published('clusters/')})"
        cursor.execute(f"create or replace macro stored_facts() as table {query}")
    catalog.comment(cursor, registry, real)


def _scan_beside(folder: Path, pattern: str) -> str:
    """A query for files beside the database that holds it, so that a copied warehouse reads its own.

    A relative path would follow the working directory, and a view can learn where its database is only from
    `temp_directory`, which by default is named after the one that was opened first. If that is another, as after
    ATTACH, the query reads the folder that it was made in, and fails where that may be another warehouse's.
    """
    spill = "replace(current_setting('temp_directory'), '\\', '/')"
    is_opened = f"ends_with({spill}, '/{DUCKDB_FILE}.tmp')"
    beside = f"regexp_replace(left({spill}, -{len(f'/{DUCKDB_FILE}.tmp')}), '[*?[]', '[\\0]', 'g')"
    root = f"case when {is_opened} then {beside} else {literal(glob.escape(str(folder)))} end"
    made_at = ", ".join(literal(str(path / DUCKDB_FILE)) for path in (folder, folder.resolve()))
    doubt = (
        f"These views cannot tell which warehouse they belong to. Open {DUCKDB_FILE} by itself; or run "
        '"nodeledger load" on each warehouse that was copied or moved, and attach them to an in-memory database.'
    )
    # It fails by a cast. With error(), DuckDB would refuse some queries over the view for their side effects.
    return f"""
        select * from read_parquet({root} || {literal(f"/{pattern}")}, hive_partitioning = false)
        where (
            select case
                when case when {is_opened} then count(*) = 1 else count(*) = 0 or bool_or(path in ({made_at})) end
                then 'true' else {literal(doubt)}
            end::boolean
            from duckdb_databases() where parse_filename(path) = '{DUCKDB_FILE}'
        )
    """


def sync_table(tx: Transaction, cursor: Connection, manifest: Manifest, table: Table, had: list[DataFile]) -> None:
    name, current = table.name, manifest.current(table.name)
    differing = set(had) ^ set(manifest.files[name])
    if not table.is_appended and (new := [file for file in current if file in differing]):
        if touched := _objects_changed(tx, new, {f.name for f in had if f.span == "current" and f in differing}):
            match = f"other.cluster = this.cluster and other.object = this.{table.key}"
            cursor.execute(f"""
                delete from {name} as this using ({touched}) as other where {match};
                insert into {name} select * from ({tx.scan(new)}) as this semi join ({touched}) as other on {match}
            """)
        else:
            cursor.execute(f"delete from {name}; insert into {name} {tx.scan(current)}")
    _sync_ended(
        tx, cursor, manifest, name, _filled(table) if table.is_appended else f"internal.{name}_ended", differing
    )


def _sync_ended(
    tx: Transaction, cursor: Connection, manifest: Manifest, name: str, target: str, differing: set[DataFile]
) -> None:
    if ranges := [(file.low, file.high) for file in differing if file.low and file.high]:
        low, high = min(low for low, _ in ranges), max(high for _, high in ranges)
        within = f"{end_column(manifest.registry, name)} between {timestamp(low)} and {timestamp(high)}"
        files = [file for file in manifest.select(name, current=False, since=low) if file.low and file.low <= high]
        cursor.execute(f"delete from {target} where {within}")
        if files:
            cursor.execute(f"insert into {target} {tx.scan(files)} where {within}")


def sync_fact(tx: Transaction, cursor: Connection, fact: Fact, had: list[DataFile], had_digest: str | None) -> str:
    """Its view works out the open periods, so those are not copied. Returns the hash of the macro that it reads by."""
    manifest, name = tx.manifest, fact.name
    macro = fact_macro(manifest, fact, f"from internal.{name}") if fact.time else stored_facts_macro(manifest)
    ended = set(manifest.select(name, current=False))
    if differing := ended ^ {file for file in had if file.span != "current"}:
        if ended:
            cursor.execute(f"create table if not exists internal.{name} as {tx.scan([next(iter(ended))])} limit 0")
        _sync_ended(tx, cursor, manifest, name, f"internal.{name}", differing)
    if (digest := xxh3_64_hexdigest(macro.encode())) != had_digest:
        cursor.execute(macro)
    return digest


def _objects_changed(tx: Transaction, new: list[DataFile], gone: set[str]) -> str | None:
    """A query for the objects whose open rows differ from the copy's, if this transaction's merges account for all."""
    names, seen, origins, tables = [file.name for file in new], set(), set(), set()
    while names:
        if (name := names.pop()) in tx.lineage and name not in seen:
            replaced, touched = tx.lineage[name]
            names += replaced
            tables.add(f"select cluster, object from memory.{touched}")
        elif name not in tx.lineage:
            origins.add(name)
        seen.add(name)
    return " union all ".join(tables) if origins == gone else None
