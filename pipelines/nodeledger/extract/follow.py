"""Keeping a mirror current: list, follow the changes, and list again whenever the thread of them is lost."""

import math
import random
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime

import msgspec
import zstandard
from msgspec import Raw, Struct

from nodeledger import times
from nodeledger.config import Config
from nodeledger.extract.client import Client, Query, Status
from nodeledger.extract.deadline import Deadline
from nodeledger.extract.failure import Failure
from nodeledger.extract.listing import Metadata, Page, Position, key_of, read_facts, read_list
from nodeledger.extract.mirror import Held, Mirror
from nodeledger.tables import KINDS

Fingerprint = Callable[[str, Raw], str]
"""Takes a kind and a document. Equal results mean equal content."""

_STREAM_SECONDS = 60
"""The server ends each stream after this long, so one that stays silent for longer is known to be dead."""
_GRACE_SECONDS = 15
_LONGEST_PAUSE_SECONDS = 30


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
    on_polling: Callable[[Mirror, Failure], None]


class Follower:
    def __init__(self, client: Client, mirror: Mirror, shared: Following, nodes_listed: threading.Event) -> None:
        self._client, self._mirror, self._shared, self._nodes_listed = client, mirror, shared, nodes_listed
        self._kind = KINDS[mirror.kind]
        self._forever = Deadline(math.inf, shared.stop)
        self._reported: tuple[str, float] | None = None
        self._is_polling = False

    def run(self) -> None:
        """Ends only by raising Stopped."""
        pause = 0.5
        while True:
            # A cluster that is down is one failure, not one for each kind.
            while self._kind.name != "Node" and not self._nodes_listed.wait(1):
                self._forever.left()
            started = time.monotonic()
            if self._list_and_follow(until=started + self._shared.resync):
                pause = 0.5
            else:
                pause = 0.5 if time.monotonic() - started > 2 * self._shared.timeout else pause
                self._forever.sleep(pause * random.uniform(0.5, 1))
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _list_and_follow(self, until: float) -> bool:
        try:
            path, version = self._list()
        except Failure as failure:
            self._report(failure)
            return False
        if path is None:
            self._forever.sleep(max(0, until - time.monotonic()))
            return True
        try:
            while (left := until - time.monotonic()) > 0:
                opened = time.monotonic()
                version = self._stream(path, version, math.ceil(min(left, _STREAM_SECONDS)))
                self._forever.sleep(max(0, opened + 1 - time.monotonic()))
        except Failure as failure:
            if failure.error_class in ("forbidden", "bad_response", "too_large") and not self._is_polling:
                self._is_polling = True
                self._shared.on_polling(self._mirror, failure)
            return False
        return True

    def _list(self) -> tuple[str | None, str | None]:
        def hold(pages: Iterator[Page]) -> tuple[dict[Metadata, Held], datetime, str | None, str | None]:
            page, at = next(pages), times.now()
            path, version = page.path, page.position.resource_version
            objects = dict(zip(page.keys, map(self._held, page.items), strict=True))
            for page in pages:
                objects.update(zip(page.keys, map(self._held, page.items), strict=True))
            return objects, at, path, version

        shared = self._shared
        self._forever.acquire(shared.listing)
        try:
            deadline = Deadline(shared.timeout, shared.stop)
            objects, at, path, version = read_list(self._client, self._kind, shared.config.page_size, deadline, hold)
            self._mirror.listed(objects, at, read_facts(self._client, deadline))
        finally:
            shared.listing.release()
        self._reported = None
        if self._kind.name == "Node":
            self._nodes_listed.set()
        return path, version

    def _stream(self, path: str, version: str | None, seconds: int) -> str | None:
        """Apply one stream's events, and return the version to go on from."""
        if not version:
            raise Failure("bad_response", "the list has no resourceVersion to watch from.")
        query: Query = {"watch": "true", "resourceVersion": version, "allowWatchBookmarks": "true"}
        deadline = Deadline(seconds + _GRACE_SECONDS, self._shared.stop)
        lines = self._client.lines(path, {**query, "timeoutSeconds": seconds}, deadline)
        self._mirror.set_live(True)
        try:
            for line in lines:
                version = self._apply(line)
        except Failure as failure:
            if failure.error_class not in ("connection", "timeout"):
                raise
        finally:
            self._mirror.set_live(False)
        return version

    def _apply(self, line: bytes) -> str | None:
        try:
            event = msgspec.json.decode(line, type=_Event)
            if event.type == "ERROR":  # It comes inside an HTTP 200, and is most often a 410.
                raise self._client.refusal(msgspec.json.decode(event.object, type=Status))
            if event.type != "BOOKMARK":
                is_deleted = {"ADDED": False, "MODIFIED": False, "DELETED": True}[event.type]
                self._mirror.saw(key_of(event.object, self._kind), self._held(event.object), is_deleted=is_deleted)
            return msgspec.json.decode(event.object, type=_Versioned).metadata.resource_version
        except (KeyError, ValueError, RecursionError):
            raise Failure("bad_response", "the stream holds something that is not a watch event.") from None

    def _held(self, document: Raw) -> Held:
        # The compressor's result keeps a buffer of the input's size, so copy it.
        compressed = bytes(memoryview(zstandard.compress(bytes(document), 1)))
        return Held(self._shared.fingerprint(self._kind.name, document), compressed)

    def _report(self, failure: Failure) -> None:
        """A lasting failure enters the ledger as often as a quiet cluster's snapshot does."""
        is_node, now = self._kind.name == "Node", time.monotonic()
        if is_node:
            self._nodes_listed.clear()
        is_new = not self._reported or self._reported[0] != failure.error_class or now > self._reported[1]
        if is_new and (is_node or self._nodes_listed.is_set()):
            self._reported = failure.error_class, now + self._shared.resync
            self._mirror.failed(failure)
