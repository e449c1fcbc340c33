"""`forget`: undo one snapshot."""

from datetime import datetime

from nodeledger.config import ConfigSource
from nodeledger.errors import NodeledgerError
from nodeledger.kinds import KINDS
from nodeledger.load import admission
from nodeledger.load.commit import Change
from nodeledger.load.merge import merge, of_kind
from nodeledger.load.rows import set_fingerprints
from nodeledger.maintain.run import Outcome, ledger_of, maintain
from nodeledger.tables import TABLES, Table
from nodeledger.times import parse_time, rfc3339
from nodeledger.warehouse.engine import literal, no_rows, scalar, timestamp
from nodeledger.warehouse.location import Location
from nodeledger.warehouse.transaction import Transaction


def forget(
    warehouse: Location, cluster: str, at: str | datetime, config: ConfigSource = None, *, dry_run: bool = False
) -> Outcome:
    """Undo every attempt on a cluster at one instant, as if it had never been made."""
    at = parse_time(at)

    def work(tx: Transaction, change: Change, outcome: Outcome) -> None:
        ledger, moment = ledger_of(tx, cluster), timestamp(at)
        attempts = tx.connection.execute(f"select kind, status from ({ledger}) where taken_at = {moment}").fetchall()
        if not attempts:
            nearest = (
                f"select distinct taken_at from ({ledger}) order by abs(epoch(taken_at) - epoch({moment})) limit 3"
            )
            times = sorted(rfc3339(time) for (time,) in tx.connection.execute(nearest).fetchall())
            raise NodeledgerError(f"{cluster} has no snapshot at {rfc3339(at)}. The nearest are at {', '.join(times)}.")
        for kind in sorted(kind for kind, status in attempts if status != "failed"):
            if (pruned := admission.horizon(tx.manifest, kind)) and at < pruned:
                raise NodeledgerError(
                    f"{cluster}: history before {rfc3339(pruned)} was pruned, so it cannot be changed."
                )
            if (lost := admission.lost_until(tx.manifest, kind)) and at <= lost:
                raise NodeledgerError(
                    f"{cluster}: rows from before {rfc3339(lost)} were lost, so it cannot be changed."
                )
            if KINDS[kind].is_append_only:
                _drop_instant(tx, KINDS[kind].root, cluster, at)
                continue
            following = f"select min(taken_at) from ({ledger}) where kind = ? and status <> 'failed' and taken_at > ?"
            _restore(tx, cluster, kind, at, scalar(tx.connection, following, [kind, at]))
        _drop_instant(tx, TABLES["snapshots"], cluster, at)

    return maintain(warehouse, config, work, dry_run=dry_run)


def _drop_instant(tx: Transaction, table: Table, cluster: str, at: datetime) -> None:
    holders = [file for file in tx.manifest.select(table.name, current=False, since=at) if file.low and file.low <= at]
    others = f"select * from file where cluster <> {literal(cluster)} or {table.end_column} <> {timestamp(at)}"
    tx.rewrite(tx.connection, table.name, holders, others)


def _restore(tx: Transaction, cluster: str, kind: str, at: datetime, until: datetime | None) -> None:
    """Forgetting is a load whose input is the state just before `at`, for the objects that changed then."""
    moment, tables = timestamp(at), KINDS[kind].tables
    key = tables[0].key

    def rows(table: str) -> str:
        return f"select * from ({tx.rows(table, at)}) where cluster = {literal(cluster)}"

    changed = " union ".join(
        f"""select cluster, {key} as object from ({rows(table.name)})
            where {moment} in (valid_from, valid_to) and {of_kind(table, kind)}"""
        for table in tables
    )
    ends = timestamp(until) if until else "null::timestamptz"
    tx.connection.execute(
        f"create or replace table undone as select distinct *, {moment} as starts, {ends} as ends from ({changed})"
    )
    earlier = {
        table.name: f"""select * replace ({moment} as valid_from) from ({rows(table.name)})
                        where valid_from < {moment} and {of_kind(table, kind)}"""
        for table in tables
    }
    merge(tx, kind, "select * from undone", earlier, at)
    set_fingerprints(tx, kind, "select * from undone", no_rows(TABLES["fingerprints"]))
