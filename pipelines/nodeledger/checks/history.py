"""The table `findings`: which of them a run starts and ends, and storing that."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, fields, replace
from datetime import datetime, timedelta
from typing import TypeVar

from nodeledger.analytics.connection import Reader
from nodeledger.checks.evaluate import Evaluation, Scope
from nodeledger.config import Config
from nodeledger.load.commit import Change, transact
from nodeledger.load.rows import upsert
from nodeledger.times import now
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.transaction import Transaction

T = TypeVar("T")


@dataclass(frozen=True)
class Finding:
    """A row of `findings`."""

    finding_id: str
    check_name: str
    cluster: str | None
    node_name: str | None
    subject: str | None
    detail: str | None
    since: datetime | None
    started_at: datetime
    ended_at: datetime | None = None
    ended_by: str | None = None
    key_hash: str | None = None

    def ended(self, at: datetime, by: str) -> "Finding":
        return replace(self, ended_at=at, ended_by=by, key_hash=None)


class Overtaken(Exception):
    """Another run recorded its findings, or a command changed the past, while this run was reading."""


@dataclass
class Comparison:
    at: datetime
    open: list[Finding]
    """Those that the run is about, in today's words."""
    changed: list[Finding]
    """The rows to store."""
    orphans: list[Finding]
    """The open findings of checks that did not run."""


def read_findings(reader: Reader, condition: str, parameters: object = None) -> list[Finding]:
    columns = ", ".join(each.name for each in fields(Finding))
    query = f"select {columns} from findings where {condition} order by check_name, cluster, subject, started_at"
    return [Finding(*row) for row in reader.query(query, parameters).fetchall()]


def last_change(reader: Reader) -> datetime | None:
    """When a finding last started or ended."""
    last: datetime | None = reader.query("select max(greatest(started_at, ended_at)) from findings").fetchall()[0][0]
    return last


def compare(scope: Scope, evaluations: Sequence[Evaluation]) -> Comparison:
    """A finding ends only where its check ran, and could tell."""
    last = last_change(scope.reader)
    # Messages go by these times, so they must rise even if this machine's clock is behind another's.
    at = max(now(), last + timedelta.resolution) if last else now()
    result, by_name = Comparison(at, [], [], []), {each.check.name: each for each in evaluations}
    known = set()
    for stored in read_findings(scope.reader, "ended_at is null"):
        key = (stored.cluster, stored.key_hash or "")
        known.add((stored.check_name, *key))
        if not scope.covers(stored.cluster):
            continue
        if not (evaluation := by_name.get(stored.check_name)):
            result.orphans.append(stored)
        elif found := evaluation.found.get(key):
            result.open.append(replace(stored, **found._asdict()))
            if stored.detail is None and result.open[-1] != stored:  # A scrub took its text.
                result.changed.append(replace(result.open[-1], since=stored.since))
        elif _can_tell(evaluation, scope, stored.cluster):
            result.changed.append(
                stored.ended(at, "cluster_retired" if stored.cluster in scope.retired else "resolved")
            )
        else:
            result.open.append(stored)
    for name, evaluation in by_name.items():
        for (cluster, key_hash), found in evaluation.found.items():
            if (name, cluster, key_hash) not in known:
                new = Finding(uuid.uuid4().hex[:16], name, cluster, *found, started_at=at, key_hash=key_hash)
                result.open.append(new)
                result.changed.append(new)
    result.open.sort(key=lambda each: (each.check_name, each.cluster or "", each.subject or ""))
    return result


def _can_tell(evaluation: Evaluation, scope: Scope, cluster: str | None) -> bool:
    if cluster is None:
        return not (evaluation.error or evaluation.untold or scope.is_narrowed)
    doubts = (scope.untold, evaluation.untold, evaluation.not_applicable)
    return not evaluation.error and not any(cluster in each for each in doubts)


def record(reader: Reader, config: Config, changed: Sequence[Finding]) -> list[str]:
    """Store what was worked out from `reader`, and return the commit's warnings."""

    def work(tx: Transaction) -> None:
        read, newest = reader.manifest, tx.base
        if (newest.current("findings"), newest.last_correction) != (read.current("findings"), read.last_correction):
            raise Overtaken
        upsert(tx, "findings", "finding_id", [astuple(finding) for finding in changed])

    return commit(reader.warehouse, config, work)[1] if changed else []


def commit(warehouse: Warehouse, config: Config, work: Callable[[Transaction], T]) -> tuple[T, list[str]]:
    """A config that only has checks in it must not replace the loader's settings."""

    def whole(tx: Transaction, change: Change) -> T:
        return work(tx)

    value, change = transact(warehouse, config, whole, keep_settings=True)
    return value, change.warnings
