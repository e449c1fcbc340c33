"""How fresh each cluster's record is, and what has not been loaded."""

from collections import defaultdict
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta

import duckdb
import msgspec

from nodeledger.analytics.connection import Reader
from nodeledger.config import Sync
from nodeledger.errors import NodeledgerError
from nodeledger.kinds import KINDS
from nodeledger.package_data import statement
from nodeledger.times import latest_true_time, now
from nodeledger.warehouse import check_runs, failure, iceberg_records, published, synced
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.inbox import ASIDE, Inbox, Reason, taken_at
from nodeledger.warehouse.location import Location, NoWarehouse, Warehouse
from nodeledger.warehouse.manifest import Manifest
from nodeledger.warehouse.transaction import damage


@dataclass
class Recorded:
    """Columns of the `clusters` view. The defaults describe a cluster that only the inbox knows."""

    cluster: str
    state: str = "never_seen"
    last_ok_at: datetime | None = None
    age: timedelta | None = None
    nodes: int | None = None
    stale_at: datetime | None = None
    last_error_at: datetime | None = None
    last_error_class: str | None = None
    last_error: str | None = None


@dataclass
class ClusterStatus(Recorded):
    waiting: int | None = None
    set_aside: int | None = None
    """Both are None if the inbox is hidden."""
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
    load_faults: list[str] = field(default_factory=list)
    """Why loads fail. If the history cannot be read either, `clusters` has only those of the inbox."""
    denied: dict[str, list[str]] = field(default_factory=dict)
    """The clusters that deny each kind whose denial is expected, and so is in no log."""
    future: dict[str, datetime] = field(default_factory=dict)
    """Each cluster's last loaded snapshot, where that is dated in the future."""
    early: list[Attempt] = field(default_factory=list)
    """The waiting snapshots that are dated in the future."""
    findings: dict[tuple[str, str], int] = field(default_factory=dict)
    """How many are open, by check and cluster."""
    checks: check_runs.CheckRuns = field(default_factory=check_runs.CheckRuns)
    iceberg_behind: str | None = None
    """How far the Iceberg catalog is behind, and why, if it is."""
    behind: dict[str, str] = field(default_factory=dict)
    """The same for the facts, parquet/ and the DuckDB file."""
    sync: synced.Lag | None = None
    """How far the PostgreSQL copy has come, if the config has one."""

    @property
    def is_iceberg_behind(self) -> bool:
        return self.iceberg_behind is not None

    @property
    def is_load_failing(self) -> bool:
        return bool(self.load_faults)

    @property
    def live(self) -> list[ClusterStatus]:
        return [cluster for cluster in self.clusters if cluster.state != "retired"]

    def older_than(self, age: timedelta) -> list[ClusterStatus]:
        """Only what is loaded counts, so that a loader that has stopped is noticed."""
        since = self.checked_at - age
        return [c for c in self.live if not (c.last_ok_at and c.last_ok_at >= since)]


def read_status(location: Location = None, sync: Sync | None = None) -> Status:
    warehouse = Warehouse(location)
    # The inbox comes first: an entry that is loaded meanwhile is then seen twice, and never missed.
    reasons = warehouse.inbox.aside()
    waiting = _attempts(warehouse.inbox, "", warehouse.inbox.waiting())
    aside = _attempts(warehouse.inbox, ASIDE, list(reasons))
    manifest, faults = _load_faults(warehouse)
    for entries in (waiting, aside):
        entries |= {
            n: msgspec.structs.replace(a, cluster=manifest.name_now(a.cluster)) for n, a in entries.items() if a
        }
    try:
        clusters, denied, future, findings = _recorded(warehouse, is_needed=not (waiting or aside))
    except NoWarehouse:
        raise
    except (NodeledgerError, duckdb.Error, FileNotFoundError):
        if not (faults := faults or _damage(warehouse, manifest, thoroughly=True)):
            raise
        clusters, denied, future, findings = {}, {}, {}, {}

    for attempt in filter(None, [*waiting.values(), *aside.values()]):
        clusters.setdefault(attempt.cluster, ClusterStatus(attempt.cluster))
    early = []
    for attempt in filter(None, waiting.values()):
        if attempt.taken_at > latest_true_time():
            early.append(attempt)
        else:
            _note_failure(clusters[attempt.cluster], attempt)
    for name, refused in aside.items():
        if refused:
            clusters[refused.cluster].set_aside_reasons.append(reasons[name].message)
    waiting_counts, aside_counts = _snapshots(waiting), _snapshots(aside)
    is_inbox_hidden = warehouse.inbox.is_hidden()
    if not is_inbox_hidden:
        for name, cluster in clusters.items():
            cluster.waiting, cluster.set_aside = waiting_counts.get(name, 0), aside_counts.get(name, 0)

    return Status(
        checked_at=now(),
        clusters=[clusters[name] for name in sorted(clusters)],
        waiting=sum(waiting_counts.values()),
        oldest_waiting_at=min(filter(None, map(taken_at, waiting)), default=None),
        set_aside=sum(aside_counts.values()),
        reasons=list(reasons.values()),
        is_inbox_hidden=is_inbox_hidden,
        load_faults=faults,
        denied=denied,
        future=future,
        early=early,
        iceberg_behind=iceberg_records.why_behind(warehouse.storage, manifest.generation),
        behind=published.why_behind(warehouse.storage, manifest),
        sync=synced.lag(warehouse.storage, sync, manifest) if sync else None,
        findings=findings,
        checks=check_runs.read(warehouse.storage),
    )


