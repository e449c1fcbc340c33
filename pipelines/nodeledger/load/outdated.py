"""Noting in a commit what it changed, so that the facts can follow it afterwards. This runs none of their SQL."""

from collections.abc import Iterator
from datetime import datetime, timedelta

import duckdb
from msgspec.structs import replace

from nodeledger.kinds import KINDS
from nodeledger.load.merge import of_kind
from nodeledger.package_data import statement
from nodeledger.publish.fact_files import drop_all
from nodeledger.tables import TABLES, Table
from nodeledger.warehouse import catalog, landmarks
from nodeledger.warehouse.engine import identifier, literal, timestamp
from nodeledger.warehouse.facts import BEGINNING, END, facts
from nodeledger.warehouse.manifest import Manifest, Outdated
from nodeledger.warehouse.transaction import Transaction

_EVIDENCE_TRAILS = timedelta(minutes=65)
"""How long after a node went an Event or a Machine may still be taken to be about it."""


def note_outdated(tx: Transaction) -> None:
    """Call before compaction, which moves rows between files and changes none."""
    base, manifest = tx.base, tx.manifest
    is_sound = manifest.catalog == catalog.digest() and manifest.last_scrub != tx.generation
    if not (is_sound and manifest.facts.until and _read_by_all(base) == _read_by_all(manifest)):
        return drop_all(manifest)
    try:
        found = [*base.facts.outdated, *_of_kinds(tx), *_of_costs(tx)]
    except duckdb.Error:  # No commit waits on the facts. They are all made again.
        return drop_all(manifest)
    had, has = ([file.checksum for file in each.current("software_matches")] for each in (base, manifest))
    is_only_added_to = manifest.matched == base.matched != ""  # Then the new matches came with their nodes.
    if had != has and not is_only_added_to:
        found.append(Outdated("software_matches", None, BEGINNING))
    marks: dict[object, Outdated] = {}
    for mark in found:
        key = mark.source, mark.cluster, mark.through, mark.is_correction
        marks[key] = min(mark, marks.get(key, mark), key=lambda each: each.since)
    manifest.facts = replace(manifest.facts, outdated=list(marks.values()))
    return None


def _read_by_all(manifest: Manifest) -> object:
    settings, columns = manifest.settings, [manifest.columns.get(name) for name in TABLES]
    return settings.stale_after_seconds, settings.bad_conditions, settings.cost_weights, len(manifest.losses), columns


def _of_kinds(tx: Transaction) -> Iterator[Outdated]:
    base, manifest = tx.base, tx.manifest
    is_correction = manifest.last_correction == tx.generation
    moved = {table for table, _ in base.horizons.items() ^ manifest.horizons.items()}
    pruned = max(
        (each.horizons.get(table, BEGINNING) for each in (base, manifest) for table in moved), default=BEGINNING
    )
    read = {name for fact in facts().values() for name in catalog.tables_of(fact)}
    edges = list(_edges(tx, TABLES["snapshots"], "kind"))
    for kind in tx.registry.kinds.values():
        for table in (table for table in kind.tables if table.name in read):
            if table.name in moved:
                yield Outdated(kind.name, None, BEGINNING, pruned, is_correction=True)
            if is_correction or kind.is_append_only:  # Otherwise rows begin and end only at the ledger's new times.
                edges += _edges(tx, table, literal(kind.name))
    if not edges:
        return
    cache = [] if is_correction else landmarks.cached(tx.warehouse, base)
    changes = statement("load/facts/changed_times").format(pruned=timestamp(pruned))
    found = tx.connection.execute(f"""
        with edges as ({" union all ".join(edges)}), changes as ({changes}),
            ledger as ({tx.scan(cache) if cache else tx.rows("snapshots")})
        {statement("load/facts/previous_lists")}
    """).fetchall()
    elsewhere = _management_clusters(tx, min((row[2] for row in found), default=END))
    for cluster, kind, since, is_pruned, is_in_ledger in found:
        if kind in tx.registry.kinds and tx.registry.kinds[kind].is_append_only:
            since = max(since, BEGINNING + _EVIDENCE_TRAILS) - _EVIDENCE_TRAILS
        for source in (kind, "snapshots") if is_in_ledger else (kind,):
            yield Outdated(source, cluster, since, pruned if is_pruned else None, is_correction)
        if kind in elsewhere and (is_correction or cluster in elsewhere[kind]):
            yield Outdated(kind, None, max(since, BEGINNING + _EVIDENCE_TRAILS) - _EVIDENCE_TRAILS, None, is_correction)


