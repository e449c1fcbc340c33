"""Following many clusters, and writing their snapshots to the inbox at a bounded rate."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from nodeledger.config import Config
from nodeledger.errors import NodeledgerError
from nodeledger.extract.api.client import Client
from nodeledger.extract.api.clock import ServerClock, clock_warnings
from nodeledger.extract.api.deadline import Stopped
from nodeledger.extract.api.failure import Failure
from nodeledger.extract.api.fleet import ExtractResult
from nodeledger.extract.api.login import Logins
from nodeledger.extract.api.outcomes import some, warnings_about
from nodeledger.extract.api.targets import Target
from nodeledger.extract.watch.cache import Cache, cache_for
from nodeledger.extract.watch.follow import Fingerprint, Follower, Following
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.confirmations import Confirmation
from nodeledger.warehouse.inbox import Entry, Inbox

_ROUND_SECONDS = 1.0
_SNAPSHOTS_IN_FILE = 100


@dataclass
class _Writer:
    cache: Cache
    clock: ServerClock
    not_before: float = 0

    def write(self, inbox: Inbox, interval: float) -> Iterator[Entry]:
        """Snapshots that the inbox refuses are kept, and are the next to be written."""
        waiting = self.cache.due()
        for start in range(0, len(waiting), _SNAPSHOTS_IN_FILE):
            self.not_before = time.monotonic() + interval
            together = waiting[start : start + _SNAPSHOTS_IN_FILE]
            entries = inbox.put_together([(due.attempt, inbox.draft(due.documents())) for due in together])
            self.cache.written(len(entries))
            if entries[-1].attempt.status == "failed":  # The list that ends an outage need not wait.
                self.not_before = 0
            yield from entries


def watch(
    targets: Sequence[Target],
    inbox: Inbox,
    config: Config,
    fingerprint: Fingerprint,
    stop: threading.Event,
    broken: set[tuple[str, str]],
    *,
    interval: float,
    resync: float,
    timeout: float,
) -> Iterator[ExtractResult]:
    """Yield what was written, about once a second. When `stop` is set, write all that is pending, and end.

    A kind in a cluster has its snapshots written once in `interval` seconds, and is listed afresh every `resync`.
    Between rounds, the caller adds to `broken` each cluster and kind whose increments could not be loaded.
    """
    polling: deque[tuple[Cache, Failure]] = deque()
    crashes: list[Exception] = []
    ending, logins = threading.Event(), Logins()
    listing = threading.Semaphore(config.parallel)
    shared = Following(config, timeout, resync, fingerprint, listing, ending, lambda *news: polling.append(news))

    def follow(client: Client, cache: Cache, nodes_listed: threading.Event) -> None:
        try:
            with client:
                Follower(client, cache, shared, nodes_listed).run()
        except Stopped:
            pass
        except Exception as error:
            crashes.append(error)

    lists = [replace(kind, selectors=(one,)) for kind in config.collected for one in kind.selectors]
    writers, threads = [], []
    for target in targets:
        nodes_listed = threading.Event()
        for kind in lists:
            client, cache = Client(target, logins), cache_for(target.name, kind)
            writers.append(_Writer(cache, client.clock))
            threads.append(threading.Thread(target=follow, args=(client, cache, nodes_listed), daemon=True))
    try:
        for thread in threads:
            thread.start()
        for written in _rounds(writers, inbox, interval, polling, lambda: stop.is_set() or bool(crashes)):
            yield written
            for writer in writers:
                if (writer.cache.cluster, writer.cache.kind.name) in broken:
                    writer.cache.start_afresh(writer.clock.now())
            broken.clear()
    finally:
        ending.set()
        logins.plugins.wait()  # The threads are not joined: one that is blocked on a stream ends with the stream.
        flushed, refusals = _write(writers, inbox, interval)
        if refusals:
            raise refusals[0]
    yield ExtractResult(flushed, [])
    if crashes:
        raise crashes[0]


def _write(writers: Iterable[_Writer], inbox: Inbox, interval: float) -> tuple[list[Entry], list[Exception]]:
    entries: list[Entry] = []
    refusals: list[Exception] = []
    for writer in writers:
        try:
            entries.extend(writer.write(inbox, interval))
        except (OSError, NodeledgerError) as error:
            refusals.append(error)
    return entries, refusals


def _confirm(writers: Iterable[_Writer], inbox: Inbox) -> bool:
    """Say which clusters are still followed, so that the ages in checks go on while nothing changes."""
    followed = [
        Confirmation(writer.cache.cluster, since, writer.clock.now())
        for writer in writers
        if writer.cache.kind.is_primary and (since := writer.cache.followed_since)
    ]
    if followed:
        with suppress(OSError, NodeledgerError):  # The next snapshot that the inbox refuses says why.
            inbox.confirm(followed)
            return True
    return False


def _rounds(
    writers: list[_Writer],
    inbox: Inbox,
    interval: float,
    polling: deque[tuple[Cache, Failure]],
    is_over: Callable[[], bool],
) -> Iterator[ExtractResult]:
    latest: dict[str, Attempt] = {}
    said: set[str] = set()
    corrected: set[str] = set()
    next_complaint = next_confirmation = 0.0
    while True:
        end = time.monotonic() + min(interval, _ROUND_SECONDS)
        while time.monotonic() < end:
            if is_over():
                return
            time.sleep(0.05)  # Event.wait takes a lock that a signal handler's Event.set would wait on for ever.
        due = [writer for writer in writers if writer.not_before <= time.monotonic() or writer.cache.is_full]
        entries, refusals = _write(due, inbox, interval)
        attempts = [entry.attempt for entry in entries]
        latest |= {attempt.cluster: attempt for attempt in attempts if attempt.is_primary}
        others = [attempt for attempt in attempts if not attempt.is_primary]
        warnings = [warning for warning in warnings_about([*latest.values(), *others]) if warning not in said]
        said.update(warnings)
        corrections = {w.cache.cluster: by for w in writers if w.cache.kind.is_primary and (by := w.clock.correction())}
        warnings += clock_warnings({cluster: by for cluster, by in corrections.items() if cluster not in corrected})
        corrected.update(corrections)
        if polled := [polling.popleft() for _ in range(len(polling))]:
            clusters, kinds = (some(cache.cluster for cache, _ in polled), some(cache.kind.name for cache, _ in polled))
            warnings.append(f"{clusters}: {kinds} cannot be watched, and will be polled instead: {polled[0][1]}")
        for cause in {str(getattr(error, "strerror", None) or error) for error in refusals}:
            if time.monotonic() >= next_complaint:
                next_complaint = time.monotonic() + interval
                warnings.append(f"the inbox cannot be written: {cause}. Snapshots are held in memory until it can.")
        is_confirmed = False
        if time.monotonic() >= next_confirmation:
            # Twice in an interval, so that no age is a whole interval behind.
            is_confirmed, next_confirmation = _confirm(writers, inbox), time.monotonic() + interval / 2
        yield ExtractResult(entries, warnings, is_confirmed)
