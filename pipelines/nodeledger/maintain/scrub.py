"""`scrub`: take a key out of the past, wherever a label, an annotation, a taint or a selector has it."""

import os
from datetime import timedelta
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import msgspec

from nodeledger.config import ConfigSource, read_config
from nodeledger.errors import UsageError
from nodeledger.extract.prometheus.names import is_spelling_of
from nodeledger.flatten.content import Json
from nodeledger.flatten.fields import as_json, dig, leftover
from nodeledger.flatten.policy import REDACTED, KeyFilter, KeyLists
from nodeledger.flatten.redaction import Redactor
from nodeledger.kind import steps
from nodeledger.kinds import KINDS, PRIMARY
from nodeledger.load import feed
from nodeledger.load.commit import Change
from nodeledger.load.merge import rejoin
from nodeledger.load.migrate import redact_inbox
from nodeledger.load.rewrite import STORED_INPUTS, rewrite_rows, stored_deriver
from nodeledger.maintain.run import Outcome, maintain
from nodeledger.maintain.scrub_custom import scrub_custom
from nodeledger.maintain.scrub_findings import scrub_findings
from nodeledger.tables import Table
from nodeledger.warehouse.attempt import BACKFILL
from nodeledger.warehouse.engine import literal, scalar
from nodeledger.warehouse.location import Location
from nodeledger.warehouse.transaction import Transaction


def scrub(
    warehouse: Location, key: str, config: ConfigSource = None, *, redact: bool = False, dry_run: bool = False
) -> Outcome:
    """Take the keys that match a glob out of the past and the future, or only their values."""
    if not key.strip():
        raise UsageError("The key is empty.")
    config = read_config(config)
    lists = [f"{'redact' if redact else 'ignore'}_{which}" for which in ("labels", "annotations")]
    keys = KeyFilter(KeyLists(**dict.fromkeys(lists, (key,))), scrubbed=() if redact else (key,))

    def work(tx: Transaction, change: Change, outcome: Outcome) -> None:
        change.grace = timedelta()  # The point may be a secret, so the old files go at once.
        tx.manifest.last_scrub = tx.generation
        tx.mark_correction()
        feed.restart(tx)
        scrubbed = tx.manifest.scrubbed
        tx.manifest.scrubbed = msgspec.structs.replace(
            scrubbed, **{name: tuple(sorted({*getattr(scrubbed, name), key})) for name in lists}
        )
        if any(fnmatchcase(key, kept) for kept in tx.manifest.settings.keys.keep):
            change.warnings.append(f"The config's keep matches {key}, so later loads will store it again.")
        custom = {declared.table: declared for declared in tx.registry.custom}
        for table in tx.registry.of_kinds.values():
            if table.name in custom:
                counts = tx.including_undoable(table.name, partial(scrub_custom, tx, custom[table.name], keys))
            elif table.entries:
                counts = tx.including_undoable(table.name, partial(_scrub_rows, tx, table, keys, redact))
            elif any(column.keys for column in table.columns) or _has_nested_keys(table) or _keeps_label(table, key):
                counts = tx.including_undoable(table.name, partial(_scrub_maps, tx, table, keys))
            else:
                continue
            outcome.affected[table.name] = sum(counts)
            if counts[0] and table.role == "history":
                rejoin(tx, table)
        if any(outcome.affected.values()):
            tx.empty("fingerprints")
        scrub_findings(tx)
        _name_other_spellings(tx, key, outcome)
        _name_other_copies(tx, config.duckdb_path, outcome)
        if config.sync and not dry_run:
            outcome.warnings.append('The PostgreSQL copy holds the key until the next "nodeledger sync".')
            outcome.is_behind = True
        change.afterwards.append(partial(_scrub_inbox, tx, keys, outcome))

    return maintain(warehouse, config, work, dry_run=dry_run)


def _name_other_spellings(tx: Transaction, key: str, outcome: Outcome) -> None:
    """A backfill may have stored the key with underscores. That can also be another key, so the user must choose."""
    backfilled = f"select cluster from ({tx.rows_including_pruned('snapshots')}) where starts_with(source, ?)"
    found: set[str] = set()
    for table in (table for table in PRIMARY.tables if table.entries in ("labels", "annotations")):
        left = f"""select distinct key from ({tx.rows_including_pruned(table.name)})
                   where cluster in ({backfilled}) and value is distinct from ?"""
        stored = tx.connection.execute(left, [BACKFILL, REDACTED]).fetchall()
        found.update(name for (name,) in stored if is_spelling_of(name, key))
    for name in sorted(found):
        outcome.warnings.append(f"A backfill stores {key} as {name}, which is still there. Scrub that too.")
        outcome.is_behind = True


