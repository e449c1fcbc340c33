"""Bringing the facts' files up to a commit. They are then added to its manifest, which keeps its number."""

from collections.abc import Callable, Mapping
from contextlib import closing
from datetime import datetime
from threading import Lock

import duckdb
from msgspec.structs import replace

from nodeledger.errors import NodeledgerError
from nodeledger.publish.fact_rows import is_within, parts
from nodeledger.publish.fact_windows import Record, Window, Windows
from nodeledger.times import now
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import Connection, identifier, scalar, timestamp
from nodeledger.warehouse.facts import BEGINNING, Fact, facts, is_among
from nodeledger.warehouse.manifest import Behind, Facts, Manifest
from nodeledger.warehouse.transaction import Transaction, damage, side_by_side
from nodeledger.warehouse.views import Views, stored_facts_macro

FAILURES = (duckdb.Error, NodeledgerError, OSError)
OUT_OF_MEMORY = "it needs more memory than the memory_limit allows"
_no_rows: dict[tuple[str, str], str] = {}
"""For each digest of the catalog and each fact, a query with its columns. Binding one takes time."""


def drop_all(manifest: Manifest) -> None:
    """Have the next catch-up start from nothing."""
    manifest.files = {name: files if name in manifest.registry.tables else [] for name, files in manifest.files.items()}
    manifest.catalog, manifest.facts = catalog.digest(), Facts()


def catch_up(tx: Transaction) -> None:
    """A fact that fails keeps its files, and is marked as behind from the times that it should have made again."""
    try:
        _catch_up(tx)
        failure = None
    except FAILURES as error:
        failure = error
    stored = (file for name in facts() for file in tx.base.files.get(name, []))
    if (failure or tx.manifest.facts.behind) and any(damage(tx.warehouse, file) for file in stored):
        drop_all(tx.manifest)  # They hold nothing of their own.
        _catch_up(tx)
    elif failure:
        raise failure


def _catch_up(tx: Transaction) -> None:
    manifest, started_at, installing = tx.manifest, now(), Lock()
    with closing(tx.connection.cursor()) as cursor:
        cursor.execute("detach database if exists facts; attach ':memory:' as facts; use facts")
        views = Views(tx.warehouse, manifest, cursor, lazily=True)
        windows = Windows(tx, views, started_at.date() != (manifest.summarised_at or BEGINNING).date())
        work = {fact.name: windows.of(fact) for fact in facts().values() if fact.time}
        behind = {name: Behind(_starts(own)) for name, own in work.items() if own or not manifest.files.get(name)}
        manifest.facts, manifest.summarised_at = replace(windows.state(), behind=behind), started_at
        # A fact that another reads gives its stored rows before its windows, whatever is being written meanwhile.
        views.manifest = replace(manifest, files=dict(manifest.files), facts=replace(manifest.facts, behind={**behind}))

        def prepare(sql: str) -> None:
            with installing:
                views.prepared(sql)

        def make(own: Connection, name: str) -> None:
            had = manifest.files.get(name, [])
            try:
                _make(tx, own.execute("use facts"), prepare, facts()[name], work.get(name, {}), windows.records)
                behind.pop(name, None)
            except FAILURES as error:
                manifest.files[name] = had
                behind[name] = Behind(_starts(work.get(name, {})), cause_of(error))

        side_by_side(tx, make, list(behind))
        # Those with no time come last, since they say how far the others have come.
        views.prepared("stored_facts").execute(stored_facts_macro(manifest))
        side_by_side(tx, make, facts().keys() - work.keys())


def cause_of(error: Exception) -> str:
    """DuckDB's message may quote a row, and the manifest would keep it through a scrub."""
    if isinstance(error, duckdb.OutOfMemoryException):
        return OUT_OF_MEMORY
    return f"its query gave a {type(error).__name__}" if isinstance(error, duckdb.Error) else str(error).rstrip(".")


def _starts(windows: Mapping[str, Window]) -> dict[str, datetime]:
    return {name: window.since for name, window in windows.items()}


def _make(
    tx: Transaction,
    cursor: Connection,
    prepare: Callable[[str], None],
    fact: Fact,
    windows: Mapping[str, Window],
    records: Mapping[str, Record],
) -> None:
    name, queries = fact.name, [part.query for part in parts(tx.manifest, fact, windows, records)]
    if queries or (catalog.digest(), name) not in _no_rows:
        prepare(f"computed_{name}" if fact.time else name)
    if not fact.time:
        return tx.set_current(cursor, name, queries[0])
    _take_out(tx, cursor, fact, windows)
    for number, query in enumerate(queries):
        if fact.begins:
            cursor.execute(f"{'insert into fresh' if number else 'create temp table fresh as'} {query}")
        else:
            tx.append(cursor, name, query)
    others = f"from file where not ({is_among(windows)})"
    if fact.begins and queries:
        tx.append(cursor, name, f"from fresh where {fact.time} is not null")
        tx.update_current(cursor, name, windows.keys(), others, f"from fresh where {fact.time} is null")
    elif not tx.manifest.current(name):
        tx.set_current(cursor, name, no_rows(cursor, fact))
    elif fact.begins:
        tx.update_current(cursor, name, windows.keys(), others, no_rows(cursor, fact))
    return None


def _take_out(tx: Transaction, cursor: Connection, fact: Fact, windows: Mapping[str, Window]) -> None:
    """A file that has no row of the windows stays as it is."""
    if not windows:
        return
    since, condition = min(window.since for window in windows.values()), is_within(fact, windows)
    for file in tx.manifest.select(fact.name, current=False, since=since):
        count = scalar(cursor, f"select count(*) from ({tx.scan([file])}) where {condition}")
        if count == file.rows:
            tx.replace(fact.name, [file], [])
        elif count:
            tx.check(file)
            tx.rewrite(cursor, fact.name, [file], f"from file where not {condition}")


def no_rows(connection: Connection, fact: Fact) -> str:
    """A query with the columns of a fact's files, and no rows."""
    if (key := (catalog.digest(), fact.name)) not in _no_rows:
        source = f"computed_{fact.name}({timestamp(BEGINNING)}, now())" if fact.time else fact.name
        relation = connection.sql(f"select {fact.stored} from {source}")
        columns = (
            f"null::{kind} as {identifier(name)}" for name, kind in zip(relation.columns, relation.types, strict=True)
        )
        _no_rows[key] = f"select {', '.join(columns)} where false"
    return _no_rows[key]
