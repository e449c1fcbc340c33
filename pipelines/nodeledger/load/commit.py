"""The steps that every change to a warehouse goes through, from the lock to the commit."""

import gc
import random
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import TypeVar

import duckdb

from nodeledger.config import NO_CONFIG, Config, key_lists, rules_for
from nodeledger.errors import NodeledgerError
from nodeledger.extract.costs.sheets import BadSheet
from nodeledger.flatten.policy import still_redacting
from nodeledger.load import feed, interrupts
from nodeledger.load.compact import compact
from nodeledger.load.follow_up import follow_up
from nodeledger.load.limits import limit
from nodeledger.load.migrate import migrate, redact_inbox
from nodeledger.load.outdated import note_outdated
from nodeledger.load.prices import adopt_prices
from nodeledger.load.rows import table_values
from nodeledger.load.tags import record_tag_changes
from nodeledger.publish import duckdb_file
from nodeledger.tables import TABLES
from nodeledger.times import now, parse_age, rfc3339
from nodeledger.warehouse import catalog, landmarks, published
from nodeledger.warehouse.facts import facts
from nodeledger.warehouse.location import Checkout, Warehouse
from nodeledger.warehouse.manifest import Manifest, Settings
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
        with warehouse.storage.writing() as scratch, _tuned_interpreter():
            tx, change = Transaction(warehouse, scratch, checkout(warehouse)), Change()
            try:
                limit(tx.connection, config, memory=is_capped)
                tx.manifest.prunes = undoable(tx.base, now())
                tx.manifest.forgotten = still_forgotten(tx.base, now())
                if mend:
                    mend(tx)
                migrated = migrate(tx)
                if tx.base.generation and tx.manifest.columns != tx.base.columns:
                    tx.mark_correction()
                adopted = NO_CONFIG if keep_settings else config
                _adopt(tx, adopted)
                record_tag_changes(tx, tx.base.settings.tags, tx.manifest.settings.tags)
                _adopt_prices(tx, adopted, change)
                _drop_damaged_caches(tx)
                if migrated:
                    change.afterwards.append(partial(redact_inbox, tx))
                value = work(tx, change)
                if dry_run:
                    return value, change
                _finish(tx, config, change)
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


@contextmanager
def _tuned_interpreter() -> Iterator[None]:
    was_on, interval = gc.isenabled(), sys.getswitchinterval()
    gc.disable()  # Parsed JSON has no cycles, and looking for them takes a third of the time that flattening does.
    sys.setswitchinterval(0.0005)  # Each return from DuckDB or polars waits this long for a thread that is in Python.
    try:
        yield
    finally:
        sys.setswitchinterval(interval)
        if was_on:
            gc.enable()


def _adopt(tx: Transaction, config: Config) -> None:
    manifest = tx.manifest
    if not manifest.generation:
        manifest.rules, manifest.user_rules = rules_for(config), len(config.rules)
    if config is not NO_CONFIG:
        # A cluster that left the config, as a retired one does, keeps its tags.
        tags = manifest.settings.tags | _tags(manifest, config)
        manifest.settings = Settings(
            duckdb=config.duckdb,
            stale_after_seconds=parse_age(config.stale_after).total_seconds() if config.stale_after else None,
            keys=still_redacting(manifest.settings.keys, key_lists(config)),
            tags={name: given for name, given in tags.items() if given},
            pool_clusters={key: manifest.name_now(name) for key, name in config.pool_clusters.items()},
            bad_conditions={glob: str(status) for glob, status in config.bad_conditions.items()},
        )


def _tags(manifest: Manifest, config: Config) -> dict[str, dict[str, str]]:
    """The config may still have a cluster under an old name. Tags under the name that it has now come first."""
    tags: dict[str, dict[str, str]] = {}
    for name in sorted(config.clusters, key=lambda name: name not in manifest.renames):
        tags.setdefault(manifest.name_now(name), {}).update(config.clusters[name].tags)
    return tags


def _adopt_prices(tx: Transaction, config: Config, change: Change) -> None:
    """A bad list of prices must not hold up snapshots."""
    try:
        change.warnings += adopt_prices(tx, config.prices)
    except BadSheet as error:
        change.warnings.append(f"The prices were not read, so the warehouse keeps those that it had. {error}")
        change.are_prices_refused = True


def _drop_damaged_caches(tx: Transaction) -> None:
    """Fingerprints, landmarks and facts are made from the history, so they need no backup."""
    for name in ("fingerprints", "landmarks", *facts()):
        try:
            tx.scan(tx.manifest.current(name))
        except NodeledgerError:
            if name in facts():
                tx.manifest.catalog = ""
            else:
                tx.empty(name)


def plain_rows(manifest: Manifest) -> dict[str, list[tuple[str | None, ...]]]:
    """The tables that only show what the manifest says."""
    settings, scrubbed = manifest.settings, manifest.scrubbed
    stale_after = settings.stale_after_seconds
    return {
        "cluster_tags": [(name, *tag) for name, tags in settings.tags.items() for tag in tags.items()],
        "settings": [
            *([] if stale_after is None else [("stale_after_seconds", None, str(stale_after))]),
            *(("horizon", table, rfc3339(before)) for table, before in manifest.horizons.items()),
            *(("scrubbed", key, name) for name in ("ignore", "redact") for key in getattr(scrubbed, f"{name}_labels")),
            *(("pool_cluster", *pair) for pair in settings.pool_clusters.items()),
            *(("bad_condition", *pair) for pair in settings.bad_conditions.items()),
            *(("renamed", *pair) for pair in manifest.renames.items()),
            *(("lost", loss.table, rfc3339(loss.until)) for loss in manifest.losses),
            *(("lost_open", loss.table, rfc3339(loss.until)) for loss in manifest.losses if not loss.since),
        ],
    }


def _finish(tx: Transaction, config: Config, change: Change) -> None:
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
        compact(tx, TABLES)
    with interrupts.holding() as held:
        if is_needed:
            tx.commit(grace=change.grace)
        held.is_committed = True
        behind = follow_up(tx, config, change.afterwards, change.grace)
    change.warnings += behind
    change.is_behind = bool(behind)
