"""Importing bills, and saying how much of them belongs to nodes."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from nodeledger.analytics.connection import Reader
from nodeledger.config import ConfigSource, read_config
from nodeledger.errors import NodeledgerError
from nodeledger.extract.costs.bills import export_files
from nodeledger.load.bills import stage_bill, store_bill
from nodeledger.load.commit import Change, transact
from nodeledger.load.result import Progress
from nodeledger.package_data import statement
from nodeledger.warehouse.location import Location, Warehouse
from nodeledger.warehouse.transaction import Transaction

PathName = str | os.PathLike[str]


class BilledPeriod(NamedTuple):
    billing_account: str
    billing_period: datetime
    currency: str
    row_count: int
    cost: float
    """Of every row."""
    instance_cost: float
    """Of the rows of instances, which are the ones kept."""
    matched_cost: float
    """Of those that fall to a node, as far as the nodes are recorded by now."""
    matched_nodes: int


class UnbilledNode(NamedTuple):
    """A node that was there in the time of the charges, and is in no bill for that time."""

    cluster: str
    node_name: str
    is_estimated: bool


@dataclass
class BillResult:
    periods: list[BilledPeriod]
    unbilled: list[UnbilledNode]
    is_changed: bool
    warnings: list[str]


def import_bill(
    paths: PathName | Iterable[PathName],
    warehouse: Location = None,
    *,
    config: ConfigSource = None,
    progress: Progress | None = None,
) -> BillResult:
    """Import FOCUS exports: files, or folders of them. Together they replace each account and period that they hold.

    If any file is refused, this raises NodeledgerError and nothing changes.
    """
    settings, store = read_config(config), Warehouse(warehouse)
    files = export_files([paths] if isinstance(paths, str | os.PathLike) else paths)
    with TemporaryDirectory() as scratch:
        bill = stage_bill(files, Path(scratch), progress)
        if not bill.totals:
            raise NodeledgerError(f"{', '.join(map(str, files)) or 'No file was given'}: there are no rows to import.")
        store.admit(settings)

        def work(tx: Transaction, change: Change) -> tuple[bool, list[str]]:
            change.since = None
            return store_bill(tx, bill)

        (is_changed, warnings), change = transact(store, settings, work)
    known = bill.times or {period.billing_period for period in bill.totals}
    times = {"start": min(known), "stop": max(known)}
    periods = {"accounts": [p.billing_account for p in bill.totals], "periods": [p.billing_period for p in bill.totals]}
    with Reader(store) as reader:
        return BillResult(
            [BilledPeriod(*row) for row in reader.query(statement("bills/matched"), times | periods).fetchall()],
            [UnbilledNode(*row) for row in reader.query(statement("bills/unbilled"), times).fetchall()],
            is_changed,
            [*bill.warnings, *warnings, *change.warnings],
        )
