"""One list in one cluster as a watch knows it, and the snapshots that follow from that."""

import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import zstandard

from nodeledger.extract.api.clock import TOLERANCE
from nodeledger.extract.api.failure import Failure
from nodeledger.extract.api.listing import Facts, Metadata
from nodeledger.kind import Kind
from nodeledger.warehouse.inbox import Attempt

MAX_BACKLOG_BYTES = 32 << 20
"""What one cache may hold for snapshots that are not written yet, beside the objects that the cluster has now."""
_OVERHEAD_BYTES = 400
_INSTANT = timedelta(microseconds=1)


class Held(NamedTuple):
    key: Metadata
    fingerprint: str
    compressed: bytes


class Due(NamedTuple):
    """A snapshot to write."""

    attempt: Attempt
    objects: list[Held]

    def documents(self) -> Iterator[bytes]:
        return (zstandard.decompress(held.compressed) for held in self.objects)


@dataclass
class _Queued:
    attempt: Attempt
    objects: dict[Metadata, Held | None] = field(default_factory=dict)
    """What the cache needs to give this snapshot later."""


class Cache(ABC):
    """One thread feeds it, and another takes snapshots from it. A snapshot has the time of its last change."""

    def __init__(self, cluster: str, kind: Kind) -> None:
        self.cluster, self.kind = cluster, kind
        self._lock = threading.Lock()
        self._queue: deque[_Queued] = deque()
        self._backlog_bytes = 0
        self._facts = Facts()
        self._changed_at: datetime | None = None
        """None while the newest snapshot that was queued says all that is known."""
        self._queued_at = datetime.min.replace(tzinfo=UTC)
        self._written: Attempt | None = None

    @property
    def is_full(self) -> bool:
        """The feeder must then wait, and the writer must not."""
        return self._backlog_bytes > MAX_BACKLOG_BYTES

    @property
    def followed_since(self) -> datetime | None:
        """The time of the last snapshot that was written, unless it was a failure or another waits to be written."""
        with self._lock:
            last = self._written
            return last.taken_at if last and last.status == "ok" and not self._queue else None

    def listed(self, objects: list[Held], at: datetime, facts: Facts) -> None:
        with self._lock:
            self._replace(objects)
            self._facts, self._changed_at = facts, at

    def saw(self, held: Held, at: datetime, *, is_deleted: bool) -> None:
        """A deletion comes with the object's last state."""
        with self._lock:
            self._set(held, at)
            if is_deleted:
                self._remove(held.key, at)

    def left(self, key: Metadata, at: datetime) -> None:
        """The object is not, or is no longer, one that its kind selects."""
        with self._lock:
            self._remove(key, at)

    def resumed(self, at: datetime) -> None:
        """A stream has gone on after a failure, which the ledger must show even if nothing changed."""
        with self._lock:
            self._changed_at = at

    def failed(self, failure: Failure, at: datetime) -> None:
        with self._lock:
            self._queue_changes()
            self._append(failure.recorded(self._attempt(at, Facts())))

    def due(self) -> Iterator[Due]:
        """The snapshots up to this moment, oldest first. Each is given again until the next has been asked for."""
        with self._lock:
            self._queue_changes()
            count = len(self._queue)
        for _ in range(count):
            with self._lock:
                attempt = self._queue[0].attempt
                due = Due(attempt, self._oldest() if attempt.status == "ok" else [])
            yield due
            with self._lock:
                written, self._written = self._queue.popleft(), attempt
                self._backlog_bytes -= _OVERHEAD_BYTES + sum(map(_size, written.objects.values()))

    def _queue_changes(self) -> None:
        if self._changed_at:
            self._on_queued(self._append(self._attempt(self._changed_at, self._facts)))
            self._changed_at = None

    def _append(self, attempt: Attempt) -> _Queued:
        self._queue.append(_Queued(attempt))
        self._backlog_bytes += _OVERHEAD_BYTES
        return self._queue[-1]

    def _attempt(self, at: datetime, facts: Facts) -> Attempt:
        # Times keep the snapshots in order, but a clock that was far ahead and is set right must not hold them back.
        self._queued_at = at if self._queued_at - at > TOLERANCE else max(at, self._queued_at + _INSTANT)
        return Attempt(self.cluster, self.kind.name, self._queued_at, source="watch", **facts._asdict())

    @abstractmethod
    def _replace(self, objects: list[Held]) -> None: ...

    @abstractmethod
    def _set(self, held: Held, at: datetime) -> None: ...

    @abstractmethod
    def _remove(self, key: Metadata, at: datetime) -> None: ...

    @abstractmethod
    def _on_queued(self, queued: _Queued) -> None: ...

    @abstractmethod
    def _oldest(self) -> list[Held]:
        """The objects of the first snapshot in the queue."""


