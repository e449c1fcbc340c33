"""Storing bills. The files of one import together replace each billing account and period that they hold."""

import glob
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from nodeledger.extract.costs.bills import Charge, Export, Period, Totals
from nodeledger.load.result import Progress
from nodeledger.package_data import statement
from nodeledger.warehouse.engine import scalar, scan
from nodeledger.warehouse.transaction import Transaction

_MUCH_SMALLER = 0.75
_TIME = pa.timestamp("us", "UTC")
_STAGED = pa.schema(
    {
        "billing_account": pa.string(),
        "billing_period": _TIME,
        "currency": pa.string(),
        "instance_key": pa.string(),
        "starts_at": _TIME,
        "ends_at": _TIME,
        "cost": pa.string(),
        "part": pa.int32(),
    }
)
_TOTALS = {
    "billing_account": "varchar",
    "billing_period": "timestamptz",
    "currency": "varchar",
    "row_count": "bigint",
    "cost": "double",
}


@dataclass
class Bill:
    """What some files hold, read before the warehouse is locked."""

    parts: list[Path] = field(default_factory=list)
    """Scratch Parquet files with the charges for instances."""
    totals: dict[Period, Totals] = field(default_factory=dict)
    times: set[datetime] = field(default_factory=set)
    """When those charges start and end."""
    warnings: list[str] = field(default_factory=list)


def stage_bill(files: list[Path], scratch: Path, progress: Progress | None = None) -> Bill:
    """Raises BadSheet for any file, since the others alone would replace a whole period."""
    bill, read = Bill(), dict[bytes, Path]()
    for number, file in enumerate(files):
        export, part = Export(file), scratch / f"{number}.parquet"
        _write(export.charges(), part, number)
        if (same := read.setdefault(export.digest.digest(), file)) is not file and export.totals:
            bill.warnings.append(f"{file} has the same rows as {same}, so it was passed over.")
            continue
        bill.parts.append(part)
        bill.times |= export.times
        for period, totals in export.totals.items():
            whole = bill.totals.setdefault(period, Totals())
            whole.rows, whole.cost = whole.rows + totals.rows, whole.cost + totals.cost
        if progress:
            progress(number + 1, len(files))
    return bill


def _write(charges: Iterator[Charge], path: Path, number: int) -> None:
    with path.open("wb") as sink, pyarrow.parquet.ParquetWriter(sink, _STAGED) as writer:
        while rows := [(*c.period, *c[1:-1], f"{c.cost:f}", number) for c in islice(charges, 100_000)]:
            writer.write_table(pa.table(list(map(list, zip(*rows, strict=True))), schema=_STAGED))


def store_bill(tx: Transaction, bill: Bill) -> tuple[bool, list[str]]:
    """Whether it changed the warehouse, and what to warn of."""
    cursor = tx.connection
    totals = tx.values(_TOTALS, ((*period, total.rows, float(total.cost)) for period, total in bill.totals.items()))
    cursor.execute(f"""
        create view staged as {scan(glob.escape(str(part)) for part in bill.parts)};
        create table new_bill_charges as {statement("bills/charges")};
        create table new_bills as with totals as ({totals}) {statement("bills/periods")}
    """)
    warnings = [*_shrunk(tx), *(_repeated(tx) if len(bill.parts) > 1 else ())]
    is_changed = False
    for table in ("bills", "bill_charges"):
        # A spreadsheet drops the zeros that an account's number starts with.
        same = "ltrim(old.billing_account, '0') = ltrim(new.billing_account, '0')"
        match = f"join new_bills as new on {same} and old.billing_period = new.billing_period"
        old, new = f"(select old.* from ({tx.rows(table)}) as old semi {match})", f"(from new_{table})"
        if scalar(cursor, f"select exists ({old} except {new}) or exists ({new} except {old})"):
            kept = f"select old.* from ({tx.rows(table)}) as old anti {match}"
            tx.set_current(cursor, table, f"{kept} union all (from new_{table} order by all)")
            is_changed = True
    return is_changed, warnings


def _shrunk(tx: Transaction) -> Iterator[str]:
    found = tx.connection.execute(f"with bills as ({tx.rows('bills')}) {statement('bills/shrunk')}", [_MUCH_SMALLER])
    for account, period, currency, had_rows, had, rows, cost in found.fetchall():
        yield (
            f"account {account}, period from {period.date()}: it had {had_rows:,} rows and {had:,.2f} {currency}, "
            f"and is now much smaller, with {rows:,} and {cost:,.2f}. "
            "If the export has more parts, import them all in one command."
        )


def _repeated(tx: Transaction) -> Iterator[str]:
    for account, period in tx.connection.execute(statement("bills/repeated")).fetchall():
        yield (
            f"account {account}, period from {period.date()}: most of its charges are in more than one file, and each "
            "counts. If the files are several exports of one period, import the newest alone."
        )