def _name_other_copies(tx: Transaction, duckdb_path: str | None, outcome: Outcome) -> None:
    """Only the config's DuckDB file is updated. One that was deleted looks like one on another machine."""
    updated = duckdb_path and str(Path(duckdb_path).resolve())
    for path in [path for path in tx.manifest.duckdb_paths if path != updated]:
        outcome.is_behind = True
        if os.path.exists(path):
            outcome.warnings.append(
                f"{path} is not updated without the config whose duckdb_path names it, so it may still hold the key. "
                "Run this with that config, or delete the file."
            )
        else:
            tx.manifest.duckdb_paths = [other for other in tx.manifest.duckdb_paths if other != path]
            outcome.warnings.append(
                f"{path} cannot be found, though a load once wrote it. If it was moved or is on another machine, it "
                'may still hold the key: delete it, or run "nodeledger load" there. Only one scrub says this.'
            )


def _scrub_inbox(tx: Transaction, keys: KeyFilter, outcome: Outcome) -> None:
    """The other secrets go too: last-applied-configuration repeats every label and annotation."""
    for name in sorted({*tx.warehouse.inbox.redact_stored(Redactor(keys)), *redact_inbox(tx)}):
        outcome.warnings.append(f"inbox/{name} cannot be read, so it may still hold the key. Delete it.")
        outcome.is_behind = True


def _has_nested_keys(table: Table) -> bool:
    return "extra" in table.names and any(kind.has_nested_keys for kind in KINDS.values() if kind.table == table.root)


def _keeps_label(table: Table, glob: str) -> bool:
    """A kind that has no column for its labels may keep a few of them in `extra`."""
    paths = (steps(path) for kind in KINDS.values() if kind.table == table.name for path in kind.allow)
    return any(path[:2] == ["metadata", "labels"] and fnmatchcase(path[-1], glob) for path in paths)


def _scrub_rows(tx: Transaction, table: Table, keys: KeyFilter, redact: bool) -> int:
    found = tx.connection.execute(f"select distinct key from ({tx.rows(table.name)}) where key is not null").fetchall()
    left = dict.fromkeys((key for (key,) in found), "any value")
    keys.apply(table.entries or "", left)
    hit = [key for (key,) in found if left.get(key, REDACTED) == REDACTED]
    if not hit:
        return 0
    has_value = " and value <> ''" * (redact and table.entries == "taints")
    is_hit = f"coalesce(key in ({', '.join(map(literal, hit))}){has_value}, false)"
    count: int = scalar(tx.connection, f"select count(*) from ({tx.rows(table.name)}) where {is_hit}")
    redacted = f"select * replace (if({is_hit}, {literal(REDACTED)}, value) as value) from file"
    query = redacted if redact else f"select * from file where not {is_hit}"
    tx.rewrite(tx.connection, table.name, tx.manifest.files[table.name], query)
    return count


def _scrub_maps(tx: Transaction, table: Table, keys: KeyFilter) -> int:
    maps = {column.name: column.keys for column in table.columns if column.keys}
    derive = stored_deriver(tx, tx.manifest.rules, keys) if table.derived else None
    nested = [c.name for c in table.columns if _has_nested_keys(table) and c.type == "json" and c.name != "extra"]
    copies = dict(pair for kind in KINDS.values() if kind.table == table.name for pair in kind.label_columns)

    def scrubbed(row: Json) -> Json:
        extra = msgspec.json.decode(row["extra"] or "{}")
        changes: Json = {}
        for column, which in maps.items():
            entries = dict(row[column] or {})
            keys.apply(which, entries)
            changes[column] = entries or None
            if which == "labels":
                changes |= {name: entries.get(key) or None for name, key in copies.items() if row[name]}
            # A map with a value that is not text is kept in extra as well.
            original = dig(extra, "metadata", which)
            if isinstance(original, dict):
                keys.apply(which, original)
                if all(isinstance(value, str) for value in original.values()):
                    del extra["metadata"][which]
                changes["extra"] = leftover(extra)
        before = as_json(extra)
        keys.apply_within(extra)
        if as_json(extra) != before:
            changes["extra"] = leftover(extra)
        for column in filter(row.get, nested):
            holder = {column: msgspec.json.decode(row[column])}
            keys.apply_within(holder)
            if holder[column] != msgspec.json.decode(row[column]):
                changes[column] = as_json(holder[column]) if holder[column] else None
        return changes | derive(row, changes) if derive else changes

    read = {*maps, *nested, *copies, "extra", *([*STORED_INPUTS, *table.derived] if derive else [])}
    return rewrite_rows(tx, table, sorted(read), scrubbed)
