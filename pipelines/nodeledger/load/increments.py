"""A watch's increments. Each is applied to the very snapshot that it was taken against, or not at all."""

from datetime import timedelta

from msgspec.structs import replace

from nodeledger.load import admission
from nodeledger.load.admission import Arrival
from nodeledger.package_data import statement
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.inbox import Entry, Reason
from nodeledger.warehouse.manifest import Manifest
from nodeledger.warehouse.transaction import Transaction

PATIENCE = timedelta(minutes=5)
"""How long an increment waits for a base that may only be late."""
_COLUMNS = {
    "position": "integer",
    "cluster": "varchar",
    "kind": "varchar",
    "taken_at": "timestamptz",
    "base_at": "timestamptz",
}


def with_bases(tx: Transaction, arrivals: list[Arrival]) -> tuple[list[Arrival], list[Entry]]:
    """Those that can be merged now, and the increments that must wait. The arrivals are in order of time.

    An increment's base is either the arrival just before it, or it is stored and no arrival comes before it.
    """
    stored, ready, waiting = _stored_bases(tx, arrivals), [], []
    last: dict[tuple[str, str], Arrival] = {}
    for position, arrival in enumerate(arrivals):
        attempt = arrival.entry.attempt
        before = last.get((attempt.cluster, attempt.kind))
        if attempt.increment and not before and position in stored:
            arrival = arrival._replace(is_interrupted=stored[position])
        elif attempt.increment and not (before and _follows(arrival, before)):
            waiting.append(arrival.entry)
            continue
        if attempt.status != "failed":
            last[attempt.cluster, attempt.kind] = arrival
        ready.append(arrival)
    return ready, waiting


def refusal(attempt: Attempt) -> Reason:
    return Reason(
        "no_base",
        f"{admission.describe(attempt)} holds only what changed since an earlier one, which is missing or was not "
        "loaded. The history goes on from the watch's next whole list. If the earlier one turns up, run "
        '"nodeledger load --retry".',
    )


def gap_before(attempt: Attempt) -> Attempt:
    """The ledger's row for the changes that were lost with an increment's base."""
    assert attempt.increment
    error = "a snapshot of the watch is missing, so the changes that followed it could not be loaded."
    return replace(
        attempt,
        taken_at=attempt.increment.base_at,
        status="failed",
        error_class="no_base",
        error=error,
        object_count=None,
        increment=None,
    )


def _follows(arrival: Arrival, before: Arrival) -> bool:
    attempt, base = arrival.entry.attempt, before.entry.attempt
    is_base = attempt.increment and (attempt.increment.base_at, attempt.source) == (base.taken_at, base.source)
    return bool(is_base) and arrival.next_at == before.next_at


def _stored_bases(tx: Transaction, arrivals: list[Arrival]) -> dict[int, bool]:
    """By position, for each increment whose base the history shows: whether another snapshot lies between the two."""
    attempts = (arrival.entry.attempt for arrival in arrivals)
    rows = [
        (position, each.cluster, each.kind, each.taken_at, each.increment.base_at)
        for position, each in enumerate(attempts)
        if each.increment and _is_whole(tx.manifest, replace(each, taken_at=each.increment.base_at))
    ]
    if not rows:
        return {}
    increments, ledger = tx.values(_COLUMNS, rows), tx.rows("snapshots", min(row[-1] for row in rows))
    query = f"with increments as ({increments}), ledger as ({ledger})\n{statement('load/bases')}"
    return dict(tx.connection.execute(query).fetchall())


def _is_whole(manifest: Manifest, base: Attempt) -> bool:
    """Whether no row of its time was pruned or lost."""
    tables = {table.name for table in manifest.registry.kinds[base.kind].tables}
    is_lost = any(loss.table in tables and base.taken_at <= loss.until for loss in manifest.losses)
    return not (is_lost or admission.out_of_reach(manifest, base))
