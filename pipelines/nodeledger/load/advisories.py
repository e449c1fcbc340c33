"""Storing imported advisories and dates of support, and where they came from."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec
from xxhash import xxh3_64_hexdigest

from nodeledger.advisories.aliases import advisory_names
from nodeledger.advisories.osv import Affected, Record, if_known
from nodeledger.extract.advisories.support_dates import SupportDate
from nodeledger.load.rows import table_values, upsert
from nodeledger.tables import TABLES
from nodeledger.warehouse.transaction import Transaction


class Imported(NamedTuple):
    """A row of imported_sources."""

    content: str
    source: str
    sha256: str
    records: int
    modified_at: datetime | None
    imported_at: datetime
    products: list[str]


class _Staged(NamedTuple):
    record: Record
    digest: str
    number: int | None
    """What its ranges are marked with in the file. None if it has none."""


class Staging:
    """The newest copy of each record that was read. Their ranges, which can be millions, wait in a file."""

    def __init__(self, path: Path) -> None:
        self.path, self.sources = path, list[Imported]()
        self.records: dict[str, _Staged] = {}
        self._count, self._encoder = 0, msgspec.json.Encoder()

    def add(self, records: Iterable[tuple[Record, list[Affected]]]) -> tuple[int, datetime | None, list[str]]:
        """Returns their number, their latest change and their products. If reading fails, none of them is added."""
        found, first, products = dict(self.records), self._count, set[str]()
        latest = None
        with self.path.open("ab") as file:
            for record, ranges in records:
                self._count += 1
                products.update(each.product for each in ranges)
                latest = max(record.modified_at, latest or record.modified_at)
                if (had := found.get(record.record_id)) and had.record.modified_at > record.modified_at:
                    continue
                file.write(self._encoder.encode_lines({"number": self._count, **each._asdict()} for each in ranges))
                digest = xxh3_64_hexdigest(self._encoder.encode([record, ranges]))
                found[record.record_id] = _Staged(record, digest, self._count if ranges else None)
        self.records = found
        return self._count - first, if_known(latest), sorted(products)


def store_advisories(tx: Transaction, staging: Staging) -> Counter[str]:
    """Counts the records that are new, updated, withdrawn, unchanged, older than the stored ones, and others."""
    rows = tx.connection.execute(tx.rows("advisory_records")).fetchall()
    stored = {row[0]: (Record(*row[:-2]), row[-1]) for row in rows}
    counts, changed = Counter[str](), []
    for name, (record, digest, number) in staging.records.items():
        had, had_digest = stored.get(name, (None, None))
        if not (had or number):
            outcome = "other"
        elif had and had.modified_at > record.modified_at:
            outcome = "older"
        elif digest == had_digest:
            outcome = "unchanged"
        else:
            outcome = "withdrawn" if record.withdrawn_at else "updated" if had else "new"
        counts[outcome] += 1
        # A withdrawn record may name no package any more, and an older copy of it may still come.
        if outcome in ("new", "updated", "withdrawn") or (outcome == "other" and record.withdrawn_at):
            stored[name] = record, digest
            changed.append((name, number))
    if changed:
        names = advisory_names({name: each.aliases for name, (each, _) in stored.items() if not each.withdrawn_at})
        rows = [(*record, names.get(name), digest) for name, (record, digest) in stored.items()]
        tx.set_current(tx.connection, "advisory_records", table_values(tx, "advisory_records", rows))
        _replace_ranges(tx, staging.path, tx.values({"record_id": "varchar", "number": "bigint"}, changed))
    _note(tx, staging.sources)
    return counts


def _replace_ranges(tx: Transaction, staged: Path, changed: str) -> None:
    columns = {"number": "bigint"} | {column.name: column.sql_type for column in TABLES["advisory_ranges"].columns}
    query = f"""
        from ({tx.rows("advisory_ranges")}) anti join ({changed}) using (record_id)
        union all
        select * exclude (number) from ({tx.json_lines(columns, staged)}) semi join ({changed}) using (number)
    """
    tx.set_current(tx.connection, "advisory_ranges", query)


def store_support_dates(tx: Transaction, dates: Sequence[SupportDate], sources: Sequence[Imported]) -> None:
    upsert(tx, "imported_support_dates", "service, minor", dates)
    _note(tx, sources)


def _note(tx: Transaction, sources: Sequence[Imported]) -> None:
    upsert(tx, "imported_sources", "content, source", list({each[:2]: each for each in sources}.values()))
