"""Taking prepared results into one transaction. One that cannot be used is left out, so its entries still wait."""

import uuid
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import msgspec

from nodeledger.load.prepare import TOUCHED, Prepared
from nodeledger.warehouse import partitions, prepared
from nodeledger.warehouse.engine import Connection, literal
from nodeledger.warehouse.manifest import DataFile
from nodeledger.warehouse.partitions import Partition
from nodeledger.warehouse.transaction import Transaction, checksum, side_by_side


def combine(tx: Transaction, stems: list[str], waiting: Collection[str]) -> list[Prepared]:
    """Call before anything else is loaded. Returns those that were taken in."""
    with ThreadPoolExecutor(8) as pool:
        fetched = list(pool.map(partial(_fetch, tx), stems))
    results: list[Prepared] = []
    rewritten: set[DataFile] = set()
    for result in filter(None, fetched):
        ended = {file for files in result.dropped.values() for file in files if file.span != "current"}
        is_apart = rewritten.isdisjoint(ended) and not any(_overlap(result, other) for other in results)
        if is_apart and all(name in waiting for name in (*result.finished, *result.result.set_aside)):
            results.append(result)
            rewritten |= ended
    tables = prepared.tables(tx.manifest)
    changed = [table for table in tables if any(r.added[table] or r.dropped[table] for r in results)]
    side_by_side(tx, partial(_combine_table, tx, results), changed)
    if any(result.is_correction for result in results):
        tx.mark_correction()
    return results


def _fetch(tx: Transaction, stem: str) -> Prepared | None:
    """With its files as the transaction's own. None if one is missing or damaged."""
    storage = tx.warehouse.storage
    try:
        result = msgspec.json.decode(storage.read(f"{stem}.json"), type=Prepared)
        for table, files in result.added.items():
            for place, file in enumerate(files):
                storage.fetch(file.name, path := tx.temporary("parquet"))
                with path.open("rb") as content:
                    if checksum(content) != file.checksum:
                        return None
                files[place] = tx.take(table, file, path)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeError):
        return None
    return result


def _overlap(one: Prepared, other: Prepared) -> bool:
    return one.group.clusters.has(other.group.first) or other.group.clusters.has(one.group.first)


def _combine_table(tx: Transaction, results: list[Prepared], cursor: Connection, table: str) -> None:
    had = tx.manifest.current(table)
    added = [file for result in results for file in result.added[table]]
    dropped = [file for result in results for file in result.dropped[table]]
    for part in partitions.partitions(had):
        writers = [each.group.clusters for each in results if any(_is_in(file, part) for file in each.added[table])]
        if writers:
            dropped += [file for file in part.files if not file.rows]
            for rest in part.less(writers):
                rows = f"{tx.scan(part.files or had[:1])} where {rest.holds()}"
                added.append(tx.write_current(cursor, table, rows, rest.first))
    tx.replace(table, dropped, added)
    _join_small(tx, cursor, table, set(added))

    touched = [file for result in results for file in result.added.get(TOUCHED, [])]
    if touched and table in tx.registry.history:
        objects, has = f"touched_{uuid.uuid4().hex}", tx.manifest.current(table)
        cursor.execute(f"create table {objects} as from ({tx.scan(touched)}) where table_name = {literal(table)}")
        replaced = [file.name for file in had if file not in has]
        tx.lineage.update({file.name: (replaced, objects) for file in has if file not in had})


def _is_in(file: DataFile, part: Partition) -> bool:
    return file.span == "current" and part.has(file.first_cluster)


def _join_small(tx: Transaction, cursor: Connection, table: str, new: set[DataFile]) -> None:
    """Groups end at other clusters in each load, and would cut the open rows into ever more files."""
    runs: list[list[DataFile]] = [[]]
    for part in partitions.partitions(tx.manifest.current(table)):
        if len(part.files) != 1:
            runs.append([])
        elif sum(file.size for file in (*runs[-1], *part.files)) > partitions.MAX_BYTES / 2:
            runs.append(list(part.files))
        else:
            runs[-1] += part.files
    for files in runs:
        if files[1:] and not new.isdisjoint(files):
            tx.replace(table, files, [tx.write_current(cursor, table, tx.scan(files), files[0].first_cluster)])
