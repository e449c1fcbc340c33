"""The steps that every change to a warehouse goes through, from the lock to the commit."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import TypeVar

import duckdb
import msgspec

from nodeledger.config import NO_CONFIG, Config, CostWeights
from nodeledger.errors import NodeledgerError
from nodeledger.extract.costs.sheets import BadSheet
from nodeledger.load import feed, interrupts, matches
from nodeledger.load.compact import compact
from nodeledger.load.follow_up import follow_up
from nodeledger.load.limits import limit, tuned_interpreter
from nodeledger.load.migrate import adopt_kinds, migrate, redact_inbox
from nodeledger.load.outdated import note_outdated
from nodeledger.load.prices import adopt_prices
from nodeledger.load.rows import table_values
from nodeledger.load.settings import adopt_settings, adopt_views
from nodeledger.load.tags import record_tag_changes
from nodeledger.publish import duckdb_file
from nodeledger.times import now, rfc3339
from nodeledger.warehouse import catalog, landmarks, published
from nodeledger.warehouse.facts import facts
from nodeledger.warehouse.location import Checkout, Warehouse
from nodeledger.warehouse.manifest import Manifest
from nodeledger.warehouse.retention import GRACE, still_forgotten, undoable
from nodeledger.warehouse.storage import Conflict
from nodeledger.warehouse.transaction import Transaction

T = TypeVar("T")
_TRIES = 20


@dataclass
class Change:
    """What a piece of work tells the commit."""

    grace: timedelta = GRACE
    afterwards: list[Callable[[], object]] = field(default_factory=list)
    """Run once the change is durable."""
    warnings: list[str] = field(default_factory=list)
    is_behind: bool = False
    """It is committed, and the facts, parquet/, the DuckDB file or the Iceberg catalog do not show it yet."""
    are_prices_refused: bool = False


def transact(
    warehouse: Warehouse,
    config: Config,
    work: Callable[[Transaction, Change], T],
    *,
    dry_run: bool = False,
    keep_settings: bool = False,
    checkout: Callable[[Warehouse], Checkout] = Warehouse.newest,
    mend: Callable[[Transaction], None] | None = None,
) -> tuple[T, Change]:
    """Run `work` on the newest manifest and commit it, again if another writer was first.

    With `keep_settings`, the config gives only the limits and the place of the DuckDB file.
    `checkout` and `mend` are for `repair`, which must choose the manifest and mend its files before any is read.
    """
    is_capped = True
    for attempt in range(_TRIES):
        with warehouse.storage.writing() as scratch, tuned_interpreter():
            tx, change = Transaction(warehouse, scratch, checkout(warehouse)), Change()
            try:
                limit(tx.connection, config, memory=is_capped)
                tx.manifest.prunes = undoable(tx.base, now())
                tx.manifest.forgotten = still_forgotten(tx.base, now())
                if mend:
                    mend(tx)
                migrated = migrate(tx)
                adopted = NO_CONFIG if keep_settings else config
                adopt_kinds(tx, adopted.registry.custom)
                adopt_settings(tx.manifest, adopted)
                change.warnings += adopt_views(tx.manifest, adopted)
                record_tag_changes(tx, tx.base.settings.tags, tx.manifest.settings.tags)
                _adopt_prices(tx, adopted, change)
                _drop_damaged_caches(tx)
                if migrated:
                    change.afterwards.append(partial(redact_inbox, tx))
                if dry_run:
                    return work(tx, change), change
                with duckdb_file.DuckDBFile(tx, config.duckdb_path) as copy:
                    value = work(tx, change)
                    change.warnings += matches.match_software(tx)
                    _finish(tx, config, change, copy)
                change.warnings += migrated
                return value, change
            except Conflict:
                time.sleep(random.uniform(0, min(2.0, 0.05 * 2**attempt)))
            except duckdb.OutOfMemoryException:
                if config.memory_limit:
                    raise NodeledgerError(
                        f"{warehouse}: this needs more than the memory_limit of {config.memory_limit}. Nothing is "
                        "lost; raise it in the config, and run this again."
                    ) from None
                if not is_capped:
                    raise
                is_capped = False
            except duckdb.Error:
                tx.check_what_was_read()
                raise
            finally:
                tx.connection.close()
    raise NodeledgerError(f"{warehouse}: other writers kept committing first. Nothing is lost; run this again.")


def _adopt_prices(tx: Transaction, config: Config, change: Change) -> None:
    """A bad list of prices must not hold up snapshots."""
    try:
        change.warnings += adopt_prices(tx, config.prices)
    except BadSheet as error:
        change.warnings.append(f"The prices were not read, so the warehouse keeps those that it had. {error}")
        change.are_prices_refused = True


def _drop_damaged_caches(tx: Transaction) -> None:
    """Fingerprints, landmarks, matches and facts are made from the other tables, so they need no backup."""
    for name in ("fingerprints", "landmarks", *matches.WRITTEN, *facts()):
        try:
            tx.scan(tx.manifest.current(name))
        except NodeledgerError:
            if name in facts():
                tx.manifest.catalog = ""
            else:
                tx.empty(name)
            if name in matches.WRITTEN:
                tx.manifest.matched = ""


def plain_rows(manifest: Manifest) -> dict[str, list[tuple[str | None, ...]]]:
    """The tables that only show what the manifest says."""
    settings, scrubbed = manifest.settings, manifest.scrubbed
    stale_after = settings.stale_after_seconds
    weights = {} if settings.cost_weights == CostWeights() else msgspec.structs.asdict(settings.cost_weights)
    return {
        "cluster_tags": [(name, *tag) for name, tags in settings.tags.items() for tag in tags.items()],
        "settings": [
            *([] if stale_after is None else [("stale_after_seconds", None, str(stale_after))]),
            *(("horizon", table, rfc3339(before)) for table, before in manifest.horizons.items()),
            *(("scrubbed", key, name) for name in ("ignore", "redact") for key in getattr(scrubbed, f"{name}_labels")),
            *(("pool_cluster", *pair) for pair in settings.pool_clusters.items()),
            *(("bad_condition", *pair) for pair in settings.bad_conditions.items()),
            *(("cost_weight", resource, str(weight)) for resource, weight in weights.items()),
            *(("renamed", *pair) for pair in manifest.renames.items()),
            *(("custom_kind", each.name, msgspec.json.encode(each).decode()) for each in manifest.custom_kinds),
            *(("lost", loss.table, rfc3339(loss.until)) for loss in manifest.losses),
            *(("lost_open", loss.table, rfc3339(loss.until)) for loss in manifest.losses if not loss.since),
        ],
    }


def _finish(tx: Transaction, config: Config, change: Change, copy: duckdb_file.DuckDBFile) -> None:
    duckdb_file.record_path(tx, config.duckdb_path)
    # Facts are added only by the writer of their commit, whose files no other writer's sweep can then take.
    is_behind = tx.manifest.catalog != catalog.digest() or published.why_facts_are_behind(tx.base)
    is_needed = tx.changed or is_behind or not landmarks.cached(tx.warehouse, tx.base)
    had = plain_rows(tx.base)
    for table, rows in plain_rows(tx.manifest).items():
        if rows != had[table] or (table == "settings" and tx.base.format != tx.manifest.format):
            tx.set_current(tx.connection, table, table_values(tx, table, rows))
    if is_needed:
        feed.record(tx)
        note_outdated(tx)
    with landmarks.updating(tx):
        compact(tx, tx.registry.tables)
    with interrupts.holding() as held:
        if is_needed:
            tx.commit(grace=change.grace)
        held.is_committed = True
        behind = follow_up(tx, config, copy, change.afterwards, change.grace)
    change.warnings += behind + [error for error in copy.view_errors if error not in change.warnings]
    change.is_behind = bool(behind)
