"""Bringing one table's rows up to a manifest.

A history table follows the change feed, and `_key` is the hash of a version's key. In any other table it is the hash of
the whole row. There the manifest's files say at which times rows can have changed, and the keys of those are compared.
"""

from collections.abc import Callable, Iterable
from datetime import datetime

import duckdb
import pyarrow as pa
from xxhash import xxh3_64_hexdigest

from nodeledger.analytics.changes import MustStartOver, changes_query, last_change
from nodeledger.analytics.connection import Reader
from nodeledger.postgres.contents import Relation
from nodeledger.postgres.database import TEMPORARY, Database
from nodeledger.postgres.state import Copied
from nodeledger.postgres.values import KEY, key_of, postgres_type, sent
from nodeledger.warehouse.engine import identifier, timestamp
from nodeledger.warehouse.facts import is_not_stored
from nodeledger.warehouse.manifest import DataFile
from nodeledger.warehouse.stored import has_future
from nodeledger.warehouse.views import stored_until

_BATCH_ROWS = 20_000
_KEYS = "keys_to_delete"


class Rows:
    def __init__(self, reader: Reader, database: Database, on_sent: Callable[[int], None]) -> None:
        self._reader, self._database, self._on_sent = reader, database, on_sent
        self.added = self.removed = 0
        self.refilled: list[str] = []
        """The tables that had rows, and were filled again."""
        database.execute(f"create temp table {_KEYS} ({KEY} bytea) on commit drop")

    def update(self, relation: Relation, copied: Copied, *, afresh: bool) -> None:
        manifest, table = self._reader.manifest, relation.history
        key = key_of(table.version_key if table else copied.columns)
        selected = f"{key} as {KEY}, {sent(copied.columns)}"
        # The feed has the snapshots of the future too, and the history does not.
        is_fed = table and not has_future(manifest)
        keyed_by = xxh3_64_hexdigest(f"{duckdb.__version__} {manifest.format} {bool(is_fed)} {selected}".encode())
        files = manifest.files.get(relation.stored_as, [])
        until = stored_until(manifest, relation.fact) if relation.fact and relation.time else []
        differing = set(files) ^ set(copied.files)
        if afresh or keyed_by != copied.keyed_by or (table and not is_fed):
            self._fill(relation, copied, selected)
        elif table and differing:
            self._follow_feed(relation, copied, selected)
        elif differing or not relation.table:
            conditions = _may_have_changed(relation.time, differing)
            if relation.fact and relation.time:
                conditions += [is_not_stored(relation.fact, groups) for groups in (until, copied.stored_until)]
            self._compare(relation, copied, selected, " or ".join(dict.fromkeys(conditions)))
        copied.keyed_by, copied.files, copied.stored_until = keyed_by, files, until
        copied.cursor = last_change(manifest, table) if table else 0

    def _fill(self, relation: Relation, copied: Copied, selected: str) -> None:
        # TRUNCATE would block readers, and show an empty table to one whose snapshot is older.
        if removed := self._database.execute(f"delete from {self._database.name(relation.name)}"):
            self.removed += removed
            self.refilled.append(relation.name)
        self._reader.prepared(relation.source)
        self._insert(relation, copied, f"select {selected} from {relation.source}")

    def _follow_feed(self, relation: Relation, copied: Copied, selected: str) -> None:
        try:
            changes = changes_query(self._reader, relation.source, copied.cursor)
        except MustStartOver:
            return self._fill(relation, copied, selected)
        rows = f"select change = 'upsert' as _is_kept, {selected} from ({changes})"
        self._reader.connection.execute(f"create or replace temp table _changed as {rows}")
        self._delete(relation, f"select {KEY} from _changed", "true")
        return self._insert(relation, copied, "select * exclude (_is_kept) from _changed where _is_kept")

    def _compare(self, relation: Relation, copied: Copied, selected: str, condition: str) -> None:
        """Rows may be alike, so those of a key are replaced together whenever their numbers differ."""
        rows = f"select {selected} from (from {relation.source} where {condition})"
        connection = self._reader.prepared(relation.source)
        connection.execute(f"create or replace temp table _wanted as {rows}")
        connection.execute("create or replace temp table _had (k blob)")
        had = f"select {KEY} from {self._database.name(relation.name)} where {condition}"
        for batch in self._database.batches(had):
            connection.from_arrow(batch).insert_into("_had")
        connection.execute(f"""
            create or replace temp table _differing as
            select {KEY}, min(side) < 0 as is_in_copy
            from (select {KEY}, 1 as side from _wanted union all select k, -1 from _had)
            group by {KEY} having sum(side) <> 0
        """)
        self._delete(relation, f"select {KEY} from _differing where is_in_copy", condition)
        self._insert(relation, copied, f"from _wanted semi join _differing using ({KEY})")

    def _delete(self, relation: Relation, keys: str, condition: str) -> None:
        count = 0
        for batch in self._reader.connection.sql(keys).to_arrow_reader(_BATCH_ROWS):
            self._database.append(_KEYS, batch, TEMPORARY)
            count += batch.num_rows
        if count:
            listed = f"{TEMPORARY}.{_KEYS}"
            self.removed += self._database.execute(f"""
                analyze {listed};
                delete from {self._database.name(relation.name)} where ({condition}) and {KEY} in (table {listed})
            """)
            self._database.execute(f"truncate {listed}")

    def _insert(self, relation: Relation, copied: Copied, query: str) -> None:
        is_json = {name for name, kind in copied.columns.items() if postgres_type(kind) == "jsonb"}
        for batch in self._reader.connection.sql(query).to_arrow_reader(_BATCH_ROWS):
            columns = {
                name: pa.ExtensionArray.from_storage(pa.json_(), column) if name in is_json else column
                for name, column in zip(batch.column_names, batch.columns, strict=True)
            }
            self._database.append(relation.name, pa.RecordBatch.from_arrays([*columns.values()], [*columns]))
            self.added += batch.num_rows
            self._on_sent(self.added)


def _may_have_changed(time: str, differing: Iterable[DataFile]) -> list[str]:
    """Conditions that both databases read, of which one holds for every row of these files."""
    if not time:
        return ["true"]
    joined: list[tuple[datetime, datetime]] = []
    for low, high in sorted((file.low, file.high) for file in differing if file.low and file.high):
        if joined and low <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(high, joined[-1][1])
        else:
            joined.append((low, high))
    column = identifier(time)
    return [f"{column} is null", *(f"{column} between {timestamp(low)} and {timestamp(high)}" for low, high in joined)]
