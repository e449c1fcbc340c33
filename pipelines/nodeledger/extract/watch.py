"""Following many clusters, and writing ordinary snapshots to the inbox at a bounded rate."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from nodeledger.config import Config
from nodeledger.errors import NodeledgerError
from nodeledger.extract.client import Client
from nodeledger.extract.deadline import Stopped
from nodeledger.extract.failure import Failure
from nodeledger.extract.fleet import ExtractResult
from nodeledger.extract.follow import Fingerprint, Follower, Following
from nodeledger.extract.login import Logins
from nodeledger.extract.mirror import Due, Mirror
from nodeledger.extract.outcomes import some, warnings_about
from nodeledger.extract.targets import Target
from nodeledger.warehouse.inbox import Attempt, Entry, Inbox

_ROUND_SECONDS = 1.0


@dataclass
class _Writer:
    mirror: Mirror
    unsent: Due | None = None
    not_before: float = 0

    def write(self, inbox: Inbox, interval: float) -> Entry | None:
        """A snapshot that the inbox refuses is kept, and is the next to be written."""
        self.unsent = self.unsent or self.mirror.take()
        if not self.unsent:
            return None
        self.not_before = time.monotonic() + interval
        entry = inbox.put(self.unsent.attempt, self.unsent.documents())
        self.unsent = None
        if entry.attempt.status == "failed":  # The list that ends an outage need not wait.
            self.not_before = 0
        return entry


def watch(
    targets: Sequence[Target],
    inbox: Inbox,
    config: Config,
    fingerprint: Fingerprint,
    stop: threading.Event,
    *,
    interval: float,
    resync: float,
    timeout: float,
) -> Iterator[ExtractResult]:
    """Yield what was written, about once a second. When `stop` is set, write all that is pending, and end.

    A kind in a cluster is written at most once in `interval` seconds, and is listed afresh every `resync`.
    """
    polling: deque[tuple[Mirror, Failure]] = deque()
    crashes: list[Exception] = []
    ending, logins = threading.Event(), Logins()
    listing = threading.Semaphore(config.parallel)
    shared = Following(config, timeout, resync, fingerprint, listing, ending, lambda *news: polling.append(news))

    def follow(target: Target, mirror: Mirror, nodes_listed: threading.Event) -> None:
        try:
            with Client(target, logins) as client:
                Follower(client, mirror, shared, nodes_listed).run()
        except Stopped:
            pass
        except Exception as error:
            crashes.append(error)

    writers, threads = [], []
    for target in targets:
        nodes_listed = threading.Event()
        for kind in dict.fromkeys(config.kinds):
            writers.append(_Writer(mirror := Mirror(target.name, kind)))
            threads.append(threading.Thread(target=follow, args=(target, mirror, nodes_listed), daemon=True))
    try:
        for thread in threads:
            thread.start()
        yield from _rounds(writers, inbox, interval, polling, lambda: stop.is_set() or bool(crashes))
    finally:
        ending.set()
        logins.plugins.wait()  # The threads are not joined: one that is blocked on a stream ends with the stream.
        # At most: what the inbox refused, a failure, a snapshot with short-lived objects, and the one that ends them.
        flushed = [entry for writer in writers for _ in range(4) if (entry := writer.write(inbox, interval))]
    yield ExtractResult(flushed, [])
    if crashes:
        raise crashes[0]


def _rounds(
    writers: list[_Writer],
    inbox: Inbox,
    interval: float,
    polling: deque[tuple[Mirror, Failure]],
    is_over: Callable[[], bool],
) -> Iterator[ExtractResult]:
    latest: dict[str, Attempt] = {}
    said: set[str] = set()
    while True:
        end = time.monotonic() + min(interval, _ROUND_SECONDS)
        while time.monotonic() < end:
            if is_over():
                return
            time.sleep(0.05)  # Event.wait takes a lock that a signal handler's Event.set would wait on for ever.
        entries, refusals = [], set()
        for writer in writers:
            try:
                if writer.not_before <= time.monotonic() and (entry := writer.write(inbox, interval)):
                    entries.append(entry)
            except (OSError, NodeledgerError) as error:
                cause = getattr(error, "strerror", None) or error
                refusals.add(f"the inbox cannot be written: {cause}. Snapshots wait in memory until it can.")
        attempts = [entry.attempt for entry in entries]
        latest |= {attempt.cluster: attempt for attempt in attempts if attempt.kind == "Node"}
        others = [attempt for attempt in attempts if attempt.kind != "Node"]
        warnings = [warning for warning in warnings_about([*latest.values(), *others]) if warning not in said]
        said.update(warnings)
        if polled := [polling.popleft() for _ in range(len(polling))]:
            clusters, kinds = (some(mirror.cluster for mirror, _ in polled), some(mirror.kind for mirror, _ in polled))
            warnings.append(f"{clusters}: {kinds} cannot be watched, and will be polled instead: {polled[0][1]}")
        yield ExtractResult(entries, [*warnings, *refusals])
