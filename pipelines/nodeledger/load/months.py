"""A dated table has one file for each month, so that a change to one month leaves the others' files as they are."""

from datetime import date

from nodeledger.tables import Table
from nodeledger.warehouse.engine import identifier, literal, no_rows
from nodeledger.warehouse.manifest import DataFile
from nodeledger.warehouse.transaction import Transaction

_MONTH = "date_trunc('month', starts_at)::date"


def rows_around(tx: Transaction, table: Table, others: str) -> str:
    """A query for the stored rows of every month that the time of some other rows touches, or has a row that does."""
    found = tx.connection.execute(f"""
        with other as (select min(starts_at) as low, max(ends_at) as high from ({others}))
        select distinct {_MONTH} from ({tx.rows(table.name)}), other
        where starts_at < high and (ends_at > low or starts_at >= date_trunc('month', low))
    """)
    return tx.rows_of(table.name, _files(tx, table, {month for (month,) in found.fetchall()}))


def replace_rows(tx: Transaction, table: Table, old: str, new: str) -> bool:
    """Put the rows of one query in the place of another's, which are whole months. Says whether they differ."""
    content = f"sum(hash({', '.join(map(identifier, table.names))}))"
    had, has = (
        dict(tx.connection.execute(f"select {_MONTH}, {content} from ({query}) group by all").fetchall())
        for query in (old, new)
    )
    changed = {month for month in had | has if had.get(month) != has.get(month)}
    for month in sorted(changed):
        files = _files(tx, table, {month})
        rows = f"from ({new}) where {_MONTH} = {literal(str(month))}"
        query = f"{tx.rows_of(table.name, [] if month in had else files)} union all by name {rows}"
        tx.replace(table.name, files, [tx.write(tx.connection, table.name, query, "month")])
    return bool(changed)


def divide(tx: Transaction, table: Table) -> None:
    """Format 2 had all of such a table in its current file."""
    current = tx.manifest.current(table.name)
    if any(file.rows for file in current):
        replace_rows(tx, table, no_rows(table), tx.scan(current))
        tx.empty(table.name)


def _files(tx: Transaction, table: Table, months: set[date]) -> list[DataFile]:
    return [file for file in tx.manifest.files[table.name] if file.low and file.low.date().replace(day=1) in months]
