"""Loading the inbox: the one way that a snapshot becomes history."""

from collections.abc import Iterator

import msgspec

from nodeledger.config import NO_CONFIG, Config, ConfigSource, read_config, rules_for
from nodeledger.errors import NodeledgerError
from nodeledger.extract.api.outcomes import describe_early
from nodeledger.load.backfilled import adopt_real_uids
from nodeledger.load.batch import Loader
from nodeledger.load.commit import Change, transact
from nodeledger.load.confirmations import gather_confirmations
from nodeledger.load.result import LoadResult, Progress
from nodeledger.times import latest_true_time
from nodeledger.warehouse import failure
from nodeledger.warehouse.inbox import BadEntry, Entry, Reason
from nodeledger.warehouse.location import Location, Warehouse
from nodeledger.warehouse.storage import Conflict
from nodeledger.warehouse.transaction import Transaction

_BATCH_OBJECTS = 250_000
_BATCH_ENTRIES = 20_000


def load_inbox(
    warehouse: Location = None, config: ConfigSource = None, *, retry: bool = False, progress: Progress | None = None
) -> LoadResult:
    """Load all that waits in one commit, and bring the facts and the copies up to date."""
    warehouse, config = Warehouse(warehouse), read_config(config)
    if not warehouse.storage.exists():
        raise warehouse.missing()
    if retry:
        warehouse.inbox.retry()

    def work(tx: Transaction, change: Change) -> LoadResult:
        result = take_inbox(tx, change, progress)
        if config is not NO_CONFIG and tx.manifest.rules != rules_for(config):
            result.warnings.append(
                'The rules for derived columns, such as pool, have changed. Run "nodeledger rederive" to apply them.'
            )
        if config is not NO_CONFIG and (unnamed := _redacted_unasked(tx, config)):
            result.warnings.append(
                f"{', '.join(unnamed)} stays redacted, though this config does not say so. Add it to the config's "
                "redact lists, or to its keep to store the values."
            )
        if result.early:
            result.warnings.append(describe_early(result.early))
        return result

    try:
        result, change = transact(warehouse, config, work)
    except Exception as error:
        failure.record(warehouse.storage, error)
        raise
    if result.bugs:
        raise NodeledgerError(describe_bugs(result))
    result.warnings += change.warnings
    result.are_prices_refused = change.are_prices_refused
    return result


def describe_bugs(result: LoadResult) -> str:
    first, *others = result.bugs.values()
    return (
        f"{first}{f' So did {len(others):,} more.' * bool(others)} The data is not at fault, and stays in the inbox "
        "until nodeledger is fixed. Everything else was loaded. Please report this bug."
    )


def _redacted_unasked(tx: Transaction, config: Config) -> list[str]:
    keys = tx.manifest.settings.keys
    return sorted(
        (set(keys.redact_labels) - {*config.redact_labels, *config.ignore_labels})
        | (set(keys.redact_annotations) - {*config.redact_annotations, *config.ignore_annotations})
    )


def take_inbox(tx: Transaction, change: Change, progress: Progress | None = None, *, once: bool = False) -> LoadResult:
    """Add all that waits to a transaction. The entries leave the inbox only after it is committed.

    `once` is for a transaction that goes on to change the past, after which they would no longer count as repeats.
    """
    inbox = tx.warehouse.inbox
    waiting = set(inbox.waiting())
    left_behind, names = sorted(waiting.intersection(tx.base.consumed)), sorted(waiting.difference(tx.base.consumed))
    loader = Loader(tx, len(names), progress)
    try:
        entries, latest = [], latest_true_time()
        for name in names:
            try:
                attempt = inbox.attempt(name)
            except BadEntry as error:
                loader.result.set_aside[name] = Reason(
                    "unreadable",
                    f"inbox/{name} is damaged or cannot be read, so it was moved to inbox/set-aside/: {error}.",
                )
            else:
                renamed = msgspec.structs.replace(attempt, cluster=tx.manifest.name_now(attempt.cluster))
                if attempt.taken_at > latest:
                    loader.result.early.append(renamed)
                else:
                    entries.append(Entry(name, renamed))
        for batch in _batches(entries):
            loader.load(batch)
    except FileNotFoundError:
        if set(names) <= set(inbox.waiting()):
            raise
        raise Conflict from None  # Another loader has committed an entry and removed it.

    adopt_real_uids(tx, loader.result.loaded)
    tx.manifest.consumed = left_behind + (loader.finished if once else [])

    def clear_inbox() -> None:
        inbox.remove(left_behind + loader.finished)
        for name, reason in loader.result.set_aside.items():
            try:
                inbox.set_aside(name, reason)
            except OSError as error:
                change.warnings.append(f"inbox/{name} cannot be moved to set-aside/, so it stays: {error}.")
        if loader.result.bugs:
            # The message of a bug may quote a snapshot.
            summary = 'a bug in nodeledger keeps some snapshots from loading. Run "nodeledger load" to see it.'
            failure.record(tx.warehouse.storage, NodeledgerError(summary))
        else:
            failure.clear(tx.warehouse.storage)
        gather_confirmations(tx.warehouse)

    change.afterwards.append(clear_inbox)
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