def _management_clusters(tx: Transaction, since: datetime) -> dict[str, set[str]]:
    """For each kind that explains other clusters' nodes and has rows, the clusters that had some since a time."""
    found = {}
    for kind in (kind for kind in KINDS.values() if kind.explains_other_clusters):
        if tx.base.has_rows(kind.table) or tx.manifest.has_rows(kind.table):
            query = f"select distinct cluster from ({tx.rows(kind.table, since)}) where {of_kind(kind.root, kind.name)}"
            found[kind.name] = {name for (name,) in tx.connection.execute(query).fetchall()}
    return found


def _edges(tx: Transaction, table: Table, kind: str) -> Iterator[str]:
    """Where the rows of the files that a table lost, and of those that it gained, begin and end."""
    had, has = set(tx.base.files.get(table.name, [])), set(tx.manifest.files[table.name])
    content = ", ".join(identifier(name) for name in table.names if not name.startswith("valid_"))
    for files, sign in ((had - has, -1), (has - had, 1)):
        if not (chosen := [file for file in files if file.rows]):
            continue
        moment, weight, is_listed = "unnest([valid_from, valid_to])", f"unnest([{sign}, {-sign}])", "true"
        if table.role == "ledger":
            moment, weight, is_listed = "taken_at", str(sign), "status <> 'failed'"
        elif table.role == "append_only":
            moment, weight = _first_told(tx, table, min(file.low or BEGINNING for file in chosen)), str(sign)
        yield f"""
            select cluster, {kind} as kind, {moment} as moment, {is_listed} as is_listed, hash({content}) as row_hash,
                {weight} as weight, {table.role == "ledger"} as is_in_ledger
            from ({tx.scan(chosen)})
        """


def _first_told(tx: Transaction, table: Table, since: datetime) -> str:
    """The earliest time that a sighting tells anything new of. A repeat tells only of its last occurrence."""
    if not {"first_at", "last_at"} <= {*table.names}:
        return "seen_at"
    earlier = tx.base.select(table.name, current=False, since=since - timedelta(days=1))
    if tx.manifest.last_correction == tx.generation or not earlier:
        return "least(first_at, last_at, seen_at)"
    is_repeat = (
        f"(cluster, uid) in (select (cluster, uid) from ({tx.scan(earlier)}) where seen_at < {timestamp(since)})"
    )
    return f"least(case when not {is_repeat} then first_at end, last_at, seen_at)"


def _of_costs(tx: Transaction) -> Iterator[Outdated]:
    for table, ends in (("bill_charges", "ends_at"), ("prices", "null::timestamptz")):
        had, has = set(tx.base.files.get(table, [])), set(tx.manifest.files[table])
        content = f"hash({', '.join(map(identifier, TABLES[table].names))})::hugeint"
        sides = [
            f"select starts_at, {ends} as ends_at, {sign} * {content} as weight from ({tx.scan(files)})"
            for files, sign in ((had - has, -1), (has - had, 1))
            if files
        ]
        if sides:
            [(since, until)] = tx.connection.execute(f"""
                select min(coalesce(starts_at, {timestamp(BEGINNING)})), max(ends_at)
                from (select starts_at, ends_at from ({" union all ".join(sides)}) group by all having sum(weight) <> 0)
            """).fetchall()
            if since:
                yield Outdated(table, None, since, until)
