"""Comparing each version that any node has run with the advisories, once. Answers join nodes to the result."""

from collections.abc import Iterator

import duckdb
from xxhash import xxh3_64_hexdigest

from nodeledger.advisories.match import VERSION, Candidate, matches
from nodeledger.advisories.orders import Range
from nodeledger.advisories.products import Software, read
from nodeledger.errors import NodeledgerError
from nodeledger.load.rows import table_values
from nodeledger.package_data import statement
from nodeledger.warehouse.transaction import Transaction

_READ, WRITTEN = ("advisory_records", "advisory_ranges"), ("software_coverage", "software_matches")
_VERDICT = dict.fromkeys([*Software._fields, "reason"], "varchar") | {"candidate": "bigint", "place": "bigint"}


def match_software(tx: Transaction) -> list[str]:
    """Call before compaction. Returns a warning if it failed, since no snapshot may wait on the advisories."""
    manifest = tx.manifest
    if not any(map(manifest.has_rows, (*_READ, *WRITTEN))):
        return []
    sums = (file.checksum for name in _READ for file in manifest.files[name])
    digest = xxh3_64_hexdigest(f"{VERSION} {' '.join(sums)}".encode())
    try:
        _match(tx, is_anew=manifest.matched != digest)
        manifest.matched = digest
    except (NodeledgerError, ValueError, duckdb.Error) as error:
        if isinstance(error, duckdb.OutOfMemoryException):
            raise
        manifest.matched = ""
        return [f"The nodes were not compared with the advisories, so they may count as not covered. {error}"]
    return []


def _match(tx: Transaction, *, is_anew: bool) -> None:
    files = set(tx.manifest.files["nodes"]) - set(() if is_anew else tx.base.files["nodes"])
    if is_anew:
        for table in WRITTEN:
            tx.empty(table)
    if not files:
        return
    for name in ("software_run", "severity_rank"):
        tx.connection.execute(f"drop macro if exists {name}; {statement(f'scalars/{name}')}")
    given = f"with arrived as ({tx.scan(files)}), known as ({tx.rows('software_coverage')})"
    found = tx.connection.execute(f"{given} {statement('load/advisories/new_software')}").fetchall()
    if not (products := {each: read(each).products for each in map(Software._make, found)}):
        return
    wanted = tx.values({"product": "varchar"}, ((name,) for names in products.values() for name in names))
    given = (
        f"records as ({tx.rows('advisory_records')}), ranges as ({tx.rows('advisory_ranges')}), wanted as ({wanted})"
    )
    query = f"create or replace temp table candidates as with {given} from ({statement('load/advisories/candidates')})"
    rows = tx.connection.execute(f"{query}; select * exclude (advisories) from candidates").fetchall()
    numbers: dict[str, dict[Candidate, int]] = {}
    for number, product, package, *bounds, system in rows:
        numbers.setdefault(product, {})[Candidate(product, package, Range(*bounds), system)] = number

    def verdicts() -> Iterator[tuple[object, ...]]:
        for software, names in products.items():
            candidates = [each for name in names for each in numbers.get(name, ())]
            for place, (candidate, reason) in enumerate(matches(software, candidates)):
                yield *software, reason, numbers[candidate.product][candidate], place

    matched = f"with verdicts as ({tx.values(_VERDICT, verdicts())}) {statement('load/advisories/matches')}"
    covered = [(*software, [name for name in names if name in numbers]) for software, names in products.items()]
    for table, query in zip(WRITTEN[::-1], (matched, table_values(tx, "software_coverage", covered)), strict=True):
        tx.set_current(tx.connection, table, f"{tx.rows(table)} union all from ({query}) order by all")
