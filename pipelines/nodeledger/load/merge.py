"""The one SCD2 merge, for every history table. sql/load/delta.sql and rejoin.sql are the algorithm."""

import uuid
from collections.abc import Mapping
from datetime import datetime

from nodeledger.load.segments import OpenRows
from nodeledger.package_data import statement
from nodeledger.tables import Table
from nodeledger.warehouse.engine import Connection, identifier, literal, no_rows, scalar, timestamp
from nodeledger.warehouse.transaction import Transaction, side_by_side

_PATCHES_AT_ONCE = 4000
"""Bounds the memory of comparing rows when a great many objects changed."""


def of_kind(table: Table, kind: str) -> str:
    """The condition that a row of a kind's table is of that kind."""
    return f"kind = {literal(kind)}" if table.is_shared else "true"


def sql_for(name: str, table: Table, kind: str = "") -> str:
    """A statement of `sql/load/`, with the table's declared names filled in."""
    body = [column for column in table.columns if column.name not in ("valid_from", "valid_to")]
    return statement(f"load/{name}").format(
        key=table.key,
        kind=literal(kind),
        of_kind=of_kind(table, kind),
        columns=", ".join(map(identifier, table.names)),
        content=", ".join(identifier(column.name) for column in body if not column.derived),
        carried="".join(f"any_value({column.name}) as {column.name}, " for column in body if column.derived),
    )


def merge(tx: Transaction, kind: str, patches: str, staged: Mapping[str, str], since: datetime) -> bool:
    """Replace the state of some objects over some intervals, and say whether any row changed.

    `patches` gives (cluster, object, starts, ends), none before `since`. For a table, `staged` gives the rows that the
    patches bring, each with its patch's start as valid_from. A patch with no rows ends its object.
    """
    tables = tx.registry.kinds[kind].tables
    root = tables[0]
    clusters = [name for (name,) in tx.connection.execute(f"select distinct cluster from ({patches})").fetchall()]
    # An object with one patch and no stored row has nothing to be compared with. Most of a first load is of that sort.
    tx.connection.execute(f"""
        create or replace table all_patches as
        with known as (
            select distinct cluster, {root.key} as object, true as is_known from ({tx.rows(root.name, since, clusters)})
        )
        select
            cluster, object, starts, ends,
            case
                when is_known is null and count(*) over (partition by cluster, object) = 1 then -1
                else (hash(object) % (1 + count(*) over () // {_PATCHES_AT_ONCE})::ubigint)::integer
            end as slice
        from ({patches}) left join known using (cluster, object)
    """)
    slices = [number for (number,) in tx.connection.execute("select distinct slice from all_patches").fetchall()]

    created_at = "created_at" if any(c.name == "created_at" and c.path for c in root.columns) else "valid_from"
    roots = filter(None, (tx.rows(root.name, since, clusters), staged.get(root.name)))
    ages = " union all ".join(
        f"select cluster, {root.key} as object, {created_at} as created_at from ({q})" for q in roots
    )

    def merge_table(cursor: Connection, table: Table) -> bool:
        open_rows = OpenRows(tx, cursor, table, ages)
        return _TableMerge(tx, cursor, table, kind, staged.get(table.name), since).run(slices, clusters, open_rows)

    largest_first = sorted(tables, key=lambda table: -sum(file.size for file in tx.manifest.current(table.name)))
    return any(side_by_side(tx, merge_table, largest_first))


def rejoin(tx: Transaction, table: Table) -> None:
    """Join the versions that touch and, after a correction in place, are equal."""
    cursor, rows = tx.connection, tx.rows(table.name)
    objects = scalar(cursor, f"select count(*) from (select distinct cluster, {table.key} from ({rows}))")
    slices = 1 + objects // (10 * _PATCHES_AT_ONCE)
    cursor.execute(f"""
        create or replace temp table merged as {no_rows(table)};
        create or replace temp view delta as {_no_delta(table)}
    """)
    for number in range(slices):
        cursor.execute(f"""
            create or replace temp view affected as
                select * from ({rows}) where hash({table.key}) % {slices} = {number};
            insert into merged {sql_for("rejoin", table)}
        """)
    tx.manifest.files[table.name] = []
    tx.append(cursor, table.name, "select * from merged where valid_to is not null")
    tx.set_current(cursor, table.name, "select * from merged where valid_to is null")


