"""Loading the inbox: the one way that a snapshot becomes history."""

from collections.abc import Iterator

from nodeledger.config import NO_CONFIG, ConfigSource, read_config
from nodeledger.flatten.policy import rules_for
from nodeledger.load import summaries
from nodeledger.load.batch import Loader, Unflattenable, blaming_content
from nodeledger.load.commit import Change, transact
from nodeledger.load.result import LoadResult, Progress
from nodeledger.warehouse.inbox import Entry, Reason
from nodeledger.warehouse.location import Location, Warehouse
from nodeledger.warehouse.storage import Conflict
from nodeledger.warehouse.transaction import Transaction

_BATCH_OBJECTS = 250_000
_BATCH_ENTRIES = 20_000


def load_inbox(
    warehouse: Location = None, config: ConfigSource = None, *, retry: bool = False, progress: Progress | None = None
) -> LoadResult:
    """Load all that waits in one commit, and bring the mirror and the DuckDB file up to date."""
    warehouse, config = Warehouse(warehouse), read_config(config)
    if not warehouse.storage.exists():
        raise warehouse.missing()
    if retry:
        warehouse.inbox.retry()

    def work(tx: Transaction, change: Change) -> LoadResult:
        result = take_inbox(tx, change, progress)
        change.since = summaries.changed_since(tx, result.loaded) if result.loaded else None
        if config is not NO_CONFIG and tx.manifest.rules != rules_for(config):
            result.warnings.append(
                'This warehouse has other rules for its derived columns. "nodeledger rederive" adopts them.'
            )
        return result

    result, change = transact(warehouse, config, work)
    result.warnings += change.warnings
    return result


def take_inbox(tx: Transaction, change: Change, progress: Progress | None = None, *, once: bool = False) -> LoadResult:
    """Add all that waits to a transaction. The entries leave the inbox only after it is committed.

    `once` is for a transaction that goes on to change the past, after which they would no longer count as repeats.
    """
    inbox = tx.warehouse.inbox
    waiting = set(inbox.waiting())
    left_behind, names = sorted(waiting.intersection(tx.base.consumed)), sorted(waiting.difference(tx.base.consumed))
    loader = Loader(tx, len(names), progress)
    try:
        entries = []
        for name in names:
            try:
                with blaming_content():
                    entries.append(Entry(name, inbox.attempt(name)))
            except Unflattenable as error:
                loader.result.set_aside[name] = Reason(
                    "unreadable", f"inbox/{name} is damaged and was set aside: {error}."
                )
        for batch in _batches(entries):
            loader.load(batch)
    except FileNotFoundError:
        if set(names) <= set(inbox.waiting()):
            raise
        raise Conflict from None  # Another loader has committed an entry and removed it.

    tx.manifest.consumed = left_behind + (loader.finished if once else [])

    def clear_inbox() -> None:
        inbox.remove(left_behind + loader.finished)
        for name, reason in loader.result.set_aside.items():
            inbox.set_aside(name, reason)

    change.afterwards = clear_inbox
    return loader.result


def _batches(entries: list[Entry]) -> Iterator[list[Entry]]:
    """In order of time. An entry that shares its cluster, kind and instant with another waits for a later batch."""
    while entries:
        batch: dict[object, Entry] = {}
        objects, later = 0, []
        for entry in sorted(entries, key=lambda entry: entry.attempt.taken_at):
            attempt = entry.attempt
            key = attempt.cluster, attempt.kind, attempt.taken_at
            if key in batch or objects >= _BATCH_OBJECTS or len(batch) >= _BATCH_ENTRIES:
                later.append(entry)
            else:
                batch[key] = entry
                objects += attempt.object_count or 0
        yield list(batch.values())
        entries = later
