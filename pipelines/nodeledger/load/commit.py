"""The steps that every change to a warehouse goes through, from the lock to the DuckDB file."""

import gc
import random
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TypeVar

import duckdb

from nodeledger.config import NO_CONFIG, Config
from nodeledger.errors import NodeledgerError
from nodeledger.flatten.policy import key_lists, rules_for
from nodeledger.load import summaries
from nodeledger.load.batch import table_values
from nodeledger.load.compact import compact
from nodeledger.tables import SUMMARIES, TABLES
from nodeledger.times import parse_age, rfc3339
from nodeledger.warehouse import catalog, mirror
from nodeledger.warehouse.copy import Copy
from nodeledger.warehouse.engine import no_rows
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.manifest import Manifest, Settings
from nodeledger.warehouse.storage import Conflict
from nodeledger.warehouse.transaction import GRACE, Transaction

T = TypeVar("T")
_TRIES = 20
_MEMORY = "400MB"
"""DuckDB spills to the scratch folder past this."""


@dataclass
class Change:
    """What a piece of work tells the commit."""

    since: datetime | None = summaries.DAWN
    """The earliest time at which it changed a summary. None if it changed none."""
    grace: timedelta = GRACE
    afterwards: Callable[[], None] = lambda: None
    """Run once the change is durable."""
    warnings: list[str] = field(default_factory=list)
    is_behind: bool = False
    """It is committed, and parquet/ or the DuckDB file does not show it yet."""


def transact(
    warehouse: Warehouse, config: Config, work: Callable[[Transaction, Change], T], *, dry_run: bool = False
) -> tuple[T, Change]:
    """Run `work` on the newest manifest and commit it, again if another writer was first."""
    engine = {"memory_limit": _MEMORY}
    for attempt in range(_TRIES):
        with warehouse.storage.writing() as scratch, _tuned_interpreter():
            tx, change = Transaction(warehouse, scratch, **engine), Change()
            try:
                _adopt(tx, config)
                _drop_damaged_caches(tx)
                if dry_run:
                    return work(tx, change), change
                with Copy(tx, config.duckdb_path) as copy:
                    value = work(tx, change)
                    _finish(tx, change, copy)
                return value, change
            except Conflict:
                time.sleep(random.uniform(0, min(2.0, 0.05 * 2**attempt)))
            except duckdb.OutOfMemoryException:
                if not engine:
                    raise
                engine = {}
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
        manifest.rules = rules_for(config)
    if config is not NO_CONFIG:
        # A cluster that left the config, as a retired one does, keeps its tags.
        tags = manifest.settings.tags | {name: cluster.tags for name, cluster in config.clusters.items()}
        manifest.settings = Settings(
            duckdb=config.duckdb,
            stale_after_seconds=parse_age(config.stale_after).total_seconds() if config.stale_after else None,
            keys=key_lists(config),
            tags={name: given for name, given in tags.items() if given},
            pool_clusters=config.pool_clusters,
        )


def _drop_damaged_caches(tx: Transaction) -> None:
    """Fingerprints and summaries are made from the history, so they need no backup."""
    for name in ("fingerprints", *SUMMARIES):
        try:
            tx.scan(tx.manifest.current(name))
        except NodeledgerError:
            if name in SUMMARIES:
                tx.manifest.catalog = ""
            else:
                tx.set_current(tx.connection, name, no_rows(TABLES[name]))


def _plain_rows(manifest: Manifest) -> dict[str, list[tuple[str | None, ...]]]:
    settings, scrubbed = manifest.settings, manifest.scrubbed
    stale_after = settings.stale_after_seconds
    return {
        "cluster_tags": [(name, *tag) for name, tags in settings.tags.items() for tag in tags.items()],
        "settings": [
            *([] if stale_after is None else [("stale_after_seconds", None, str(stale_after))]),
            *(("horizon", table, rfc3339(before)) for table, before in manifest.horizons.items()),
            *(("scrubbed", key, name) for name in ("ignore", "redact") for key in getattr(scrubbed, f"{name}_labels")),
            *(("pool_cluster", *pair) for pair in settings.pool_clusters.items()),
        ],
    }


def _finish(tx: Transaction, change: Change, copy: Copy) -> None:
    is_needed = tx.changed or tx.manifest.catalog != catalog.digest()
    since, had = change.since or tx.base.committed_at or summaries.DAWN, _plain_rows(tx.base)
    for table, rows in _plain_rows(tx.manifest).items():
        if rows != had[table]:
            tx.set_current(tx.connection, table, table_values(tx, table, rows))
            since = summaries.DAWN if table == "settings" else since
    compact(tx, TABLES)
    with copy.staging():
        if is_needed:
            with tx.connection.cursor() as cursor:
                summaries.publish(tx, cursor, since)
            compact(tx, SUMMARIES)
    if is_needed:
        tx.commit(grace=change.grace)
    # From here on nothing can be lost, and the next run finishes whatever this one does not.
    behind = []
    try:
        change.afterwards()
        mirror.update(tx.warehouse, tx.manifest)
        tx.sweep()
    except OSError as error:
        way_out = "verify" if isinstance(error, FileNotFoundError) else "load"
        behind.append(f'The change is committed, but parquet/ may be behind: {error}. Run "nodeledger {way_out}".')
    behind += filter(None, [copy.publish()])
    change.warnings += behind
    change.is_behind = bool(behind)
