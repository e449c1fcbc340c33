"""Comparing the facts' files with what the history gives now."""

from collections.abc import Iterator
from contextlib import closing
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from nodeledger.publish.fact_rows import Part, parts
from nodeledger.publish.fact_windows import Window, read_records
from nodeledger.times import CLOCK_SLACK
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import identifier, open_engine, scalar, timestamp
from nodeledger.warehouse.facts import BEGINNING, END, Fact, facts
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.manifest import Manifest
from nodeledger.warehouse.views import Views


def differing_facts(warehouse: Warehouse, manifest: Manifest) -> Iterator[tuple[str, int]]:
    """Each fact that claims to be current and is not, with the number of rows that differ."""
    made_at = manifest.summarised_at
    if not made_at or manifest.catalog != catalog.digest() or manifest.facts.generation != manifest.generation:
        return
    if manifest.select("snapshots", current=False, since=made_at + CLOCK_SLACK):
        return  # A snapshot of the future enters the history when its time comes, with no commit.
    history = replace(manifest, files={name: files for name, files in manifest.files.items() if name not in facts()})
    with TemporaryDirectory() as spill, closing(open_engine(temp_directory=spill, memory_limit="2GB")) as connection:
        warehouse.storage.attach(connection)
        fresh, stored = Views(warehouse, history, connection, lazily=True), Views(warehouse, manifest, connection)
        records = read_records(fresh)
        for fact in (fact for fact in facts().values() if fact.name not in manifest.facts.behind):
            windows = {
                name: Window(BEGINNING, END, END if fact.is_summary else each.until) for name, each in records.items()
            }
            rows, compared = stored.fact_rows(fact.name), list(parts(manifest, fact, windows, records))
            # A summary may have a row for a midnight that no load has followed.
            is_due = f"coalesce({fact.time} <= {timestamp(made_at)}, true)" if fact.is_summary and fact.time else "true"
            count = sum(_differences(fresh, fact, rows, part, is_due) for part in compared)
            is_stray = " and ".join(f"not ({part.condition})" for part in compared) or "true"
            if count := count + scalar(connection, f"select count(*) from ({rows}) where {is_stray}"):
                yield fact.name, count


def _differences(views: Views, fact: Fact, rows: str, part: Part, is_due: str) -> int:
    """Sums of fractions differ in their last digits with the order of adding."""
    relation = views.connection.sql(rows)
    types = {identifier(name): str(kind) for name, kind in zip(relation.columns, relation.types, strict=True)}
    amounts = [name for name, kind in types.items() if kind == "DOUBLE"]
    is_settled = f"{fact.time} is not null" if fact.time else "false"
    exact = (
        f"{name} is null"
        if name in amounts
        else f"case when {is_settled} then {name} end"
        if name[1:-1] in fact.changing.split()
        else name
        for name in types
    )
    differs = (f" or abs(sum(side * {name})) > 1e-6 + 1e-9 * max(abs({name}))" for name in amounts)
    count: int = scalar(
        views.prepared(part.query),
        f"""
        select count(*) from (
            select 1
            from (select *, 1 as side from ({rows}) where {part.condition} union all select *, -1 from ({part.query}))
            where {is_due}
            group by hash({", ".join(exact)})
            having sum(side) <> 0{"".join(differs)}
        )
        """,
    )
    return count
