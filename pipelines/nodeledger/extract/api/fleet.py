"""Snapshots of many clusters, side by side, into the inbox."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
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
from nodeledger.kinds import KINDS, PRIMARY
from nodeledger.warehouse.inbox import Attempt, Entry, Inbox

T = TypeVar("T")
Clock = Callable[[], datetime]
Progress = Callable[[int, int], None]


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

    def visit(target: Target, client: Client, deadline: Deadline) -> list[Entry]:
        def now() -> datetime:
            corrections[target.name] = client.clock.correction()
            return (clock or times.now)() + corrections[target.name]

        return _snapshot(inbox, config, now, target, client, deadline)

    entries = [entry for taken in side_by_side(targets, visit, config, timeout, progress) for entry in taken]
    warnings = warnings_about(entry.attempt for entry in entries)
    return ExtractResult(entries, warnings + clock_warnings(dict(sorted(corrections.items()))))


def side_by_side(
    targets: Sequence[Target],
    visit: Callable[[Target, Client, Deadline], T],
    config: Config,
    timeout: float | None,
    progress: Progress | None,
) -> list[T]:
    """Visit each cluster. Its deadline starts when its turn comes."""
    logins, stop = Logins(), threading.Event()

    def run(target: Target) -> T:
        with Client(target, logins) as client:
            return visit(target, client, Deadline(timeout or config.timeout, stop))

    with ThreadPoolExecutor(config.parallel) as pool:
        try:
            visits = [pool.submit(run, target) for target in targets]
            for done, finished in enumerate(_as_completed(visits), 1):
                finished.result()
                if progress:
                    progress(done, len(visits))
        finally:
            stop.set()  # After Ctrl-C or a full disk, the rest end at once.
    return [each.result() for each in visits]


def _as_completed(visits: list[Future[T]]) -> Iterator[Future[T]]:
    """The library's own waits without waking, and so misses a signal that comes just before, or to another thread."""
    finished: SimpleQueue[Future[T]] = SimpleQueue()
    for visit in visits:
        visit.add_done_callback(finished.put)
    left = len(visits)
    while left:
        with suppress(Empty):
            yield finished.get(timeout=0.1)
            left -= 1


def _snapshot(
    inbox: Inbox, config: Config, clock: Clock, target: Target, client: Client, deadline: Deadline
) -> list[Entry]:
    def store_nodes(pages: Iterator[Page]) -> Entry:
        with inbox.draft() as draft:
            first, taken_at = next(pages), clock()
            draft.add(first.items)
            del first
            for page in pages:
                draft.add(page.items)
            return draft.commit(Attempt(target.name, PRIMARY.name, taken_at, **read_facts(client, deadline)._asdict()))

    def store(attempt: Attempt, pages: Iterator[Page]) -> Entry:
        return inbox.put(attempt, (item for page in pages for item in page.items))

    try:
        entries = [read_list(client, PRIMARY, config.page_size, deadline, store_nodes)]
    except Failure as failure:
        return [inbox.put(failure.recorded(Attempt(target.name, PRIMARY.name, clock())))]
    discovery = Discovery(client, deadline)
    for kind in config.collected_kinds:
        if not KINDS[kind].is_primary:
            # With the nodes' time, one instant shows every kind of this run.
            attempt = replace(entries[0].attempt, kind=kind)
            try:
                keep = partial(store, attempt)
                entries.append(read_list(client, KINDS[kind], config.page_size, deadline, keep, discovery))
            except Failure as failure:
                entries.append(inbox.put(failure.recorded(attempt)))
    return entries
