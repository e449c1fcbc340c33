"""One list in one cluster as a watch knows it, and the snapshots that follow from that."""

import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import zstandard
from msgspec.structs import replace

from nodeledger.extract.api.clock import TOLERANCE
from nodeledger.extract.api.failure import Failure
from nodeledger.extract.api.listing import Facts, Metadata
from nodeledger.kind import Kind
from nodeledger.warehouse.attempt import WATCH, Attempt, Increment

MAX_BACKLOG_BYTES = 32 << 20
"""What one cache may hold for snapshots that are not written yet, beside the objects that the cluster has now."""
_OVERHEAD_BYTES = 400
_REFERENCE_BYTES = 8
_INSTANT = timedelta(microseconds=1)
_GATHERING, _BUSY_GATHERING = timedelta(seconds=1), timedelta(seconds=5)
"""Changes that are this close to the first of them share a snapshot, so none is dated later than that."""


class Held(NamedTuple):
    key: Metadata
    fingerprint: str
    compressed: bytes


class Due(NamedTuple):
    """A snapshot to write."""

    attempt: Attempt
    objects: list[Held]
    size: int
    """The memory that it keeps in use."""

    def documents(self) -> Iterator[bytes]:
        return (zstandard.decompress(held.compressed) for held in self.objects)


class Cache(ABC):
    """One thread feeds it, and another takes snapshots from it. A snapshot has the time of its last change."""

    def __init__(self, cluster: str, kind: Kind) -> None:
        self.cluster, self.kind = cluster, kind
        self._lock = threading.Lock()
        self._queue: deque[Due] = deque()
        self._backlog_bytes = 0
        self._unwritten: dict[Metadata, Held] = {}
        """The objects that are new or have changed since the last snapshot that was queued."""
        self._facts = Facts()
        self._changed: tuple[datetime, datetime] | None = None
        """The first and last change since then. None while that snapshot says all that is known."""
        self._queued_at = datetime.min.replace(tzinfo=UTC)
        self._written: Attempt | None = None
        self._base_at: datetime | None = None
        """The time of the snapshot that the next can be an increment of."""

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
            self._facts, self._base_at = facts, None
            self._note_change(at)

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
            self._note_change(at)

    def failed(self, failure: Failure, at: datetime) -> None:
        with self._lock:
            self._queue_changes()
            self._append(failure.recorded(self._attempt(at, Facts())), [])

    def start_afresh(self, at: datetime) -> None:
        """Give every object with the next snapshot, since the warehouse lacks an earlier one."""
        with self._lock:
            self._queue_changes()
            self._base_at = None
            if (last := self._queue[-1].attempt if self._queue else self._written) and last.status == "ok":
                self._note_change(at)

    def due(self) -> list[Due]:
        """The snapshots up to this moment, oldest first. They are given again until they are `written`."""
        with self._lock:
            self._queue_changes()
            return list(self._queue)

    def written(self, count: int) -> None:
        with self._lock:
            for _ in range(count):
                due = self._queue.popleft()
                self._written, self._backlog_bytes = due.attempt, self._backlog_bytes - due.size

    def _note_change(self, at: datetime) -> None:
        self._changed = self._changed[0] if self._changed else at, at

    def _hold(self, held: Held) -> None:
        self._backlog_bytes += _size(held) - _size(self._unwritten.get(held.key))
        self._unwritten[held.key] = held

    def _queue_changes(self) -> None:
        if self._changed:
            self._append(*self._snapshot(self._attempt(self._changed[1], self._facts)))
            self._changed = None

    def _append(self, attempt: Attempt, objects: list[Held]) -> None:
        own = _OVERHEAD_BYTES + _REFERENCE_BYTES * len(objects)
        self._queue.append(Due(attempt, objects, own + sum(map(_size, self._unwritten.values()))))
        self._backlog_bytes, self._unwritten = self._backlog_bytes + own, {}

    def _attempt(self, at: datetime, facts: Facts) -> Attempt:
        # Times keep the snapshots in order, but a clock that was far ahead and is set right must not hold them back.
        self._queued_at = at if self._queued_at - at > TOLERANCE else max(at, self._queued_at + _INSTANT)
        return Attempt(self.cluster, self.kind.name, self._queued_at, source=WATCH, **facts._asdict())

    @abstractmethod
    def _replace(self, objects: list[Held]) -> None: ...

    @abstractmethod
    def _set(self, held: Held, at: datetime) -> None: ...

    @abstractmethod
    def _remove(self, key: Metadata, at: datetime) -> None: ...

    @abstractmethod
    def _snapshot(self, attempt: Attempt) -> tuple[Attempt, list[Held]]:
        """What is to be written for the changes so far."""


