"""Keeping a cache current: list, follow the changes, and list again whenever a stream cannot go on."""

import math
import random
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime

import msgspec
import zstandard
from msgspec import Raw, Struct

from nodeledger.config import Config
from nodeledger.extract.api.client import Client, Query, Status
from nodeledger.extract.api.deadline import Deadline
from nodeledger.extract.api.failure import Failure
from nodeledger.extract.api.listing import Metadata, Page, Position, key_of, read_facts, read_list, selecting
from nodeledger.extract.watch.cache import Cache, Held

Fingerprint = Callable[[str, Raw], str]
"""Takes a kind and a document. Equal results mean equal content."""

_STREAM_SECONDS = 60
"""The server ends each stream after this long, so one that stays silent for longer is known to be dead."""
_GRACE_SECONDS = 15
_SETTLED_SECONDS = 5
"""By then a stream has brought whatever it had to catch up on."""
_MOST_CUTS = 3
_LONGEST_PAUSE_SECONDS = 30
_UNWATCHABLE = ("forbidden", "bad_response", "too_large")
_SILENT = "the watch's stream fell silent, so changes are heard of late or missed. Check the network."
_BLOCKED = "the watch had to pause, because its snapshots were not written in time. Check the inbox."
_EXPIRED = "the watch's stream could not go on from where it ended (HTTP 410), so changes may have been missed."


class _Event(Struct):
    type: str
    object: Raw


class _Versioned(Struct):
    metadata: Position


@dataclass(frozen=True)
class Following:
    """What the followers of one run share."""

    config: Config
    timeout: float
    resync: float
    fingerprint: Fingerprint
    listing: threading.Semaphore
    stop: threading.Event
    on_polling: Callable[[Cache, Failure], None]


