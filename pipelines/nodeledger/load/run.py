"""Loading the inbox: the one way that a snapshot becomes history."""

from nodeledger.config import NO_CONFIG, Config, ConfigSource, read_config, rules_for
from nodeledger.errors import NodeledgerError, UsageError
from nodeledger.extract.api.outcomes import describe_early, some
from nodeledger.load import groups, increments
from nodeledger.load.backfilled import adopt_real_uids
from nodeledger.load.batch import Loader
from nodeledger.load.combine import combine
from nodeledger.load.commit import Change, transact
from nodeledger.load.confirmations import gather_confirmations
from nodeledger.load.result import LoadResult, Progress
from nodeledger.load.waiting import read_waiting
from nodeledger.load.workers import prepare_all
from nodeledger.times import now
from nodeledger.warehouse import failure, prepared
from nodeledger.warehouse.inbox import Entry
from nodeledger.warehouse.location import Location, Warehouse
from nodeledger.warehouse.storage import Conflict
from nodeledger.warehouse.transaction import Transaction

MAX_JOBS = 256


def load_inbox(
    warehouse: Location = None,
    config: ConfigSource = None,
    *,
    retry: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> LoadResult:
    """Load all that waits in one commit, and bring the facts and the copies up to date.

    `jobs` is how many processes prepare it. By default that follows the cores and the work.
    """
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise UsageError(f"the number of jobs is {jobs}. Make it from 1 to {MAX_JOBS}.")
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
        unprepared = prepare_all(warehouse, config, groups.for_jobs(warehouse, config, jobs))
        result, change = transact(warehouse, config, work)
    except Exception as error:
        failure.record(warehouse.storage, error)
        raise
    if result.bugs:
        raise NodeledgerError(describe_bugs(result))
    result.warnings += unprepared + change.warnings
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
    inbox, storage = tx.warehouse.inbox, tx.warehouse.storage
    stems = prepared.results(storage, tx.manifest)
    names = set(inbox.waiting())
    left_behind, names = sorted(names.intersection(tx.base.consumed)), names.difference(tx.base.consumed)
    loader = Loader(tx, len(names), progress)
    result = loader.result
    for each in combine(tx, stems, names):
        loader.finished += each.finished
        result.add(each.result)
    unprepared = names.difference(loader.finished, result.set_aside)
    try:
        waiting = read_waiting(inbox, tx.base, unprepared)
        if len(waiting.entries) + len(waiting.early) + len(waiting.damaged) < len(unprepared):
            raise Conflict  # Another loader has committed an entry and removed it.
        result.early, result.set_aside = waiting.early, result.set_aside | waiting.damaged
        _wait_or_give_up(loader, loader.load(waiting.entries))
    except FileNotFoundError:
        if names <= set(inbox.waiting()):
            raise
        raise Conflict from None

    adopt_real_uids(tx, result.loaded)
    tx.manifest.consumed = left_behind + (loader.finished if once else [])

    def clear_inbox() -> None:
        leaving = left_behind + loader.finished
        for name, reason in result.set_aside.items():
            try:
                inbox.set_aside(name, reason)
                leaving.append(name)
            except OSError as error:
                change.warnings.append(f"inbox/{name} cannot be moved to set-aside/, so it stays: {error}.")
        inbox.remove(leaving)
        prepared.discard(storage, stems)
        if result.bugs:
            # The message of a bug may quote a snapshot.
            summary = 'a bug in nodeledger keeps some snapshots from loading. Run "nodeledger load" to see it.'
            failure.record(storage, NodeledgerError(summary))
        else:
            failure.clear(storage)
        gather_confirmations(tx.warehouse)

    change.afterwards.append(clear_inbox)
    return result


def _wait_or_give_up(loader: Loader, without_base: list[Entry]) -> None:
    """An increment's base may be on its way, or may wait for a bug to be fixed."""
    result, since = loader.result, now() - increments.PATIENCE
    if given_up := [entry for entry in without_base if entry.attempt.taken_at < since and not result.bugs]:
        result.set_aside |= {name: increments.refusal(attempt) for name, attempt in given_up}
        loader.record_gaps(given_up)
    if still := [entry for entry in without_base if entry.name not in result.set_aside]:
        result.without_base = [entry.name for entry in still]
        result.warnings.append(
            f"{some(entry.attempt.cluster for entry in still)}: a watch's changes wait in the inbox for an earlier "
            "snapshot, which is missing or was not loaded."
        )
