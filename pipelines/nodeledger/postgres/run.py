"""One run of `sync`: from the lock, through the rows of every table, to the commit."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

import duckdb
import msgspec
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from nodeledger.analytics.connection import Reader
from nodeledger.config import Config, ConfigSource, read_config
from nodeledger.errors import NodeledgerError
from nodeledger.load.limits import limit, make_room
from nodeledger.package_data import statement
from nodeledger.postgres.address import Address
from nodeledger.postgres.contents import Relation, relations
from nodeledger.postgres.database import Database
from nodeledger.postgres.layout import Layout
from nodeledger.postgres.rows import Rows
from nodeledger.postgres.state import State, create_state, objects_in, owner, read_state, write_state
from nodeledger.postgres.values import Columns
from nodeledger.postgres.verify import Comparison, compare
from nodeledger.publish.fact_files import cause_of
from nodeledger.times import now
from nodeledger.warehouse import catalog, synced
from nodeledger.warehouse.engine import scalar, timestamp
from nodeledger.warehouse.location import Location, Warehouse
from nodeledger.warehouse.manifest import Manifest

Progress = Callable[[int, int], None]
_MEMORY_BYTES = 350_000_000
_WAIT_FOR_FACTS = timedelta(seconds=30)
_POLL_SECONDS = 0.2


class Busy(NodeledgerError):
    """Another run is at work on the copy."""


@dataclass
class SyncResult:
    commit: int
    """The warehouse's commit that the copy equals."""
    added: int = 0
    removed: int = 0
    """A row that changed counts in both."""
    refilled: list[str] = field(default_factory=list)
    """The tables that were emptied and filled again."""
    comparisons: list[Comparison] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def sync(
    url: str | None = None,
    warehouse: Location = None,
    *,
    schema: str | None = None,
    config: ConfigSource = None,
    verify: bool = False,
    full: bool = False,
    wait: bool = True,
    progress: Progress | None = None,
) -> SyncResult:
    """Bring a copy in PostgreSQL up to the warehouse's newest commit, in one transaction.

    `url` and `schema` default to the config's [sync]. `verify` then compares every table, and `full` fills them all
    again. Without `wait`, it raises if another run is at work. `progress` gets the rows sent, and all that are stored.
    """
    store, settings = Warehouse(warehouse), read_config(config)
    address = Address(url, schema, settings.sync)
    run = partial(_run, address, store, settings, verify, full, wait, progress or (lambda done, total: None))
    record = settings.sync if address.is_configured else None
    store.manifest()  # Nothing is made in the database for a warehouse that is not there.
    try:
        try:
            result, manifest = run(is_capped=True)
        except duckdb.OutOfMemoryException:  # Facts that are not stored yet are worked out from all of the past.
            result, manifest = run(is_capped=False)
    except (NodeledgerError, duckdb.Error, OSError) as error:
        if record and not isinstance(error, Busy):
            with suppress(OSError):
                synced.record_failure(store.storage, record, cause_of(error))
        raise
    try:
        if record:
            differing = [each.table for each in result.comparisons if not each.is_equal]
            synced.record(store.storage, record, manifest, differing if verify or full else None)
    except OSError as error:
        result.warnings.append(f'The copy is up to date, but "nodeledger status" cannot be told so: {error}')
    return result


def is_settled(manifest: Manifest, patience: timedelta) -> bool:
    """False while a load is storing the facts of this commit. A run now would have to work them out itself."""
    age = now() - manifest.committed_at if manifest.committed_at else patience
    return manifest.format < 3 or manifest.facts.generation == manifest.generation or not timedelta() <= age < patience


