"""Snapshots of many clusters, side by side, into the inbox."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain
from queue import Empty, SimpleQueue
from typing import TypeVar

from msgspec.structs import replace

from nodeledger import times
from nodeledger.config import Config
from nodeledger.extract.api.client import Client
from nodeledger.extract.api.clock import clock_warnings
from nodeledger.extract.api.deadline import Deadline
from nodeledger.extract.api.discovery import Discovery
from nodeledger.extract.api.failure import Failure
from nodeledger.extract.api.listing import Page, read_facts, read_list
from nodeledger.extract.api.login import Logins
from nodeledger.extract.api.outcomes import warnings_about
from nodeledger.extract.api.targets import Target
from nodeledger.kinds import PRIMARY
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.inbox import Entry, Inbox
from nodeledger.warehouse.inbox_file import Draft

T = TypeVar("T")
Clock = Callable[[], datetime]
Progress = Callable[[int, int], None]
_UNSAVED_SECONDS = 2
"""How long a list waits for its cluster's other lists before it is saved without them."""


@dataclass
class ExtractResult:
    entries: list[Entry]
    """One for each cluster and kind, in the targets' order. A cluster whose Node list failed has only that."""
    warnings: list[str]
    is_confirmed: bool = False
    """Whether a watch has left confirmations in the inbox."""


def extract(
    targets: Sequence[Target],
    inbox: Inbox,
    config: Config,
    *,
    timeout: float | None = None,
    clock: Clock | None = None,
    progress: Progress | None = None,
) -> ExtractResult:
    """List the config's kinds in each cluster. A cluster's failure is an entry; only the inbox's own is raised.

    `clock` stands in for this machine's, for a simulation.
    """
    corrections: dict[str, timedelta] = {}
    visiting: set[_Taken] = set()

    def visit(target: Target, client: Client, deadline: Deadline) -> list[Entry]:
        def now() -> datetime:
            corrections[target.name] = client.clock.correction()
            return (clock or times.now)() + corrections[target.name]

        taken = _Taken(inbox)
        visiting.add(taken)
        try:
            for attempt, draft in _snapshot(inbox, config, now, target, client, deadline):
                taken.add(attempt, draft)
        finally:
            visiting.discard(taken)
            taken.save()
        return taken.entries

    def save_slow() -> None:
        for taken in visiting.copy():
            taken.save(older_than=_UNSAVED_SECONDS)

    entries = [entry for taken in side_by_side(targets, visit, config, timeout, progress, save_slow) for entry in taken]
    warnings = warnings_about(entry.attempt for entry in entries)
    return ExtractResult(entries, warnings + clock_warnings(dict(sorted(corrections.items()))))


def side_by_side(
    targets: Sequence[Target],
    visit: Callable[[Target, Client, Deadline], T],
    config: Config,
    timeout: float | None,
    progress: Progress | None,
    meanwhile: Callable[[], None] = lambda: None,
) -> list[T]:
    """Visit each cluster. Its deadline starts when its turn comes. `meanwhile` is called many times a second."""
    logins, stop = Logins(), threading.Event()

    def run(target: Target) -> T:
        with Client(target, logins) as client:
            return visit(target, client, Deadline(timeout or config.timeout, stop))

    with ThreadPoolExecutor(config.parallel) as pool:
        try:
            visits = [pool.submit(run, target) for target in targets]
            for done, finished in enumerate(_as_completed(visits, meanwhile), 1):
                finished.result()
                if progress:
                    progress(done, len(visits))
        finally:
            stop.set()  # After Ctrl-C or a full disk, the rest end at once.
    return [each.result() for each in visits]


def _as_completed(visits: list[Future[T]], meanwhile: Callable[[], None]) -> Iterator[Future[T]]:
    """The library's own waits without waking, and so misses a signal that comes just before, or to another thread."""
    finished: SimpleQueue[Future[T]] = SimpleQueue()
    for visit in visits:
        visit.add_done_callback(finished.put)
    left = len(visits)
    while left:
        meanwhile()
        with suppress(Empty):
            yield finished.get(timeout=0.1)
            left -= 1


class _Taken:
    """One cluster's lists. Those that arrive within moments of each other share a file of the inbox."""

    def __init__(self, inbox: Inbox) -> None:
        self.entries: list[Entry] = []
        self._inbox, self._lock = inbox, threading.Lock()
        self._drafts: list[tuple[Attempt, Draft]] = []
        self._since = 0.0

    def add(self, attempt: Attempt, draft: Draft | None = None) -> None:
        with self._lock:
            self._since = self._since if self._drafts else time.monotonic()
            self._drafts.append((attempt, draft or self._inbox.draft()))

    def save(self, older_than: float = 0) -> None:
        with self._lock:
            if self._drafts and time.monotonic() - self._since >= older_than:
                drafts, self._drafts = self._drafts, []
                self.entries += self._inbox.put_together(drafts)


def _snapshot(
    inbox: Inbox, config: Config, clock: Clock, target: Target, client: Client, deadline: Deadline
) -> Iterator[tuple[Attempt, Draft | None]]:
    def drafted(pages: Iterator[Page]) -> Draft:
        return inbox.draft(item for page in pages for item in page.items)

    def dated(pages: Iterator[Page]) -> tuple[datetime, Draft]:
        pages = chain(iter([next(pages)]), pages)
        return clock(), drafted(pages)

    try:
        taken_at, draft = read_list(client, PRIMARY, config.page_size, deadline, dated)
    except Failure as failure:
        yield failure.recorded(Attempt(target.name, PRIMARY.name, clock())), None
        return
    nodes = Attempt(target.name, PRIMARY.name, taken_at, **read_facts(client, deadline)._asdict())
    yield nodes, draft
    discovery = Discovery(client, deadline)
    for kind in config.collected:
        if not kind.is_primary:
            # With the nodes' time, one instant shows every kind of this run.
            attempt = replace(nodes, kind=kind.name)
            try:
                yield attempt, read_list(client, kind, config.page_size, deadline, drafted, discovery)
            except Failure as failure:
                yield failure.recorded(attempt), None
