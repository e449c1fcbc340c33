"""`retire`: end a cluster that is gone."""

from datetime import datetime

from nodeledger.config import ConfigSource
from nodeledger.errors import NodeledgerError, UsageError
from nodeledger.load import admission
from nodeledger.load.commit import Change
from nodeledger.load.merge import merge, of_kind
from nodeledger.load.plan import Receipt
from nodeledger.load.rows import record, set_fingerprints
from nodeledger.maintain.run import Outcome, ledger_of, maintain
from nodeledger.tables import TABLES
from nodeledger.times import latest_true_time, parse_time, rfc3339
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.engine import literal, no_rows, scalar, timestamp
from nodeledger.warehouse.location import Location
from nodeledger.warehouse.transaction import Transaction


def retire(
    warehouse: Location,
    cluster: str,
    at: str | datetime | None = None,
    config: ConfigSource = None,
    *,
    dry_run: bool = False,
) -> Outcome:
    """End every open row of a cluster that is gone, with an empty snapshot of every kind. `forget` undoes it."""
    time = parse_time(at or "now")

    def work(tx: Transaction, change: Change, outcome: Outcome) -> None:
        [(last, status)] = tx.connection.execute(
            f"select max(taken_at), arg_max(status, taken_at) from ({ledger_of(tx, cluster)}) where status <> 'failed'"
        ).fetchall()
        if status == "retired":
            raise NodeledgerError(f'{cluster} was retired at {rfc3339(last)}. "nodeledger forget" undoes that.')
        if time > latest_true_time():
            raise UsageError(f"{rfc3339(time)} is in the future. Retire {cluster} once it is gone.")
        if last and time <= last:
            raise NodeledgerError(
                f"{cluster} has a snapshot at {rfc3339(last)}, so it can only be retired after that, or once that "
                "snapshot is forgotten."
            )
        kinds = [kind.name for kind in tx.registry.kinds.values() if not kind.is_append_only]  # A sighting never ends.
        attempts = [Attempt(cluster, kind, time, "retired", source="retire") for kind in kinds]
        if refusal := next(filter(None, (admission.out_of_reach(tx.manifest, attempt) for attempt in attempts)), None):
            raise NodeledgerError(refusal.message)
        mine = {
            name: f"select * from ({tx.scan(tx.manifest.current(name))}) where cluster = {literal(cluster)}"
            for name in tx.registry.history
        }
        outcome.affected = {
            name: scalar(tx.connection, f"select count(*) from ({query})") for name, query in mine.items()
        }
        for kind in kinds:
            root = tx.registry.kinds[kind].root
            patches = f"""select cluster, {root.key} as object, {timestamp(time)} as starts, null::timestamptz as ends
                          from ({mine[root.name]}) where {of_kind(root, kind)}"""
            merge(tx, kind, patches, {}, time)
            set_fingerprints(tx, kind, patches, no_rows(TABLES["fingerprints"]))
        record(tx, [(attempt, Receipt(0)) for attempt in attempts])

    return maintain(warehouse, config, work, dry_run=dry_run)
