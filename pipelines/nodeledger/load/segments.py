"""Swapping some objects' open rows for new ones, at a cost that follows what changed.

A large cluster's open rows are split into segments by the age of their objects, since objects of one age tend to go
together. A change rewrites only the segments that hold its objects, and their new rows join a small one.
"""

from collections.abc import Collection
from itertools import accumulate

from nodeledger.tables import Table
from nodeledger.warehouse.engine import Connection, identifier
from nodeledger.warehouse.manifest import DataFile
from nodeledger.warehouse.partitions import Partition, partitions
from nodeledger.warehouse.transaction import Transaction

MAX_BYTES = 4 << 20
"""A larger file of new rows is split. Below that, each segment's dictionaries would cost more than is saved."""
_MOST_AT_ONCE = 8
"""A split reads the file once for each segment."""


class OpenRows:
    """Of one table. `ages` is a query for (cluster, object, created_at), which may lack objects."""

    def __init__(self, tx: Transaction, cursor: Connection, table: Table, ages: str) -> None:
        self._tx, self._cursor, self._table, self._ages = tx, cursor, table, ages
        self._by_object = f"on other.cluster = this.cluster and other.object = this.{table.key}"

    def holding(self, clusters: Collection[str], objects: str) -> list[DataFile]:
        """The files that may have rows of some objects, given as (cluster, object). There is always one."""
        parts = self._partitions(clusters)
        found = [file for part in parts for file in self._holders(part, objects)]
        return found or [min((file for part in parts for file in part.files), key=_size)]

    def swap(self, clusters: Collection[str], touched: str, added: str) -> None:
        """Take out the rows of the objects that the table `touched` has, and put in those of a query."""
        tx, cursor, name = self._tx, self._cursor, self._table.name
        kept = f"select * from file as this anti join {touched} as other {self._by_object}"
        for part in self._partitions(clusters):
            before, joined = set(tx.manifest.current(name)), part.files
            if part.files[1:] and part.cut_to(tx.confined_to) == part:
                by_size = sorted(part.files, key=_size)
                totals = accumulate(map(_size, by_size))
                joined = [file for file, total in zip(by_size, totals, strict=True) if total <= MAX_BYTES / 4]
                tx.rewrite(cursor, name, (file for file in self._holders(part, touched) if file not in joined), kept)
            for file in tx.update_partition(cursor, name, part._replace(files=joined), kept, added):
                if file.size > MAX_BYTES:
                    self._split(file)
            after = set(tx.manifest.current(name))
            replaced = [file.name for file in before - after]
            tx.lineage.update({file.name: (replaced, touched) for file in after - before})

    def _partitions(self, clusters: Collection[str]) -> list[Partition]:
        return partitions(self._tx.manifest.current(self._table.name), clusters)

    def _holders(self, part: Partition, objects: str) -> list[DataFile]:
        if not part.files[1:]:
            return part.files
        tests = (
            f"exists (from ({self._tx.scan([file])}) as this semi join {objects} as other {self._by_object})"
            for file in part.files
        )
        [found] = self._cursor.execute(f"select {', '.join(tests)}").fetchall()
        return [file for file, is_holder in zip(part.files, found, strict=True) if is_holder]

    def _split(self, file: DataFile) -> None:
        tx, cursor, table, rows = self._tx, self._cursor, self._table, self._tx.scan([file])
        count = min(_MOST_AT_ONCE, 4 * file.size // MAX_BYTES)
        numbers = cursor.execute(f"""
            create or replace temp table segments as
            select cluster, object, ntile({count}) over (order by min(created_at), cluster, object) as segment
            from (select distinct cluster, {identifier(table.key)} as object from ({rows}))
            left join ({self._ages}) using (cluster, object)
            group by cluster, object;
            select distinct segment from segments
        """).fetchall()
        queries = [
            f"from ({rows}) as this semi join (from segments where segment = {number}) as other {self._by_object}"
            for (number,) in numbers
        ]
        if queries[1:]:
            tx.replace(
                table.name, [file], [tx.write_current(cursor, table.name, q, file.first_cluster) for q in queries]
            )


def _size(file: DataFile) -> int:
    return file.size
