"""Passing stored rows through a Python function."""

import glob
from collections import defaultdict
from collections.abc import Callable

from nodeledger.flatten.content import Json
from nodeledger.flatten.derive import INPUTS, Deriver
from nodeledger.flatten.policy import KeyFilter
from nodeledger.flatten.rules import Rule
from nodeledger.tables import Table
from nodeledger.warehouse.engine import literal, scan
from nodeledger.warehouse.transaction import Transaction

STORED_INPUTS = [*INPUTS, "cluster", "node_uid", "valid_from"]


def stored_deriver(
    tx: Transaction, rules_before: list[Rule], scrub: KeyFilter | None = None
) -> Callable[[Json, Json], Json]:
    """Derives a stored node after some changes to it, with the taints that it had when that version began.

    The row has STORED_INPUTS and the columns that `rules_before` derived. Taints are the only input from another table.
    Where they were pruned, a value that those rules no longer arrive at came from one of them, and is kept. Any other
    is derived again, since it may repeat a key that `scrub` is about to take out of the taints too.
    """
    manifest, taints = tx.manifest, defaultdict(list)
    derive, derive_before = Deriver(manifest.rules), Deriver(rules_before)
    horizon = (manifest.prunes[0].horizons if manifest.prunes else manifest.horizons).get("taints")
    from_taints: set[str] = {rule.column for rule in manifest.rules if rule.taint}
    if "accelerator_type" in from_taints:
        from_taints.add("accelerator_count")  # Its default follows the type.
    globs = {rule.taint for rule in (*manifest.rules, *rules_before) if rule.taint}
    is_read = " or ".join(f"key glob {literal(key)}" for key in globs) or "false"
    stored = tx.rows_including_pruned("taints")
    for taint in tx.connection.sql(f"from ({stored}) where {is_read}").to_arrow_table().to_pylist():
        taints[taint["cluster"], taint["node_uid"]].append(taint)

    def derived(row: Json, changes: Json) -> Json:
        began = row["valid_from"]
        held = {
            taint["key"]: taint["value"] or ""
            for taint in taints.get((row["cluster"], row["node_uid"]), ())
            if taint["valid_from"] <= began and (taint["valid_to"] is None or began < taint["valid_to"])
        }
        row, left = row | {"taints": held}, dict(held)
        if scrub:
            scrub.apply("taints", left)
        found = derive(row | changes | {"taints": left})
        if horizon and began < horizon and (differing := [name for name in from_taints if found[name] != row[name]]):
            explained = derive_before(row)
            found |= {name: row[name] for name in differing if explained[name] != row[name]}
        return found

    return derived


def rewrite_rows(tx: Transaction, table: Table, columns: list[str], changes_for: Callable[[Json], Json]) -> int:
    """Rewrite the files in which some row's `columns` change, and count those rows."""
    import pyarrow as pa  # It is slow to import, and most loads need none.
    import pyarrow.parquet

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
