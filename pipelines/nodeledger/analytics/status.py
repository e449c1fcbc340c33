"""How fresh each cluster's record is, and what has not been loaded."""

import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from zipfile import BadZipFile

from nodeledger.analytics.connection import Reader
from nodeledger.times import CLOCK_SLACK, now
from nodeledger.warehouse.inbox import Attempt, Inbox, Reason, taken_at
from nodeledger.warehouse.location import Location, NoWarehouse, Warehouse


@dataclass
class Recorded:
    """Columns of the `clusters` view. The defaults describe a cluster that only the inbox knows."""

    cluster: str
    state: str = "never_seen"
    last_ok_at: datetime | None = None
    age: timedelta | None = None
    nodes: int = 0
    stale_at: datetime | None = None
    last_error_at: datetime | None = None
    last_error_class: str | None = None
    last_error: str | None = None


@dataclass
class ClusterStatus(Recorded):
    waiting: int = 0
    set_aside: int = 0
    set_aside_reasons: list[str] = field(default_factory=list)


@dataclass
class Status:
    """Snapshots are counted by cluster and instant, however many kinds each holds."""

    checked_at: datetime
    clusters: list[ClusterStatus]
    waiting: int
    oldest_waiting_at: datetime | None
    set_aside: int
    reasons: list[Reason]
    is_inbox_hidden: bool
    """The inbox belongs to another user, so the counts say nothing."""

    @property
    def live(self) -> list[ClusterStatus]:
        return [cluster for cluster in self.clusters if cluster.state != "retired"]

    def older_than(self, age: timedelta) -> list[ClusterStatus]:
        """Only what is loaded counts, so that a loader that has stopped is noticed. A future time proves nothing."""
        fresh_from, fresh_until = self.checked_at - age, self.checked_at + CLOCK_SLACK
        return [each for each in self.live if not (each.last_ok_at and fresh_from <= each.last_ok_at <= fresh_until)]


def read_status(location: Location = None) -> Status:
    warehouse = Warehouse(location)
    # The inbox comes first: an entry that is loaded meanwhile is then seen twice, and never missed.
    reasons = warehouse.inbox.aside()
    waiting = _attempts(warehouse.inbox, "", warehouse.inbox.waiting())
    aside = _attempts(warehouse.inbox, "set-aside/", list(reasons))
    clusters = {each.cluster: each for each in _recorded(warehouse, is_needed=not (waiting or aside))}

    for attempt in filter(None, [*waiting.values(), *aside.values()]):
        clusters.setdefault(attempt.cluster, ClusterStatus(attempt.cluster))
    for attempt in filter(None, waiting.values()):
        _note_failure(clusters[attempt.cluster], attempt)
    for name, refused in aside.items():
        if refused:
            clusters[refused.cluster].set_aside_reasons.append(reasons[name].message)
    waiting_counts, aside_counts = _snapshots(waiting), _snapshots(aside)
    for name, cluster in clusters.items():
        cluster.waiting, cluster.set_aside = waiting_counts.get(name, 0), aside_counts.get(name, 0)

    inbox = warehouse.storage.folder and warehouse.storage.folder / "inbox"
    return Status(
        checked_at=now(),
        clusters=[clusters[name] for name in sorted(clusters)],
        waiting=sum(waiting_counts.values()),
        oldest_waiting_at=min(filter(None, map(taken_at, waiting)), default=None),
        set_aside=sum(aside_counts.values()),
        reasons=list(reasons.values()),
        is_inbox_hidden=bool(inbox and inbox.exists() and not os.access(inbox, os.R_OK)),
    )


def _recorded(warehouse: Warehouse, *, is_needed: bool) -> list[ClusterStatus]:
    columns = ", ".join(column.name for column in fields(Recorded))
    try:
        with Reader(warehouse) as reader:
            return [ClusterStatus(*row) for row in reader.query(f"select {columns} from clusters").fetchall()]
    except NoWarehouse:
        if is_needed:
            raise
        return []


def _attempts(inbox: Inbox, folder: str, names: list[str]) -> dict[str, Attempt | None]:
    """None stands for a damaged entry. Each is a request on object storage, so they are read side by side."""
    found: dict[str, Attempt | None] = {}

    def read(name: str) -> None:
        try:
            found[name] = inbox.attempt(folder + name)
        except FileNotFoundError:
            pass  # A loader has just taken it.
        except (BadZipFile, KeyError, ValueError):
            found[name] = None

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(read, names))
    return dict(sorted(found.items()))


def _snapshots(entries: dict[str, Attempt | None]) -> dict[str | None, int]:
    instants: dict[str | None, set[object]] = defaultdict(set)
    for name, attempt in entries.items():
        instants[attempt.cluster if attempt else None].add(attempt.taken_at if attempt else name)
    return {cluster: len(times) for cluster, times in instants.items()}


def _note_failure(cluster: ClusterStatus, attempt: Attempt) -> None:
    is_newest = cluster.last_error_at is None or attempt.taken_at > cluster.last_error_at
    if attempt.kind == "Node" and attempt.status == "failed" and is_newest:
        cluster.last_error_at, cluster.last_error_class = attempt.taken_at, attempt.error_class
        cluster.last_error = attempt.error
