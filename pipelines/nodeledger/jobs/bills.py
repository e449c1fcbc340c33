"""Importing bills, and saying how much of them belongs to nodes."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from nodeledger.analytics.connection import Reader
from nodeledger.config import Config, ConfigSource, read_config
from nodeledger.errors import NodeledgerError
from nodeledger.extract.costs.deliveries import deliveries
from nodeledger.jobs.paths import PathName, each_path
from nodeledger.load.bills import Effect, Stored, store_bill
from nodeledger.load.commit import Change, transact
from nodeledger.load.result import Progress
from nodeledger.load.stage_bill import stage_bill
from nodeledger.package_data import statement
from nodeledger.warehouse.location import Location, NoWarehouse, Warehouse
from nodeledger.warehouse.transaction import Transaction


class BilledPeriod(NamedTuple):
    billing_account: str
    billing_period: datetime
    currency: str
    row_count: int
    cost: float
    """Of every row that was imported."""
    instance_cost: float
    """Of the period's stored charges for instances, from this import and earlier ones."""
    matched_cost: float | None
    """Of those that fall to a node, as far as the nodes are recorded by now. None in a dry run."""
    matched_nodes: int | None


class UnbilledNode(NamedTuple):
    """A node that was there in the time of the charges, and has no charge of known cost in that time."""

    cluster: str
    node_name: str
    is_estimated: bool


@dataclass
class BillResult:
    periods: list[BilledPeriod]
    unbilled: list[UnbilledNode]
    is_changed: bool
    warnings: list[str]
    effects: list[Effect]


def import_bill(
    paths: PathName | Iterable[PathName],
    warehouse: Location = None,
    *,
    replace: bool = False,
    dry_run: bool = False,
    config: ConfigSource = None,
    progress: Progress | None = None,
) -> BillResult:
    """Import FOCUS exports: files, or folders of them. They replace the stored charges and totals that they hold.

    This raises NodeledgerError and changes nothing if a file is refused, or if over a quarter of the stored cost that
    the files cover would be dropped without `replace`.
    """
    settings, store = read_config(config), Warehouse(warehouse)
    found = deliveries(each_path(paths))
    with TemporaryDirectory() as scratch:
        bill = stage_bill(found, Path(scratch), progress)
        if not bill.layers:
            raise NodeledgerError(f"{', '.join(map(str, found)) or 'No file was given'}: there are no rows to import.")

        def work(tx: Transaction, change: Change) -> Stored:
            stored = store_bill(tx, bill, replace=replace)
            for effect in (each for each in stored.effects if each.needs_replace and not replace):
                if not dry_run:
                    raise NodeledgerError(f"{_drop(effect)} Nothing was imported.")
                change.warnings.append(_drop(effect))
            return stored

        store = _target(store, settings, Path(scratch), dry_run=dry_run)
        stored, change = transact(store, settings, work, dry_run=dry_run)
    warnings = [*bill.warnings, *change.warnings]
    if stored.unknown_charges:
        warnings.append(
            f"the cost of {stored.unknown_charges:,} of the charges is unknown: each has an EffectiveCost of 0 beside "
            "a BilledCost that is not, and no commitment."
        )
    if dry_run:
        periods = [BilledPeriod(*period, *totals, None, None) for period, totals in stored.periods.items()]
        return BillResult(periods, [], stored.is_changed, warnings, stored.effects)
    known = {*filter(None, stored.times)} or {period.billing_period for period in stored.periods}
    with Reader(store) as reader:
        imported = {"periods": [period.billing_period for period in stored.periods]}
        [(start, stop)] = reader.query(statement("commands/bills/times"), imported).fetchall()
        rows = (
            reader.query(statement("commands/bills/matched"), {"start": start, "stop": stop}).fetchall()
            if start
            else []
        )
        matched = {row[:3]: row[3:] for row in rows}
        unbilled = reader.query(
            statement("commands/bills/unbilled"), {"start": min(known), "stop": max(known)}
        ).fetchall()
    periods = [BilledPeriod(*key, *totals, *matched.get(key, (0, 0))) for key, totals in stored.periods.items()]
    return BillResult(periods, [UnbilledNode(*row) for row in unbilled], stored.is_changed, warnings, stored.effects)


def _target(store: Warehouse, settings: Config, scratch: Path, *, dry_run: bool) -> Warehouse:
    """A dry run makes no warehouse, so where there is none it works on an empty one of its own."""
    if dry_run:
        try:
            store.manifest()
            return store
        except NoWarehouse:
            store = Warehouse(scratch / "warehouse")
    store.admit(settings)
    return store


def _drop(effect: Effect) -> str:
    return (
        f"The import has {effect.replacement:,.2f} {effect.currency} for instances and times whose stored cost is "
        f"{effect.replaced:,.2f}, so it would drop over a quarter of that. If the export has more parts, give them all "
        "in one command. If the lower cost is right, add --replace."
    )