def replace_objects(tx: Transaction, table: Table, objects: str, query: str) -> None:
    """Pass every version of some objects, given as (cluster, object), through a query over `stored`, and join those
    that then touch. Only the files that hold them are rewritten.
    """
    by_object = f"chosen as other on other.cluster = this.cluster and other.object = this.{table.key}"
    with tx.connection.cursor() as cursor:
        cursor.execute(f"""
            create temp table chosen as {objects};
            create temp table stored as select * from ({tx.rows(table.name)}) as this semi join {by_object};
            create temp table affected as {query}
        """)
        if not cursor.execute("from stored except from affected limit 1").fetchall():
            return
        cursor.execute(
            f"create temp view delta as {_no_delta(table)}; create temp table merged as {sql_for('rejoin', table)}"
        )
        holders = [
            file
            for file in tx.manifest.select(table.name, current=False)
            if scalar(cursor, "select count(*) from stored where valid_to between ? and ?", [file.low, file.high])
        ]
        tx.rewrite(cursor, table.name, holders, f"select * from file as this anti join {by_object}")
        tx.append(cursor, table.name, "from merged where valid_to is not null")
        others = f"select * from ({tx.scan(tx.manifest.current(table.name))}) as this anti join {by_object}"
        tx.set_current(cursor, table.name, f"{others} union all from merged where valid_to is null")


def _no_delta(table: Table) -> str:
    return f"select * exclude (valid_from, valid_to), valid_from as _moment, 0 as _weight from ({no_rows(table)})"


class _TableMerge:
    def __init__(
        self, tx: Transaction, cursor: Connection, table: Table, kind: str, staged: str | None, since: datetime
    ) -> None:
        self.tx, self.cursor, self.table, self.kind, self.staged, self.since = tx, cursor, table, kind, staged, since
        self.by_object = f"on other.cluster = this.cluster and other.object = this.{table.key}"
        self.touched = f"touched_{uuid.uuid4().hex}"

    def run(self, slices: list[int], clusters: list[str], open_rows: OpenRows) -> bool:
        tx, cursor, table = self.tx, self.cursor, self.table
        if self.staged is None and not any(file.rows for file in tx.manifest.select(table.name, since=self.since)):
            return False
        cursor.execute(f"""
            create table {self.touched} (cluster varchar, object varchar, last_end timestamptz);
            create temp table merged as {no_rows(table)}
        """)
        if compared := [number for number in slices if number >= 0]:
            rows = tx.rows_in(table.name, self.since, open_rows.holding(clusters, "all_patches"))
            for number in compared:
                self._compare(number, rows)
        result = "select * from merged"
        if -1 in slices and self.staged:
            births = self._incoming(-1)
            cursor.execute(f"insert into {self.touched} select distinct cluster, {table.key}, null from ({births})")
            result += f" union all {births}"
        [(touched, last_end)] = cursor.execute(
            f"select list(distinct cluster), max(last_end) from {self.touched}"
        ).fetchall()
        if touched:
            self._store_ended(result, last_end)
            open_rows.swap(touched, self.touched, f"from ({result}) where valid_to is null")
        return bool(touched)

    def _incoming(self, slice_number: int) -> str:
        return f"""
            select this.* replace (other.ends as valid_to)
            from ({self.staged or no_rows(self.table)}) as this
            join all_patches as other {self.by_object} and other.starts = this.valid_from
            where other.slice = {slice_number}
        """

    def _compare(self, slice_number: int, rows: str) -> None:
        table = self.table
        self.cursor.execute(f"""
            create or replace temp view patches with (defer_binding) as
                select * from all_patches where slice = {slice_number};
            create or replace temp view incoming with (defer_binding) as {self._incoming(slice_number)};
            create or replace temp table stored as
                select * from ({rows}) as this
                semi join patches as other {self.by_object};
            create or replace temp table delta as {sql_for("delta", table, self.kind)}
        """)
        if scalar(self.cursor, "select count(*) from delta"):
            self.cursor.execute(f"""
                create or replace temp view affected with (defer_binding) as
                    select * from stored semi join delta using (cluster, {table.key});
                insert into merged {sql_for("rejoin", table)};
                insert into {self.touched}
                    select cluster, {table.key}, max(valid_to)
                    from (select distinct cluster, {table.key} from delta) left join stored using (cluster, {table.key})
                    group by all
            """)

    def _store_ended(self, result: str, last_end: datetime | None) -> None:
        """Swap the touched objects' ended rows for those of `result`. Only a late snapshot has any to take out."""
        tx, cursor, name = self.tx, self.cursor, self.table.name
        if last_end is not None:
            tx.rewrite(
                cursor,
                name,
                (f for f in tx.manifest.select(name, current=False, since=self.since) if f.low and f.low <= last_end),
                f"""select * from file as this anti join {self.touched} as other
                    {self.by_object} and this.valid_to >= {timestamp(self.since)}""",
            )
        tx.append(cursor, name, f"select * from ({result}) where valid_to is not null")