class StateCache(Cache):
    """For a kind with history. Each snapshot is a state that the cluster had.

    Before an object goes whose last state is in no snapshot, one is queued, unless the kind is busy. A queued snapshot
    holds only the old values of what changed after it, so a long queue costs no more than the changes.
    """

    def __init__(self, cluster: str, kind: Kind) -> None:
        super().__init__(cluster, kind)
        self._objects: dict[Metadata, Held] = {}
        self._unwritten: set[Metadata] = set()

    def _replace(self, objects: list[Held]) -> None:
        keys = {held.key for held in objects}
        gone = [held.key for held in self._objects.values() if held.key not in keys]
        if any(_name(key) in self._unwritten for key in gone):
            self._queue_changes()
        for key in gone:
            self._store(_name(key), None)
        for held in objects:
            self._store(_name(held.key), held)

    def _set(self, held: Held, at: datetime) -> None:
        if (before := self._objects.get(_name(held.key))) and before.key != held.key:
            self._remove(before.key, at)
        if self._store(_name(held.key), held):
            self._changed_at = at

    def _remove(self, key: Metadata, at: datetime) -> None:
        if (held := self._objects.get(_name(key))) and held.key == key:
            if _name(key) in self._unwritten:
                self._queue_changes()
            self._store(_name(key), None)
            self._changed_at = at

    def _store(self, name: Metadata, held: Held | None) -> bool:
        """Return whether the content changed."""
        before = self._objects.get(name)
        if held:
            self._objects[name] = held
        else:
            del self._objects[name]
        if before and held and before.fingerprint == held.fingerprint:
            return False
        if held and not self.kind.is_busy:
            self._unwritten.add(name)
        if self._queue:
            old = self._queue[-1].objects
            if name not in old:
                old[name] = before
                self._backlog_bytes += _size(before)
            elif old[name] is held is None:  # It came and went.
                self._backlog_bytes -= _size(old.pop(name))
        return True

    def _on_queued(self, queued: _Queued) -> None:
        self._unwritten = set()

    def _oldest(self) -> list[Held]:
        state: dict[Metadata, Held | None] = dict(self._objects)
        for queued in reversed(self._queue):
            state |= queued.objects
        return list(filter(None, state.values()))


class SightingCache(Cache):
    """For an append-only kind. A snapshot holds the objects that are new or have changed, each as last seen."""

    def __init__(self, cluster: str, kind: Kind) -> None:
        super().__init__(cluster, kind)
        self._fingerprints: dict[Metadata, str] = {}
        self._unwritten: dict[Metadata, Held | None] = {}

    def _replace(self, objects: list[Held]) -> None:
        for held in objects:
            self._note(held)
        self._fingerprints = {held.key: held.fingerprint for held in objects}

    def _set(self, held: Held, at: datetime) -> None:
        if self._note(held):
            self._changed_at = at

    def _remove(self, key: Metadata, at: datetime) -> None:
        self._fingerprints.pop(key, None)

    def _note(self, held: Held) -> bool:
        """Return whether it is a new sighting."""
        if self._fingerprints.get(held.key) == held.fingerprint:
            return False
        self._backlog_bytes += _size(held) - (_size(self._unwritten[held.key]) if held.key in self._unwritten else 0)
        self._fingerprints[held.key], self._unwritten[held.key] = held.fingerprint, held
        return True

    def _on_queued(self, queued: _Queued) -> None:
        queued.objects, self._unwritten = self._unwritten, {}

    def _oldest(self) -> list[Held]:
        return list(filter(None, self._queue[0].objects.values()))


def cache_for(cluster: str, kind: Kind) -> Cache:
    return (SightingCache if kind.is_append_only else StateCache)(cluster, kind)


def _name(key: Metadata) -> Metadata:
    """Two objects never have one name at the same time."""
    return Metadata(key.name, key.namespace)


def _size(held: Held | None) -> int:
    return _OVERHEAD_BYTES + (len(held.compressed) if held else 0)