class StateCache(Cache):
    """For a kind with history. Each snapshot is a state that the cluster had, and each state of an object is in one.

    A list is written whole, and what follows it as increments.
    """

    def __init__(self, cluster: str, kind: Kind) -> None:
        super().__init__(cluster, kind)
        self._objects: dict[Metadata, Held] = {}
        self._gone: list[str] = []
        self._listed: set[Metadata] = set()
        """The objects of a list that is not queued yet."""

    def _replace(self, objects: list[Held]) -> None:
        self._queue_changes()
        had, self._objects, self._listed = self._objects, {}, {held.key for held in objects}
        for held in objects:
            before = had.get(_name(held.key))
            if before and before[:2] == held[:2]:
                held = before  # A list that waits to be written then shares it.
            elif self._queue:
                self._hold(held)
            self._objects[_name(held.key)] = held

    def _set(self, held: Held, at: datetime) -> None:
        before = self._objects.get(_name(held.key))
        if before and before.key != held.key:
            self._remove(before.key, at)
        if not before or before[:2] != held[:2]:
            self._before_change(held.key, at)
            self._objects[_name(held.key)] = held
            self._hold(held)

    def _remove(self, key: Metadata, at: datetime) -> None:
        if (held := self._objects.get(_name(key))) and held.key == key:
            self._before_change(key, at)
            del self._objects[_name(key)]
            self._gone.append(key.uid or self.kind.stand_in(key.namespace, key.name))

    def _before_change(self, key: Metadata, at: datetime) -> None:
        gathering = _BUSY_GATHERING if self.kind.is_busy else _GATHERING
        if key in self._unwritten or key in self._listed or (self._changed and at - self._changed[0] >= gathering):
            self._queue_changes()
        self._note_change(at)

    def _snapshot(self, attempt: Attempt) -> tuple[Attempt, list[Held]]:
        base_at, gone = self._base_at, tuple(self._gone)
        self._base_at, self._gone, self._listed = attempt.taken_at, [], set()
        if base_at is None or base_at >= attempt.taken_at:
            return attempt, list(self._objects.values())
        increment = Increment(base_at, len(self._unwritten), gone)
        return replace(attempt, object_count=len(self._objects), increment=increment), list(self._unwritten.values())


class SightingCache(Cache):
    """For an append-only kind. A snapshot holds the objects that are new or have changed, each as last seen."""

    def __init__(self, cluster: str, kind: Kind) -> None:
        super().__init__(cluster, kind)
        self._fingerprints: dict[Metadata, str] = {}

    def _replace(self, objects: list[Held]) -> None:
        for held in objects:
            if self._fingerprints.get(held.key) != held.fingerprint:
                self._hold(held)
        self._fingerprints = {held.key: held.fingerprint for held in objects}

    def _set(self, held: Held, at: datetime) -> None:
        if self._fingerprints.get(held.key) != held.fingerprint:
            self._fingerprints[held.key] = held.fingerprint
            self._hold(held)
            self._note_change(at)

    def _remove(self, key: Metadata, at: datetime) -> None:
        self._fingerprints.pop(key, None)

    def _snapshot(self, attempt: Attempt) -> tuple[Attempt, list[Held]]:
        return attempt, list(self._unwritten.values())


def cache_for(cluster: str, kind: Kind) -> Cache:
    return (SightingCache if kind.is_append_only else StateCache)(cluster, kind)


def _name(key: Metadata) -> Metadata:
    """Two objects never have one name at the same time."""
    return Metadata(key.name, key.namespace)


def _size(held: Held | None) -> int:
    return _OVERHEAD_BYTES + len(held.compressed) if held else 0
