"""What follows a commit: the facts, parquet/, Iceberg and the DuckDB file catch up with it. Each may fail alone.

Nothing can be lost any more, and the next run finishes whatever this one does not.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial

import duckdb

from nodeledger.config import Config
from nodeledger.load.compact import compact
from nodeledger.load.limits import make_room
from nodeledger.publish import fact_files, parquet
from nodeledger.publish.duckdb_file import DuckDBFile
from nodeledger.warehouse import commits, iceberg_records, prepared, published
from nodeledger.warehouse.facts import facts
from nodeledger.warehouse.storage import Conflict
from nodeledger.warehouse.transaction import Transaction


def follow_up(
    tx: Transaction, config: Config, copy: DuckDBFile, steps: Iterable[Callable[[], object]], grace: timedelta
) -> list[str]:
    """Returns a warning for each thing that is left behind."""
    storage, failures = tx.warehouse.storage, dict[str, str | None]()

    @contextmanager
    def alone(name: str, outcome: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            way_out = "verify" if isinstance(error, FileNotFoundError) else "load"
            failures[name] = f'The change is committed, but {outcome}: {error}. Run "nodeledger {way_out}".'

    with alone("inbox", "its files are not tidied"):
        for step in steps:
            step()
    copy.begin()
    failures[published.FACTS] = _add_facts(tx, config, grace)
    with alone("manifests", "manifests/ has no copy of it"):
        commits.keep(storage, tx.manifest)
    with alone(published.PARQUET, "parquet/ may be behind"):
        parquet.update(tx.warehouse, tx.manifest)
    failures[published.DUCKDB] = copy.publish(partial(make_room, tx.connection, config))
    with alone("iceberg", "the Iceberg catalog may be behind"):
        if config.iceberg:
            from nodeledger.publish import iceberg

            iceberg.publish(tx.warehouse, tx.manifest, config.iceberg)
        failures["iceberg"] = iceberg_records.why_behind(storage, tx.manifest.generation)
    with alone("sweep", "its old files are not deleted"):
        tx.sweep()
        prepared.sweep(storage, tx.manifest)
        copies = [published.PARQUET, *[published.DUCKDB] * copy.is_kept]
        published.record(storage, tx.manifest.generation, {name: failures.get(name) for name in copies})
    return list(filter(None, failures.values()))


def _add_facts(tx: Transaction, config: Config, grace: timedelta) -> str | None:
    """Have a committed transaction's manifest take in the facts. Returns why any is behind."""
    try:
        if tx.base.files.get("snapshots") and not tx.manifest.facts.until:  # All of the past is to be done.
            make_room(tx.connection, config)
        try:
            if published.why_facts_are_behind(tx.manifest):
                _catch_up(tx, grace)
            needs_room = any(each.cause == fact_files.OUT_OF_MEMORY for each in tx.manifest.facts.behind.values())
        except duckdb.OutOfMemoryException:
            needs_room = True
        if needs_room:
            make_room(tx.connection, config)
            _catch_up(tx, grace)
    except Conflict:  # The writer that was first does this work too.
        return None
    except fact_files.FAILURES as error:
        return f"{published.why_facts_are_behind(tx.manifest)} The cause: {fact_files.cause_of(error)}."
    return published.why_facts_are_behind(tx.manifest)


def _catch_up(committed: Transaction, grace: timedelta) -> None:
    tx = committed.amendment()
    fact_files.catch_up(tx)
    compact(tx, (name for name in facts() if name in tx.manifest.files))
    tx.commit(grace=grace)
    committed.manifest = tx.manifest