def _run(
    address: Address,
    warehouse: Warehouse,
    config: Config,
    verify: bool,
    full: bool,
    wait: bool,
    progress: Progress,
    *,
    is_capped: bool,
) -> tuple[SyncResult, Manifest]:
    with Database(address) as database:
        while True:
            _lock(database, wait=wait)
            # The manifest is read under the lock, so that no run takes the copy back to an older commit.
            while not is_settled(warehouse.newest()[0], _WAIT_FOR_FACTS):
                time.sleep(_POLL_SECONDS)
            with Reader(warehouse) as reader:
                reader.ignore_confirmations()
                reader.connection.execute("set preserve_insertion_order = false")
                limit(reader.connection, config, most=_MEMORY_BYTES)
                if not is_capped:
                    make_room(reader.connection, config)
                if outcome := _apply(reader, database, full, progress):
                    result, state = outcome
                    if verify:
                        result.comparisons = [
                            compare(reader, database, relation, state.tables[relation.name].columns)
                            for relation in relations(reader.registry)
                        ]
                database.execute("commit")
                if outcome:
                    return result, reader.manifest


def _lock(database: Database, *, wait: bool) -> None:
    """Begin a transaction that no other run's overlaps. The lock ends with it, also if the connection is lost."""
    key = xxh3_64_intdigest(f"nodeledger {database.schema}".encode()) >> 1
    database.begin()
    while not database.records(f"select pg_try_advisory_xact_lock({key}) as is_ours")[0]["is_ours"]:
        if not wait:
            raise Busy("another sync is at work on this copy.")
        time.sleep(_POLL_SECONDS)


def _apply(reader: Reader, database: Database, full: bool, progress: Progress) -> tuple[SyncResult, State] | None:
    """None if it has only added columns, which must be committed before the rest is done."""
    manifest, objects = reader.manifest, objects_in(database)
    stored = read_state(database, objects)
    state = stored or State()
    state.warehouse = owner(database, state, reader.warehouse, manifest)
    layout = Layout(database, state, objects)
    # It holds a set, whose order differs from one process to the next.
    content = msgspec.json.encode(manifest, order="deterministic")
    digest = xxh3_64_hexdigest(content) + catalog.digest_with(reader.registry)
    is_current = digest == state.manifest and now() < state.holds_until and layout.is_whole() and not full
    _stop_clock(reader, state.as_of if is_current else (as_of := now()))
    if is_current:
        return SyncResult(manifest.generation), state

    wanted = {relation: _columns(reader, relation, state) for relation in relations(reader.registry)}
    if not stored:
        create_state(database)
    if layout.add_columns(wanted):
        state.manifest = ""
        write_state(database, state)
        return None
    total = sum(file.rows for relation in wanted for file in manifest.files.get(relation.stored_as, ()))
    rows = Rows(reader, database, lambda done: progress(done, max(done, total)))
    for relation, columns in wanted.items():
        is_created = layout.prepare(relation, columns)
        rows.update(relation, state.tables[relation.name], afresh=is_created or full)
        if is_created:
            layout.index(relation, columns)
        # The planner's statistics hold samples of the values, a scrubbed one too.
        if is_created or relation.name in rows.refilled or state.last_scrub != manifest.last_scrub:
            database.execute(f"analyze {database.name(relation.name)}")
    state.manifest, state.last_scrub, state.as_of = digest, manifest.last_scrub, as_of
    state.holds_until = scalar(reader.prepared(query := statement("postgres/holds_until")), query)
    layout.finish(wanted)
    write_state(database, state, manifest)
    return SyncResult(manifest.generation, rows.added, rows.removed, rows.refilled), state


def _stop_clock(reader: Reader, moment: datetime) -> None:
    """So that the facts agree with each other, and with themselves when they are verified."""
    reader.connection.execute(f"create macro now() as {timestamp(moment)}")


def _columns(reader: Reader, relation: Relation, state: State) -> Columns:
    """Binding a fact takes time, and gives the same columns until the release changes."""
    copied = state.tables.get(relation.name)
    is_known = copied and not relation.table and catalog.digest() in state.manifest
    return dict(copied.columns) if copied and is_known else relation.columns(reader)
