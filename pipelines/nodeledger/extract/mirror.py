"""One kind in one cluster as a watch knows it, and the snapshots that follow from that."""

import threading
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

import zstandard

from nodeledger import times
from nodeledger.extract.failure import Failure
from nodeledger.extract.listing import Facts, Metadata
from nodeledger.warehouse.inbox import Attempt

_INSTANT = timedelta(microseconds=1)


class Held(NamedTuple):
    fingerprint: str
    compressed: bytes


class Due(NamedTuple):
    """A snapshot to write."""

    attempt: Attempt
    objects: list[Held]

    def documents(self) -> Iterator[bytes]:
        return (zstandard.decompress(held.compressed) for held in self.objects)


class Mirror:
    """One thread feeds it, and another takes snapshots from it."""

    def __init__(self, cluster: str, kind: str) -> None:
        self.cluster, self.kind = cluster, kind
        self._lock = threading.Lock()
        self._objects: dict[Metadata, Held] = {}
        self._unwritten: set[Metadata] = set()
        self._fleeting: dict[Metadata, Held] = {}  # They came and went since the last snapshot.
        self._facts = Facts()
        self._is_changed = self._is_live = False
        self._heard_at = self._taken_at = times.now() - _INSTANT
        self._failed: Attempt | None = None

    def listed(self, objects: dict[Metadata, Held], at: datetime, facts: Facts) -> None:
        with self._lock:
            self._fleeting |= {key: self._objects[key] for key in self._unwritten if key not in objects}
            self._fleeting = {key: held for key, held in self._fleeting.items() if key not in objects}
            self._unwritten = {key for key in objects if key in self._unwritten or key not in self._objects}
            self._objects, self._heard_at, self._facts, self._is_changed = objects, at, facts, True

    def saw(self, key: Metadata, held: Held, *, is_deleted: bool) -> None:
        with self._lock:
            self._heard_at = times.now()
            before = self._objects.pop(key, None)
            self._fleeting.pop(key, None)
            if before is None:
                self._unwritten.add(key)
            if not is_deleted:
                self._objects[key] = held
            elif key in self._unwritten:
                self._unwritten.remove(key)
                self._fleeting[key] = held
            self._is_changed |= is_deleted or before is None or before.fingerprint != held.fingerprint

    def set_live(self, is_live: bool) -> None:
        """While no stream is open, the objects are only known as of the last word from the server."""
        with self._lock:
            self._is_live = is_live

    def failed(self, failure: Failure) -> None:
        with self._lock:
            self._failed = failure.recorded(Attempt(self.cluster, self.kind, times.now(), source="watch"))

    def take(self) -> Due | None:
        """The next snapshot, if there is anything new to say."""
        with self._lock:
            if self._failed and not (self._is_changed and self._heard_at < self._failed.taken_at):
                failed, self._failed = self._failed, None
                return Due(failed, [])
            if not self._is_changed:
                return None
            self._taken_at = max(times.now() if self._is_live else self._heard_at, self._taken_at + _INSTANT)
            attempt = Attempt(self.cluster, self.kind, self._taken_at, source="watch", **self._facts._asdict())
            due = Due(attempt, [*self._objects.values(), *self._fleeting.values()])
            self._is_changed = bool(self._fleeting)  # The snapshot after this one ends them.
            self._fleeting, self._unwritten = {}, set()
            return due
