"""Keeping the number of files small: ended rows are gathered by day, and then by month."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from functools import partial

from nodeledger.times import now
from nodeledger.warehouse.engine import Connection
from nodeledger.warehouse.manifest import DataFile, Span
from nodeledger.warehouse.transaction import Transaction, side_by_side

_MOST_LOADS = 4
_MOST_DAYS = 7


def compact(tx: Transaction, tables: Iterable[str]) -> None:
    """Those of the tables that the transaction changed."""
    changed = [table for table in tables if tx.manifest.files[table] != tx.base.files.get(table)]
    side_by_side(tx, partial(_compact, tx), changed)


def _compact(tx: Transaction, cursor: Connection, table: str) -> None:
    last_day = {file.name: file.high.date() for file in tx.manifest.files[table] if file.high}
    if not last_day:
        return
    # The data's own time counts, so that a backfill is laid out as the same loads would have been at the time.
    today = min(max(last_day.values()), now().date())

    months: dict[date, list[DataFile]] = defaultdict(list)
    for file in tx.manifest.select(table, current=False):
        months[last_day[file.name].replace(day=1)].append(file)

    def gather(files: list[DataFile], span: Span) -> None:
        tx.replace(table, files, [tx.write(cursor, table, tx.scan(files), span)])

    for month, files in months.items():
        loads = [file for file in files if file.span == "load"]
        past = [file for file in loads if last_day[file.name] < today]
        if month != today.replace(day=1):
            if len(files) > 1:
                gather(files, "month")
        elif past and sum(file.span == "day" for file in files) >= _MOST_DAYS:
            gather([file for file in files if file in past or file.span != "load"], "month")
        elif past:
            gather(past, "day")
        elif len(loads) > _MOST_LOADS:
            gather(loads, "load")
