"""Comparing the copy with the warehouse. Its rows are read back, so that one definition gives both checksums."""

from typing import NamedTuple

from nodeledger.analytics.connection import Reader
from nodeledger.postgres.contents import Relation
from nodeledger.postgres.database import Database
from nodeledger.postgres.values import Columns, checksum, sent
from nodeledger.warehouse.engine import identifier


class Comparison(NamedTuple):
    table: str
    rows: int
    rows_in_copy: int
    checksum: str
    checksum_in_copy: str
    is_equal: bool


def compare(reader: Reader, database: Database, relation: Relation, columns: Columns) -> Comparison:
    totals = f"count(*), {checksum(columns, has_sums=relation.fact is not None)}"
    [(rows, total)] = reader.query(f"select {totals} from (select {sent(columns)} from {relation.source})").fetchall()
    copied_rows = copied_total = 0
    for batch in database.batches(f"select {', '.join(map(identifier, columns))} from {database.name(relation.name)}"):
        [(more_rows, more_total)] = reader.connection.from_arrow(batch).aggregate(totals).fetchall()
        copied_rows, copied_total = copied_rows + more_rows, copied_total + more_total
    checksums = [f"{each % 2**64:016x}" for each in (total, copied_total)]
    is_equal = (rows, total) == (copied_rows, copied_total)
    return Comparison(relation.source, rows, copied_rows, checksums[0], checksums[1], is_equal)
