"""`forget`: take one snapshot out."""

from datetime import datetime, timedelta
from functools import partial

from nodeledger.config import ConfigSource
from nodeledger.errors import NodeledgerError, UsageError
from nodeledger.load import admission
from nodeledger.load.commit import Change
from nodeledger.load.states import restore_state
from nodeledger.maintain.run import Outcome, ledger_of, maintain
from nodeledger.maintain.undo_forget import keep_for_undo, undo_forget
from nodeledger.tables import TABLES, Table
from nodeledger.times import parse_time, rfc3339
from nodeledger.warehouse.engine import literal, timestamp
from nodeledger.warehouse.location import Location
from nodeledger.warehouse.transaction import Transaction


def forget(
    warehouse: Location = None,
    cluster: str | None = None,
    at: str | datetime | None = None,
    config: ConfigSource = None,
    *,
    undo: bool = False,
    dry_run: bool = False,
) -> Outcome:
    """Take out every attempt on a cluster at one instant, as if it had never been made.

    With `undo`, bring back the last one that was forgotten, or that of the cluster and time that are given.
    """
    at = None if at is None else parse_time(at)
    if undo:
        return maintain(warehouse, config, partial(undo_forget, cluster, at), dry_run=dry_run)
    if cluster is None or at is None:
        raise UsageError("Name the snapshot with --cluster and --at, or bring back the last one with --undo.")

    def work(tx: Transaction, change: Change, outcome: Outcome) -> None:
        ledger, moment = ledger_of(tx, cluster), timestamp(at)
        attempts = tx.connection.execute(f"select kind, status from ({ledger}) where taken_at = {moment}").fetchall()
        if not attempts:
            nearest = (
                f"select distinct taken_at from ({ledger}) order by abs(epoch(taken_at) - epoch({moment})) limit 3"
            )
            times = sorted(rfc3339(time) for (time,) in tx.connection.execute(nearest).fetchall())
            raise NodeledgerError(f"{cluster} has no snapshot at {rfc3339(at)}. The nearest are at {', '.join(times)}.")
        kinds = sorted(kind for kind, status in attempts if status != "failed")
        keep_for_undo(tx, cluster, at, kinds)
        for kind in kinds:
            if (pruned := admission.horizon(tx.manifest, kind)) and at < pruned:
                raise NodeledgerError(
                    f"{cluster}: history before {rfc3339(pruned)} was pruned, so it cannot be changed."
                )
            if (lost := admission.lost_until(tx.manifest, kind)) and at <= lost:
                raise NodeledgerError(
                    f"{cluster}: rows from before {rfc3339(lost)} were lost, so it cannot be changed."
                )
            if tx.registry.kinds[kind].is_append_only:
                _drop_instant(tx, tx.registry.kinds[kind].root, cluster, at)
                continue
            restore_state(tx, cluster, kind, at - timedelta.resolution, at)
        _drop_instant(tx, TABLES["snapshots"], cluster, at)

    return maintain(warehouse, config, work, dry_run=dry_run)


def _drop_instant(tx: Transaction, table: Table, cluster: str, at: datetime) -> None:
    holders = [file for file in tx.manifest.select(table.name, current=False, since=at) if file.low and file.low <= at]
    others = f"select * from file where cluster <> {literal(cluster)} or {table.end_column} <> {timestamp(at)}"
    tx.rewrite(tx.connection, table.name, holders, others)