def _load_faults(warehouse: Warehouse) -> tuple[Manifest, list[str]]:
    """What would stop the next load, or else what stopped the last."""
    try:
        manifest = warehouse.newest()[0]
    except NodeledgerError as error:
        return Manifest(), [str(error)]
    if faults := _damage(warehouse, manifest, thoroughly=False):
        return manifest, faults
    last = failure.read(warehouse.storage)
    return manifest, [last] if last else []


def _damage(warehouse: Warehouse, manifest: Manifest, *, thoroughly: bool) -> list[str]:
    """This runs every few minutes. So a file of the right size is read only if it has open rows and is on a disk."""
    sizes, is_near = warehouse.storage.sizes("data/"), warehouse.storage.folder is not None
    suspects = (
        file
        for table in manifest.registry.public
        for file in manifest.files.get(table, [])
        if thoroughly or sizes.get(file.name) != file.size or (is_near and file.span == "current")
    )
    return list(filter(None, (damage(warehouse, file) for file in suspects)))


def _recorded(
    warehouse: Warehouse, *, is_needed: bool
) -> tuple[dict[str, ClusterStatus], dict[str, list[str]], dict[str, datetime], dict[tuple[str, str], int]]:
    columns = ", ".join(column.name for column in fields(Recorded))
    try:
        with Reader(warehouse) as reader:
            clusters = {r[0]: ClusterStatus(*r) for r in reader.query(f"select {columns} from clusters").fetchall()}
            denied: dict[str, list[str]] = {}
            for kind, cluster in reader.query(statement("commands/status/denied")).fetchall():
                if kind in KINDS and KINDS[kind].is_denial_expected:
                    denied.setdefault(kind, []).append(cluster)
            findings = {row[:2]: row[2] for row in reader.query(statement("commands/status/findings")).fetchall()}
            return clusters, denied, dict(reader.query(statement("commands/status/future")).fetchall()), findings
    except NoWarehouse:
        if is_needed:
            raise
        return {}, {}, {}, {}


def _attempts(inbox: Inbox, folder: str, names: list[str]) -> dict[str, Attempt | None]:
    """None stands for a damaged entry."""
    found = inbox.attempts(folder + name for name in names)
    return {name.removeprefix(folder): each if isinstance(each, Attempt) else None for name, each in found.items()}


def _snapshots(entries: dict[str, Attempt | None]) -> dict[str | None, int]:
    instants: dict[str | None, set[object]] = defaultdict(set)
    for name, attempt in entries.items():
        instants[attempt.cluster if attempt else None].add(attempt.taken_at if attempt else name)
    return {cluster: len(times) for cluster, times in instants.items()}


def _note_failure(cluster: ClusterStatus, attempt: Attempt) -> None:
    is_newest = cluster.last_error_at is None or attempt.taken_at > cluster.last_error_at
    if attempt.is_primary and attempt.status == "failed" and is_newest:
        cluster.last_error_at, cluster.last_error_class = attempt.taken_at, attempt.error_class
        cluster.last_error = attempt.error
