"""Storing bills. An import replaces the charges and totals that it holds, and adds its corrections."""

from datetime import datetime
from typing import NamedTuple

from nodeledger.extract.costs.bills import Period
from nodeledger.load import months
from nodeledger.load.stage_bill import Bill, Part, staged_rows
from nodeledger.package_data import statement
from nodeledger.tables import TABLES
from nodeledger.warehouse.engine import scalar
from nodeledger.warehouse.transaction import Transaction

_MOST_DROPPED = 0.25
_CORRECTED = "billing_period, instance_key, starts_at, ends_at"
_COUNTS = {
    "billing_account": "varchar",
    "billing_period": "timestamptz",
    "currency": "varchar",
    "row_count": "bigint",
    "cost": "double",
}
_TABLES = {"charges": TABLES["bill_charges"], "totals": TABLES["bill_totals"]}


class Effect(NamedTuple):
    """What an import does to the stored cost of instances, in one currency."""

    currency: str
    cost_before: float
    cost_after: float
    replaced: float
    """What was stored for the instances and times that the import holds."""
    replacement: float
    """What the import has for the instances and times of those charges."""

    @property
    def needs_replace(self) -> bool:
        return self.replaced > 0 and round(self.replaced * (1 - _MOST_DROPPED) - self.replacement, 6) > 0


class Stored(NamedTuple):
    is_changed: bool
    periods: dict[Period, tuple[int, float, float]]
    """Each imported period's rows and their cost, and then the stored cost of its instances."""
    effects: list[Effect]
    unknown_charges: int
    times: tuple[datetime, datetime] | tuple[None, None]
    """When the imported charges start and end."""


def store_bill(tx: Transaction, bill: Bill, *, replace: bool) -> Stored:
    """With `replace`, corrections take the place of those stored for the same instance, times and billing period.

    The views old_SORT and new_SORT have the months that the import touches, and imported_SORT has its own rows.
    """
    cursor, parts = tx.connection, [part for layer in bill.layers for part in layer]
    cursor.execute(f"{statement('load/bills/macros')}; create table old_bills as {tx.rows('bills')}")
    for sort, table in _TABLES.items():
        old = months.rows_around(tx, table, staged_rows(parts, sort))
        cursor.execute(f"create view old_{sort} as {old}; create view new_{sort} as {old}")
    if replace:
        corrected = f"select ({_CORRECTED}) from ({staged_rows(parts, 'charges')}) where is_correction"
        left = f"from old_charges where is_correction is not true or ({_CORRECTED}) not in ({corrected})"
        cursor.execute(f"create or replace view new_charges as {left}")
    counts: dict[Period, tuple[int, float]] = {}
    for number, layer in enumerate(bill.layers):
        _add_layer(tx, number, layer, [part for newer in bill.layers[number + 1 :] for part in newer])
        counts |= _counts(tx, layer)
    is_changed = False
    for sort, table in _TABLES.items():
        layers = " union all ".join(f"from arriving_{sort}_{number}" for number in range(len(bill.layers)))
        cursor.execute(f"create view imported_{sort} as {layers}")
        is_changed |= months.replace_rows(tx, table, f"from old_{sort}", f"from new_{sort}")
    cursor.execute(f"""
        create view counts as {tx.values(_COUNTS, ((*period, *each) for period, each in counts.items()))};
        create view all_charges as {tx.rows("bill_charges")};
        create view all_totals as {tx.rows("bill_totals")};
        create table new_bills as {statement("load/bills/periods")}
    """)
    if cursor.execute("(from new_bills except from old_bills) limit 1").fetchall():
        tx.set_current(cursor, "bills", "from new_bills order by all")
        is_changed = True
    instance_costs = cursor.execute("select billing_account, billing_period, currency, instance_cost from new_bills")
    return Stored(
        is_changed,
        {
            period: (*counts[period], row[3])
            for row in sorted(instance_costs.fetchall())
            if (period := Period(*row[:3])) in counts
        },
        [Effect(*row) for row in cursor.execute(statement("load/bills/effects")).fetchall()],
        scalar(cursor, "select count(*) from imported_charges where cost is null"),
        cursor.execute("select min(starts_at), max(ends_at) from imported_charges").fetchall()[0],
    )


def _with_stored_accounts(rows: str) -> str:
    """A spreadsheet drops the zeros that an account's number starts with."""
    return f"""
        select given.* replace (coalesce(stored_account, billing_account) as billing_account)
        from ({rows}) as given
        left join (
            select ltrim(billing_account, '0') as number, min(billing_account) as stored_account
            from old_bills group by all
        ) on ltrim(billing_account, '0') = number
    """


def _counts(tx: Transaction, parts: list[Part]) -> dict[Period, tuple[int, float]]:
    given = tx.values(_COUNTS, ((*period, *each) for part in parts for period, each in part.counts.items()))
    found = tx.connection.execute(f"""
        select billing_account, billing_period, currency, sum(row_count)::bigint, round(sum(cost), 6)
        from ({_with_stored_accounts(given)}) group by all
    """)
    return {Period(*row[:3]): row[3:] for row in found.fetchall()}


def _add_layer(tx: Transaction, number: int, parts: list[Part], newer: list[Part]) -> None:
    for sort in _TABLES:
        rows = staged_rows(parts, sort)
        if newer and sort == "charges":  # A newer run restates the corrections too.
            restated = f"select ({_CORRECTED}) from ({staged_rows(newer, sort)})"
            rows = f"from ({rows}) where not is_correction or ({_CORRECTED}) not in ({restated})"
        arriving, kept = f"arriving_{sort}_{number}", f"kept_{sort}_{number}"
        tx.connection.execute(f"""
            create or replace view staged as {_with_stored_accounts(rows)};
            create table {arriving} as {statement(f"load/bills/arriving_{sort}")};
            create or replace view arriving as from {arriving};
            create table {kept} as {statement(f"load/bills/kept_{sort}")};
            create or replace view new_{sort} as from {kept} union all by name from {arriving}
        """)
