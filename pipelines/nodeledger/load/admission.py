"""Which snapshots may enter the history, judged by the ledger alone."""

from datetime import datetime
from typing import NamedTuple

from nodeledger.package_data import statement
from nodeledger.times import rfc3339
from nodeledger.warehouse import landmarks
from nodeledger.warehouse.attempt import BACKFILL, Attempt
from nodeledger.warehouse.inbox import Entry, Reason
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.manifest import Manifest
from nodeledger.warehouse.transaction import Transaction

_ARRIVALS = {
    "position": "integer",
    "cluster": "varchar",
    "kind": "varchar",
    "taken_at": "timestamptz",
    "status": "varchar",
}


class Arrival(NamedTuple):
    entry: Entry
    stored_status: str | None
    """The status of the ledger's row at the same instant, if there is one."""
    stored_digest: str | None
    next_at: datetime | None
    stored_source: str | None
    is_interrupted: bool = False
    """It is an increment, and another snapshot is stored between its base and it."""

    @property
    def replaces_backfill(self) -> bool:
        return (self.stored_source or "").startswith(BACKFILL) and not self.entry.attempt.is_backfilled


def place(tx: Transaction, entries: list[Entry]) -> list[Arrival]:
    attempts = [entry.attempt for entry in entries]
    arrivals = tx.values(_ARRIVALS, ((n, a.cluster, a.kind, a.taken_at, a.status) for n, a in enumerate(attempts)))
    ledger = tx.rows("snapshots", min(attempt.taken_at for attempt in attempts))
    query = f"with arrivals as ({arrivals}), ledger as ({ledger})\n{statement('load/neighbours')}"
    return [Arrival(entry, *row) for entry, row in zip(entries, tx.connection.execute(query).fetchall(), strict=True)]


def describe(attempt: Attempt) -> str:
    origin = f" ({attempt.source.removeprefix('file:')})" if attempt.source.startswith("file:") else ""
    return f"{attempt.cluster}: the {attempt.kind} snapshot at {rfc3339(attempt.taken_at)}{origin}"


def horizon(manifest: Manifest, kind: str) -> datetime | None:
    return max(
        (manifest.horizons[t.name] for t in manifest.registry.kinds[kind].tables if t.name in manifest.horizons),
        default=None,
    )


def out_of_reach(manifest: Manifest, attempt: Attempt) -> Reason | None:
    if attempt.kind not in manifest.registry.kinds:
        return Reason(
            "unreadable",
            f'{describe(attempt)} is of an unknown kind. Upgrade nodeledger, and run "nodeledger load --retry".',
        )
    if (pruned := horizon(manifest, attempt.kind)) and attempt.taken_at < pruned:
        return Reason("horizon", f"{describe(attempt)} is refused: history before {rfc3339(pruned)} was pruned.")
    if (lost := lost_until(manifest, attempt.kind)) and attempt.taken_at <= lost:
        return Reason("horizon", f"{describe(attempt)} is refused: rows from before {rfc3339(lost)} were lost.")
    return None


def lost_until(manifest: Manifest, kind: str) -> datetime | None:
    """A merge goes by the ledger and the root table, so it cannot be trusted in a time for which either lost rows."""
    tables = manifest.registry.kinds[kind].table, "snapshots"
    return max((loss.until for loss in manifest.losses if loss.table in tables), default=None)


def conflict(warehouse: Warehouse, attempt: Attempt) -> Reason:
    command = warehouse.forget_command(attempt.cluster, attempt.taken_at)
    return Reason(
        "conflict",
        f"{describe(attempt)} is refused: a different snapshot is already loaded at that instant. "
        f"Give this one another time, or undo that one first with: {command}",
    )


class Identities:
    """The stretch of time in which each cluster name had each uid. Stretches of one name never interleave."""

    def __init__(self, tx: Transaction, entries: list[Entry]) -> None:
        self._stretches: dict[str, dict[str, tuple[datetime, datetime]]] = {}
        self.warnings: list[str] = []
        if any(entry.attempt.cluster_uid for entry in entries):
            found = tx.connection.execute(f"""
                select cluster, cluster_uid, min(taken_at), max(taken_at) from ({landmarks.rows(tx)})
                where status = 'ok' and cluster_uid is not null group by all
            """)
            for cluster, uid, first, last in found.fetchall():
                self._stretches.setdefault(cluster, {})[uid] = first, last

    def admit(self, attempt: Attempt) -> Reason | None:
        uid, time = attempt.cluster_uid, attempt.taken_at
        if uid is None or attempt.status != "ok":
            return None
        stretches = self._stretches.setdefault(attempt.cluster, {})
        first, last = min(*stretches.get(uid, (time,)), time), max(*stretches.get(uid, (time,)), time)
        for other, (starts, ends) in stretches.items():
            if other != uid and starts < last and first < ends:
                return Reason(
                    "shared_name",
                    f"{describe(attempt)} is refused: two clusters, with the uids {uid} and {other}, take "
                    "turns under this name. Give each a name of its own in the config, as [clusters.NAME] with its "
                    'context and kubeconfig. Then "nodeledger forget" the snapshots of the wrong one, and run '
                    '"nodeledger load --retry".',
                )
        if stretches and uid not in stretches:
            self.warnings.append(
                f"{attempt.cluster}: the cluster's uid is {uid} at {rfc3339(time)}, and was not before. It is "
                "loaded as a rebuilt cluster. If it is another one, give it a name of its own and forget this snapshot."
            )
        stretches[uid] = first, last
        return None
