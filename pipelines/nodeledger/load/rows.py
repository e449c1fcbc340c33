"""Writing the tables that are not merged: the ledger, the fingerprints, and those made from Python rows."""

from collections.abc import Sequence

from nodeledger.load.plan import Receipt
from nodeledger.tables import TABLES
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.engine import literal
from nodeledger.warehouse.transaction import Transaction


def record(tx: Transaction, attempts: list[tuple[Attempt, Receipt]]) -> None:
    """Add attempts to the ledger."""
    names = TABLES["snapshots"].names
    rows = [
        [getattr(receipt if name in Receipt._fields else attempt, name) for name in names]
        for attempt, receipt in attempts
    ]
    if rows:
        tx.append(tx.connection, "snapshots", table_values(tx, "snapshots", rows))


def table_values(tx: Transaction, table: str, rows: Sequence[Sequence[object]]) -> str:
    return tx.values({column.name: column.sql_type for column in TABLES[table].columns}, rows)


def upsert(tx: Transaction, table: str, key: str, rows: Sequence[Sequence[object]]) -> None:
    new = table_values(tx, table, rows)
    tx.set_current(tx.connection, table, f"from ({tx.rows(table)}) anti join ({new}) using ({key}) union all {new}")


def set_fingerprints(tx: Transaction, kind: str, patches: str, new: str) -> None:
    """A fingerprint vouches for its object from valid_from on, so any patch to the object drops it."""
    found = tx.connection.execute(f"""
        create or replace table new_fingerprints as {new};
        create or replace table outdated as
            select cluster, {literal(kind)} as kind, object as uid from ({patches})
            union all select cluster, kind, uid from new_fingerprints;
        select distinct cluster from outdated
    """)
    kept = "select * from file anti join outdated using (cluster, kind, uid)"
    tx.update_current(
        tx.connection, "fingerprints", [name for (name,) in found.fetchall()], kept, "from new_fingerprints"
    )
