"""`forget --undo`. The whole state is kept, not the difference, since other snapshots may arrive around it."""

from datetime import datetime, timedelta

from nodeledger.errors import NodeledgerError
from nodeledger.load import admission
from nodeledger.load.backfilled import adopt_real_uids
from nodeledger.load.commit import Change
from nodeledger.load.merge import of_kind
from nodeledger.load.states import set_state
from nodeledger.maintain.run import Outcome
from nodeledger.tables import TABLES, Table
from nodeledger.times import latest_true_time, now, rfc3339
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.engine import literal, no_rows, records, timestamp
from nodeledger.warehouse.inbox import Entry
from nodeledger.warehouse.manifest import Forgotten
from nodeledger.warehouse.retention import UNDO_PERIOD
from nodeledger.warehouse.transaction import Transaction


def keep_for_undo(tx: Transaction, cluster: str, at: datetime, kinds: list[str]) -> None:
    """Call before a snapshot of these kinds is taken out."""
    files = {}
    for table in dict.fromkeys(
        [TABLES["snapshots"], *(table for kind in kinds for table in tx.registry.kinds[kind].tables)]
    ):
        query = _rows_at(tx, table, cluster, at)
        if table.role == "history":
            instant = f"{timestamp(at)} as valid_from, {timestamp(at + timedelta.resolution)} as valid_to"
            is_listed = " or ".join(of_kind(table, kind) for kind in kinds)
            query = f"select * replace ({instant}) from ({query}) where {is_listed}"
        if (file := tx.write(tx.connection, table.name, query, "load")).rows:
            files[table.name] = [file]
    tx.manifest.forgotten = [*tx.manifest.forgotten, Forgotten(cluster, at, now(), files)]


def undo_forget(cluster: str | None, at: datetime | None, tx: Transaction, change: Change, outcome: Outcome) -> None:
    chosen = _choose(tx, cluster and tx.manifest.name_now(cluster), at)
    for file in (file for files in chosen.files.values() for file in files):
        tx.check(file)

    def kept(table: Table) -> str:
        return tx.scan(files) if (files := chosen.files.get(table.name)) else no_rows(table)

    ledger = kept(TABLES["snapshots"])
    attempts = [Attempt(**row) for row in records(tx.connection, f"select * exclude (digest) from ({ledger})")]
    _refuse_unless_admitted(tx, chosen, attempts)
    for kind in (tx.registry.kinds[attempt.kind] for attempt in attempts if attempt.status != "failed"):
        if kind.is_append_only:
            tx.append(tx.connection, kind.table, kept(kind.root))
            continue
        rows = {table.name: f"from ({kept(table)}) where {of_kind(table, kind.name)}" for table in kind.tables}
        objects = f"""
            select cluster, {kind.root.key} as object
            from ({kept(kind.root)} union all {_rows_at(tx, kind.root, chosen.cluster, chosen.taken_at)})
            where {of_kind(kind.root, kind.name)}
        """
        set_state(tx, chosen.cluster, kind.name, chosen.taken_at, objects, rows)
    tx.append(tx.connection, "snapshots", ledger)
    tx.manifest.forgotten = [each for each in tx.manifest.forgotten if each is not chosen]
    adopt_real_uids(tx, attempts)
    outcome.restored = chosen.cluster, chosen.taken_at


def _rows_at(tx: Transaction, table: Table, cluster: str, at: datetime) -> str:
    moment = timestamp(at)
    holds = f"valid_from <= {moment} and coalesce(valid_to > {moment}, true)"
    condition = f"{table.end_column} = {moment}" if table.is_appended else holds
    return f"select * from ({tx.rows(table.name, at, [cluster])}) where cluster = {literal(cluster)} and {condition}"


def _choose(tx: Transaction, cluster: str | None, at: datetime | None) -> Forgotten:
    """Of two at one instant, the time names the first, which could otherwise never be reached."""
    every = tx.manifest.forgotten
    if found := [each for each in every if cluster in (None, each.cluster) and at in (None, each.taken_at)]:
        return found[0 if at else -1]
    others = ", ".join(f"{each.cluster} at {rfc3339(each.taken_at)}" for each in every[-10:])
    raise NodeledgerError(
        f"{tx.warehouse} has no {'such ' * bool(every)}forgotten snapshot. One can be brought back for "
        f"{UNDO_PERIOD.days} days; after that, it is only in backups.{f' The last ones are: {others}.' * bool(every)}"
    )


def _refuse_unless_admitted(tx: Transaction, chosen: Forgotten, attempts: list[Attempt]) -> None:
    """By the rules of a load."""
    if chosen.taken_at > latest_true_time():
        raise NodeledgerError(f"{admission.describe(attempts[0])} is in the future, so it stays forgotten.")
    entries = [Entry("", attempt) for attempt in attempts]
    identities = admission.Identities(tx, entries)
    for arrival in admission.place(tx, entries):
        attempt = arrival.entry.attempt
        if arrival.stored_status:
            command = tx.warehouse.forget_command(chosen.cluster, chosen.taken_at)
            raise NodeledgerError(
                f"{admission.describe(attempt)} cannot be brought back, since another has been loaded at that instant. "
                f"To put it in that one's place, run this, and then the same with --undo: {command}"
            )
        if reason := admission.out_of_reach(tx.manifest, attempt) or identities.admit(attempt):
            raise NodeledgerError(reason.message)
