"""Correcting stored values in place: `rederive` and `scrub`. Neither looks like a change in the fleet."""

import glob
from collections.abc import Callable
from datetime import timedelta
from fnmatch import fnmatchcase

import msgspec
import pyarrow as pa
import pyarrow.parquet

from nodeledger.config import NO_CONFIG, Config
from nodeledger.errors import UsageError
from nodeledger.flatten.content import Json
from nodeledger.flatten.derive import Deriver
from nodeledger.flatten.fields import dig, leftover
from nodeledger.flatten.policy import REDACTED, KeyFilter, rules_for
from nodeledger.load.commit import Change
from nodeledger.load.maintain import Outcome, maintain
from nodeledger.load.merge import rejoin
from nodeledger.tables import HISTORY, TABLES, Table
from nodeledger.warehouse.engine import literal, scalar, scan
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.manifest import KeyLists
from nodeledger.warehouse.transaction import Transaction

_RULE_INPUTS = ["labels", "annotations", "capacity", "provider_id", "kubelet_version"]
_DERIVED = [column.name for column in TABLES["nodes"].columns if column.derived]


def rederive(warehouse: Warehouse, config: Config = NO_CONFIG, *, dry_run: bool = False) -> Outcome:
    """Adopt the config's rules and this release's, and correct the derived columns of every version."""

    def work(tx: Transaction, change: Change) -> dict[str, int]:
        tx.manifest.rules = rules_for(config)
        return {"nodes": _correct(tx, TABLES["nodes"], [*_RULE_INPUTS, *_DERIVED], Deriver(tx.manifest.rules))}

    return maintain(warehouse, config, work, dry_run=dry_run)


def scrub(
    warehouse: Warehouse, key: str, config: Config = NO_CONFIG, *, redact: bool = False, dry_run: bool = False
) -> Outcome:
    """Take the labels and annotations that match a glob out of the past and the future, or only their values."""
    if not key.strip():
        raise UsageError("The key is empty.")
    lists = [f"{'redact' if redact else 'ignore'}_{which}" for which in ("labels", "annotations")]
    keys = KeyFilter(KeyLists(**dict.fromkeys(lists, (key,))))

    def work(tx: Transaction, change: Change) -> dict[str, int]:
        change.grace = timedelta()  # The point may be a secret, so the old files go at once.
        scrubbed = tx.manifest.scrubbed
        tx.manifest.scrubbed = msgspec.structs.replace(
            scrubbed, **{name: tuple(sorted({*getattr(scrubbed, name), key})) for name in lists}
        )
        if any(fnmatchcase(key, kept) for kept in tx.manifest.settings.keys.keep):
            change.warnings.append(f"The config's keep matches {key}, so later loads will store it again.")
        counts = {}
        for table in HISTORY.values():
            if table.name in ("labels", "annotations"):
                counts[table.name] = _scrub_rows(tx, table, keys, redact)
            elif any(column.keys for column in table.columns):
                counts[table.name] = _scrub_maps(tx, table, keys)
            if counts.get(table.name):
                rejoin(tx, table)
        if any(counts.values()):
            tx.rewrite(tx.connection, "fingerprints", tx.manifest.current("fingerprints"), "select * from file limit 0")
        return counts

    return maintain(warehouse, config, work, dry_run=dry_run)


def _scrub_rows(tx: Transaction, table: Table, keys: KeyFilter, redact: bool) -> int:
    found = tx.connection.execute(f"select distinct key from ({tx.rows(table.name)})").fetchall()
    left = dict.fromkeys(key for (key,) in found)
    keys.apply(table.name, left)
    hit = [key for (key,) in found if left.get(key, REDACTED) == REDACTED]
    if not hit:
        return 0
    is_hit = f"key in ({', '.join(map(literal, hit))})"
    count: int = scalar(tx.connection, f"select count(*) from ({tx.rows(table.name)}) where {is_hit}")
    redacted = f"select * replace (if({is_hit}, {literal(REDACTED)}, value) as value) from file"
    query = redacted if redact else f"select * from file where not {is_hit}"
    tx.rewrite(tx.connection, table.name, tx.manifest.files[table.name], query)
    return count


def _scrub_maps(tx: Transaction, table: Table, keys: KeyFilter) -> int:
    maps = {column.name: column.keys for column in table.columns if column.keys}
    derive = Deriver(tx.manifest.rules) if table.name == "nodes" else None

    def scrubbed(row: Json) -> Json:
        extra = msgspec.json.decode(row["extra"] or "{}")
        changes: Json = {}
        for column, which in maps.items():
            entries = dict(row[column] or {})
            keys.apply(which, entries)
            changes[column] = entries or None
            # A map with a value that is not text is kept in extra as well.
            original = dig(extra, "metadata", which)
            if isinstance(original, dict):
                keys.apply(which, original)
                if all(isinstance(value, str) for value in original.values()):
                    del extra["metadata"][which]
                changes["extra"] = leftover(extra)
        if table.name == "node_pools":
            keys.apply_within(extra)
            changes["extra"] = leftover(extra)
        return changes | derive(row | changes) if derive else changes

    return _correct(tx, table, sorted({*maps, "extra", *([*_RULE_INPUTS, *_DERIVED] if derive else [])}), scrubbed)


def _correct(tx: Transaction, table: Table, columns: list[str], changes_for: Callable[[Json], Json]) -> int:
    """Rewrite the files in which some row's `columns` change, and count those rows."""
    schema, total = table.arrow_schema(), 0
    for file in list(tx.manifest.files[table.name]):
        path, count = tx.temporary("parquet"), 0
        with path.open("wb") as sink, pyarrow.parquet.ParquetWriter(sink, schema) as writer:
            for stored in tx.connection.sql(tx.scan([file])).to_arrow_reader(10_000):
                batch = pa.Table.from_batches([stored]).cast(schema)
                before = batch.select(columns).to_pylist(maps_as_pydicts="strict")
                after = [row | changes_for(row) for row in before]
                count += sum(old != new for old, new in zip(before, after, strict=True))
                for name in columns:
                    field = schema.field(name)
                    values = pa.array([row[name] for row in after], field.type)
                    batch = batch.set_column(schema.get_field_index(name), field, values)
                writer.write_table(batch)
        if count:
            tx.rewrite(tx.connection, table.name, [file], scan([glob.escape(str(path))]))
        path.unlink()
        total += count
    return total