class Follower:
    """Follows one list, so its kind has one selector.

    Whenever changes may have been missed, or will be heard of late, the ledger gets a failed row that starts at the
    last word from the server.
    """

    def __init__(self, client: Client, cache: Cache, shared: Following, nodes_listed: threading.Event) -> None:
        self._client, self._cache, self._shared, self._nodes_listed = client, cache, shared, nodes_listed
        self._kind, self._now = cache.kind, client.clock.now
        self._forever = Deadline(math.inf, shared.stop)
        self._reported: tuple[str, float] | None = None
        self._version: str | None = None
        self._heard_at = self._now()
        self._is_current = False
        """The last thing heard was a whole list, or a stream's end on time."""
        self._failed_streams = 0
        """Since one last worked."""
        self._has_polled = False
        self._followed: str | None = None
        """The path of streams that went on until the next list was due."""

    def run(self) -> None:
        """Ends only by raising Stopped."""
        pause = 0.5
        while True:
            # A cluster that is down is one failure, not one for each kind.
            while not self._kind.is_primary and not self._nodes_listed.wait(1):
                self._forever.left()
            started = time.monotonic()
            until = started + self._shared.resync
            if not (failure := self._list_and_follow(until)):
                pause = 0.5
            elif failure.error_class == "forbidden" and (self._kind.is_denial_expected or self._kind.is_busy):
                self._forever.sleep(max(0, until - time.monotonic()))
            else:
                pause = 0.5 if time.monotonic() - started > 2 * self._shared.timeout else pause
                asked = min(failure.retry_after or 0, self._shared.resync)
                self._forever.sleep(asked + pause * random.uniform(0.5, 1))
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _list_and_follow(self, until: float) -> Failure | None:
        try:
            path = self._list()
        except Failure as failure:
            self._report(failure, self._now())
            return failure
        if path is None:
            self._forever.sleep(max(0, until - time.monotonic()))
            return None
        try:
            self._follow(path, until)
        except Failure as failure:
            self._stream_failed(failure)
            return failure
        self._followed = path
        return None

    def _list(self) -> str | None:
        def hold(pages: Iterator[Page]) -> tuple[list[Held], datetime, str | None, str | None]:
            page, at = next(pages), self._now()
            path, version = page.path, page.position.resource_version
            objects = list(map(self._held, page.keys, page.items))
            for page in pages:
                objects += map(self._held, page.keys, page.items)
            return objects, at, path, version

        shared, followed, self._followed = self._shared, self._followed, None
        self._wait_for_room(self._forever)
        self._forever.acquire(shared.listing)
        try:
            deadline = Deadline(shared.timeout, shared.stop)
            objects, at, path, version = read_list(self._client, self._kind, shared.config.page_size, deadline, hold)
            facts = read_facts(self._client, deadline)
        finally:
            shared.listing.release()
        if followed and version and not self._kind.is_append_only and self._catch_up(followed, version):
            at = self._now()
        self._cache.listed(objects, at, facts)
        self._version, self._heard_at, self._is_current = version, self._now(), True
        self._recovered()
        return path

    def _catch_up(self, path: str, listed: str) -> bool:
        """Apply what happened between the last stream's end and a list, and return whether that makes the list late."""
        heard_at, before = self._heard_at, None
        try:
            while before != self._version and _is_before(self._version or listed, listed):
                before = self._version
                with closing(self._open(path, 1)) as lines:
                    for line in lines:
                        self._wait_for_room(self._forever.afresh(_GRACE_SECONDS))
                        if not self._apply(line, up_to=listed):
                            return self._heard_at != heard_at
                        self._heard(is_current=False)
        except Failure as failure:
            self._stream_failed(failure)
        return self._heard_at != heard_at

    def _follow(self, path: str, until: float) -> None:
        """Open one stream after another, each from where the last one ended."""
        cuts = 0
        while (left := until - time.monotonic()) > 0:
            self._wait_for_room(self._forever)
            opened, version = time.monotonic(), self._version
            has_worked = self._stream(path, math.ceil(min(left, _STREAM_SECONDS)))
            cuts = 0 if has_worked or self._version != version else cuts + 1
            if cuts == _MOST_CUTS:
                raise Failure("connection", "the watch's streams are cut as soon as they open. Check any proxy.")
            self._forever.sleep(max(0, opened + 1 - time.monotonic()))

    def _open(self, path: str, seconds: int) -> Generator[bytes, None, None]:
        if not self._version:
            raise Failure("bad_response", "the list has no resourceVersion to watch from.")
        query: Query = {
            "watch": "true",
            "resourceVersion": self._version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": seconds,
            **selecting(self._kind.selectors[0]),
        }
        return self._client.lines(path, query, self._forever.afresh(self._shared.timeout), seconds + _GRACE_SECONDS)

    def _stream(self, path: str, seconds: int) -> bool:
        """Apply one stream's events, and return whether it was open for long enough to prove that none are missing."""
        lines = self._open(path, seconds)
        opened = time.monotonic()
        try:
            for line in lines:
                self._wait_for_room(self._forever.afresh(_GRACE_SECONDS))
                self._apply(line)
                self._heard(is_current=False)
        except Failure as failure:
            if failure.error_class == "timeout":
                self._is_current = False
                self._report_gap(Failure("timeout", _BLOCKED if self._cache.is_full else _SILENT))
                return False
            if failure.error_class != "connection":
                raise
        lasted = time.monotonic() - opened
        if lasted < min(_SETTLED_SECONDS, 0.9 * seconds):
            self._is_current = False
            return False
        self._heard(is_current=lasted >= 0.9 * seconds)
        return True

    def _apply(self, line: bytes, up_to: str | None = None) -> bool:
        """Return False, and change nothing, for an event that is later than the version `up_to`."""
        try:
            event = msgspec.json.decode(line, type=_Event)
            if event.type == "ERROR":  # It comes inside an HTTP 200, and is most often a 410.
                raise self._client.refusal(msgspec.json.decode(event.object, type=Status))
            version = msgspec.json.decode(event.object, type=_Versioned).metadata.resource_version
            if up_to and _is_before(up_to, version or ""):
                return False
            if event.type != "BOOKMARK":
                is_deleted = {"ADDED": False, "MODIFIED": False, "DELETED": True}[event.type]
                key, document = key_of(event.object, self._kind), self._kind.extract(event.object)
                if document is None:
                    self._cache.left(key, self._now())
                else:
                    self._cache.saw(self._held(key, document), self._now(), is_deleted=is_deleted)
            self._version = version
        except (KeyError, ValueError, RecursionError):
            raise Failure("bad_response", "the stream holds something that is not a watch event.") from None
        return True

    def _wait_for_room(self, deadline: Deadline) -> None:
        while self._cache.is_full:
            deadline.sleep(0.05)

    def _heard(self, *, is_current: bool) -> None:
        self._heard_at, self._is_current, self._failed_streams = self._now(), is_current, 0
        if self._reported:
            self._cache.resumed(self._heard_at)
            self._recovered()

    def _recovered(self) -> None:
        self._reported = None
        if self._kind.is_primary:
            self._nodes_listed.set()

    def _stream_failed(self, failure: Failure) -> None:
        """The list that follows gives the state again, but not what happened meanwhile."""
        is_expired = failure.error_class == "expired"
        is_unwatchable = failure.error_class in _UNWATCHABLE
        is_prompt = self._is_current and (self._now() - self._heard_at).total_seconds() < _SETTLED_SECONDS
        if not (self._failed_streams or (is_prompt and (is_expired or is_unwatchable))):
            self._report_gap(Failure("expired", _EXPIRED) if is_expired else failure)
        self._failed_streams += not is_expired
        is_expected = failure.error_class == "forbidden" and self._kind.is_denial_expected
        if (is_unwatchable or self._failed_streams > 1) and not (self._has_polled or is_expected):
            self._has_polled = True
            self._shared.on_polling(self._cache, failure)

    def _report_gap(self, failure: Failure) -> None:
        # The server keeps an append-only kind's objects for a while, so the next list has what a stream missed.
        if not self._kind.is_append_only:
            self._report(failure, self._now() if self._reported else self._heard_at)

    def _held(self, key: Metadata, document: Raw) -> Held:
        # The compressor's result keeps a buffer of the input's size, so copy it.
        compressed = bytes(memoryview(zstandard.compress(bytes(document), 1)))
        return Held(key, self._shared.fingerprint(self._kind.name, document), compressed)

    def _report(self, failure: Failure, at: datetime) -> None:
        """A lasting failure enters the ledger as often as a quiet cluster's snapshot does."""
        is_node, now = self._kind.is_primary, time.monotonic()
        if is_node:
            self._nodes_listed.clear()
        is_new = not self._reported or self._reported[0] != failure.error_class or now > self._reported[1]
        if is_new and (is_node or self._nodes_listed.is_set()):
            self._reported = failure.error_class, now + self._shared.resync
            self._cache.failed(failure, at)


def _is_before(version: str, other: str) -> bool:
    """The resource versions of one kind are ordered as whole numbers of any length."""
    return (len(version), version) < (len(other), other)
