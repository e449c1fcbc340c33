"""Telling each destination what has started and ended since its last message.

Nothing is queued. The table `notify_progress` says how far each was told, and moves only once all is accepted.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from filelock import FileLock

from nodeledger.analytics.connection import Reader
from nodeledger.checks.alerts import alert_messages
from nodeledger.checks.destinations import SECONDS_TO_SEND, Destination
from nodeledger.checks.history import Finding, commit, last_change, read_findings
from nodeledger.checks.message import Message, compose
from nodeledger.config import Config
from nodeledger.load.rows import upsert
from nodeledger.times import now
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.transaction import Transaction

_TABLE = "notify_progress"
_UNTOLD = "coalesce(greatest(started_at, ended_at) > $told_until::timestamptz, ended_at >= $known_since, true)"


class Progress(NamedTuple):
    url_hash: str
    known_since: datetime
    told_until: datetime | None = None
    sending_until: datetime | None = None


class Due(NamedTuple):
    destination: Destination
    stored: Progress | None
    before: Progress
    messages: list[Message]
    until: datetime | None


@dataclass
class Delivery:
    sent: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def deliver(warehouse: Warehouse, config: Config, destinations: Sequence[Destination], run_at: datetime) -> Delivery:
    delivery = Delivery()
    with _only_sender(warehouse):
        due = _due(warehouse, destinations, run_at)
        if due and not warehouse.storage.folder:
            due, _ = commit(warehouse, config, partial(_lease, due))
        elif new := [each.before for each in due if not each.stored]:
            # An alert's key depends on `known_since`, so that must outlive a run that is killed after sending.
            commit(warehouse, config, lambda tx: upsert(tx, _TABLE, "url_hash", new))
        changed = []
        for each in due:
            after = each.before._replace(sending_until=None)
            if all(map(each.destination.send, each.messages)):
                after = after._replace(told_until=each.until)
                if each.messages:
                    delivery.sent.append(each.destination.label)
            else:
                delivery.errors.append(
                    f"{each.destination.label} did not take the message, so the next run sends it again. "
                    'For the cause, which may show the token, run: apprise -vv -b test "URL".'
                )
            if after != (each.stored or each.before):
                changed.append(after)
        if changed:
            _, delivery.warnings = commit(warehouse, config, lambda tx: upsert(tx, _TABLE, "url_hash", changed))
    return delivery


def _only_sender(warehouse: Warehouse) -> AbstractContextManager[object]:
    """This is not the loader's lock, so a slow service holds up no load. A bucket has no locks, and uses `_lease`."""
    folder = warehouse.storage.folder
    return FileLock(folder / ".notify.lock") if folder else nullcontext()


def _due(warehouse: Warehouse, destinations: Sequence[Destination], run_at: datetime) -> list[Due]:
    due = []
    with Reader(warehouse) as reader:
        stored = {row[0]: Progress(*row) for row in reader.query(f"from {_TABLE}").fetchall()}
        for destination in destinations:
            before = stored.get(destination.url_hash, Progress(destination.url_hash, run_at))
            untold = read_findings(
                reader, _UNTOLD, {"told_until": before.told_until, "known_since": before.known_since}
            )
            if untold and not (before.sending_until and before.sending_until > now()):
                messages = _messages(destination, before, untold, read_findings(reader, "ended_at is null"))
                due.append(Due(destination, stored.get(destination.url_hash), before, messages, last_change(reader)))
    return due


def _messages(to: Destination, before: Progress, untold: list[Finding], still_open: list[Finding]) -> list[Message]:
    since = before.known_since
    new_from = before.told_until + timedelta.resolution if before.told_until else since
    if to.pager:
        return alert_messages(to.pager, untold, still_open, known_since=since, new_from=new_from, room=to.room)
    return [compose(untold, new_from, len(still_open), to.room)]


def _lease(due: list[Due], tx: Transaction) -> list[Due]:
    """Those that no other run has taken since they were read, now marked as this run's."""
    stored = {row[0]: Progress(*row) for row in tx.connection.execute(tx.rows(_TABLE)).fetchall()}
    until = now() + timedelta(seconds=SECONDS_TO_SEND * (sum(len(each.messages) for each in due) + 1))
    free = [each for each in due if stored.get(each.destination.url_hash) == each.stored]
    leased = [each._replace(stored=each.before._replace(sending_until=until)) for each in free]
    if leased:
        upsert(tx, _TABLE, "url_hash", [each.stored for each in leased if each.stored])
    return leased
