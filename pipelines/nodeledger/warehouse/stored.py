"""A table's stored rows in the shape that this release declares, whether or not the warehouse has been migrated."""

from collections.abc import Callable, Sequence

from nodeledger.tables import Table
from nodeledger.times import latest_true_time
from nodeledger.warehouse.engine import identifier, no_rows, scan, timestamp
from nodeledger.warehouse.manifest import DataFile, Manifest
from nodeledger.warehouse.storage import Storage


def stored_rows(storage: Storage, manifest: Manifest, table: Table, files: Sequence[DataFile], where: str = "") -> str:
    """A query for some of a table's files. `where` may name the column `filename`."""
    if not files:
        return no_rows(table)
    query = scan(storage.url(file.name) for file in files) + (f" where {where}" if where else "")
    had = manifest.columns_of(table.name)
    return query if had == table.names else with_declared_columns(table, had, query)


def has_future(manifest: Manifest) -> bool:
    """Whether the ledger has a time in the future, from release 0.2.0 or a loader whose clock was ahead."""
    return bool(manifest.select("snapshots", current=False, since=latest_true_time()))


def until_now(manifest: Manifest, table: Table, rows: str) -> str:
    """A table's rows, as they would be if the snapshots of the future were still waiting for their time."""
    if not table.root or not has_future(manifest):
        return rows
    moment = timestamp(latest_true_time())
    ends = f" replace (case when valid_to <= {moment} then valid_to end as valid_to)" * (table.role == "history")
    return f"select *{ends} from ({rows}) where {table.start_column} <= {moment}"


def latest_state(manifest: Manifest, table: Table, rows: Callable[[bool], str]) -> str:
    """A query for a history table's latest state. `rows` gives every row if the flag is set, else the open ones."""
    return (
        f"select * from ({until_now(manifest, table, rows(True))}) where valid_to is null"
        if has_future(manifest)
        else rows(False)
    )


def with_declared_columns(table: Table, had: Sequence[str], query: str) -> str:
    """A column that the query's rows lack is its declared `fill`, else NULL."""
    columns = (
        identifier(c.name) if c.name in had else f"({c.fill or 'null'})::{c.sql_type} as {identifier(c.name)}"
        for c in table.columns
    )
    return f"select {', '.join(columns)} from ({query})"
