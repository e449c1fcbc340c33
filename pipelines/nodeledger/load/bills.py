"""Storing bills. An import replaces the charges of the instances and times that it holds, and adds its corrections."""

from typing import NamedTuple

from nodeledger.extract.costs.bills import Period
from nodeledger.load.stage_bill import Bill, Part, staged_rows
from nodeledger.package_data import statement
from nodeledger.warehouse.engine import scalar
from nodeledger.warehouse.transaction import Transaction

_MOST_DROPPED = 0.25
_CORRECTED = "billing_period, instance_key, starts_at, ends_at"
_TOTALS = {
    "billing_account": "varchar",
    "billing_period": "timestamptz",
    "currency": "varchar",
    "row_count": "bigint",
    "cost": "double",
}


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
    effects: list[Effect]
    periods: dict[Period, tuple[int, float, float]]
    """Each imported period's rows and their cost, and then the stored cost of its instances."""
    unknown_charges: int


def store_bill(tx: Transaction, bill: Bill, *, replace: bool) -> Stored:
    """With `replace`, corrections take the place of those stored for the same instance, times and billing period."""
    cursor = tx.connection
    cursor.execute(f"""
        {statement("load/bills/macros")};
        create view old_bills as {tx.rows("bills")};
        create view old_bill_charges as {tx.rows("bill_charges")};
        create table new_bills as from old_bills;
        create table new_bill_charges as from old_bill_charges;
        create table imported as from old_bill_charges limit 0
    """)
    totals: dict[Period, tuple[int, float]] = {}
    if replace:
        every = staged_rows([part for layer in bill.layers for part in layer])
        cursor.execute(f"""
            delete from new_bill_charges
            where is_correction and ({_CORRECTED}) in (select ({_CORRECTED}) from ({every}) where is_correction)
        """)
    for number, layer in enumerate(bill.layers, 1):
        totals |= _add_layer(tx, layer, [part for newer in bill.layers[number:] for part in newer])
    is_changed = False
    for table in ("bills", "bill_charges"):
        old, new = f"(from old_{table})", f"(from new_{table})"
        if scalar(cursor, f"select exists ({old} except all {new}) or exists ({new} except all {old})"):
            tx.set_current(cursor, table, f"from {new} order by all")
            is_changed = True
    instance_costs = cursor.execute("select * exclude (row_count, cost) from new_bills order by all").fetchall()
    return Stored(
        is_changed,
        [Effect(*row) for row in cursor.execute(statement("load/bills/effects")).fetchall()],
        {period: (*totals[period], row[3]) for row in instance_costs if (period := Period(*row[:3])) in totals},
        scalar(cursor, "select count(*) from imported where cost is null"),
    )


def _add_layer(tx: Transaction, parts: list[Part], newer: list[Part]) -> dict[Period, tuple[int, float]]:
    cursor, rows = tx.connection, staged_rows(parts)
    if newer:  # A newer run restates the corrections too.
        restated = f"select ({_CORRECTED}) from ({staged_rows(newer)})"
        rows = f"from ({rows}) where not is_correction or ({_CORRECTED}) not in ({restated})"
    totals = ((*period, total.rows, float(total.cost)) for part in parts for period, total in part.totals.items())
    # A spreadsheet drops the zeros that an account's number starts with.
    as_stored = """
        select given.* replace (coalesce(stored_account, billing_account) as billing_account)
        from ({}) as given
        left join (
            select ltrim(billing_account, '0') as number, min(billing_account) as stored_account
            from old_bills group by all
        ) on ltrim(billing_account, '0') = number
    """
    cursor.execute(f"""
        create or replace view staged as {as_stored.format(rows)};
        create or replace table totals as
            select billing_account, billing_period, currency, sum(row_count)::bigint as row_count,
                sum(cost::decimal(38, 9))::double as cost
            from ({as_stored.format(tx.values(_TOTALS, totals))}) group by all;
        create or replace table arriving as {statement("load/bills/charges")};
        create or replace table merged as {statement("load/bills/merge")};
        create or replace table new_bills as {statement("load/bills/periods")};
        create or replace table new_bill_charges as select * exclude (is_earlier) from merged;
        insert into imported by name from arriving
    """)
    return {Period(*row[:3]): row[3:] for row in cursor.execute("from totals").fetchall()}
