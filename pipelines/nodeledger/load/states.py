"""Setting the state of some objects from rows that are already stored."""

from collections.abc import Mapping
from datetime import datetime

from nodeledger.load.merge import merge, of_kind
from nodeledger.load.rows import set_fingerprints
from nodeledger.tables import TABLES
from nodeledger.warehouse.engine import literal, no_rows, timestamp
from nodeledger.warehouse.transaction import Transaction


def set_state(tx: Transaction, cluster: str, kind: str, at: datetime, objects: str, rows: Mapping[str, str]) -> None:
    """Give some objects, as (cluster, object), these rows from an instant until the next snapshot of their kind."""
    tx.connection.execute(f"""
        create or replace table changed_at_instant as
        select distinct *, {timestamp(at)} as starts, (
            select min(taken_at) from ({tx.rows("snapshots", at)})
            where cluster = {literal(cluster)} and kind = {literal(kind)} and status <> 'failed'
                and taken_at > {timestamp(at)}
        ) as ends
        from ({objects})
    """)
    merge(tx, kind, "select * from changed_at_instant", rows, at)
    set_fingerprints(tx, kind, "select * from changed_at_instant", no_rows(TABLES["fingerprints"]))


def restore_state(tx: Transaction, cluster: str, kind: str, of: datetime, at: datetime) -> None:
    """Bring back the state of an earlier time, from `at` until the next snapshot."""
    earlier, moment, tables = timestamp(of), timestamp(at), tx.registry.kinds[kind].tables
    is_changed = " or ".join(f"({edge} > {earlier} and {edge} <= {moment})" for edge in ("valid_from", "valid_to"))
    was_valid = f"valid_from <= {earlier} and {earlier} < coalesce(valid_to, 'infinity')"
    changed, restored = [], {}
    for table in tables:
        stored = tx.rows(table.name, of, [cluster])
        rows = f"from ({stored}) where cluster = {literal(cluster)} and {of_kind(table, kind)}"
        changed.append(f"select cluster, {table.key} as object {rows} and ({is_changed})")
        restored[table.name] = f"select * replace ({moment} as valid_from) from ({rows} and {was_valid})"
    set_state(tx, cluster, kind, at, " union ".join(changed), restored)
