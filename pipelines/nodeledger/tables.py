"""The tables and kinds that `schemas/` declares."""

from functools import cache
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from msgspec import Struct

from nodeledger.resources import schema_data

if TYPE_CHECKING:
    import pyarrow as pa

ColumnType = Literal["text", "json", "bool", "int", "bigint", "double", "quantity", "time", "list", "map"]

_SQL_TYPES: dict[ColumnType, str] = {
    "text": "VARCHAR",
    "json": "VARCHAR",  # DuckDB's JSON type reaches polars as Binary.
    "bool": "BOOLEAN",
    "int": "INTEGER",
    "bigint": "BIGINT",
    "double": "DOUBLE",
    "quantity": "DECIMAL(38,9)",
    "time": "TIMESTAMP WITH TIME ZONE",
    "list": "VARCHAR[]",
    "map": "MAP(VARCHAR, VARCHAR)",
}


class Column(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    type: ColumnType
    doc: str
    path: str | None = None
    """The API field that this column is the home of, from the table's `source`. Other columns are computed."""
    derived: bool = False
    """A pure function of its own row under the rules in force. It takes no part in comparing versions."""
    keys: Literal["labels", "annotations"] | None = None
    """Which ignore and redact lists apply to this map."""

    @property
    def sql_type(self) -> str:
        return _SQL_TYPES[self.type]


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    doc: str
    columns: tuple[Column, ...]
    role: Literal["history", "ledger", "plain", "cache"] = "history"
    root: str | None = None
    """The table with one row per object that this table's rows belong to. A root names itself."""
    source: str = ""
    """The list in the document that has one element per row. Empty where paths start at the document."""
    order: tuple[str, ...] = ()
    """How files are sorted, which decides how well they compress."""

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def key(self) -> str:
        """The column that, with `cluster`, names the object that a row belongs to."""
        return "node_uid" if self.root == "nodes" else "uid"

    def arrow_schema(self) -> "pa.Schema":
        return pa_schema(self.columns)


class Kind(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    group: str
    versions: tuple[str, ...]
    """Newest first. The first that a cluster serves is listed."""
    plural: str
    table: str

    def api_version(self, version: str) -> str:
        return f"{self.group}/{version}" if self.group else version

    def list_paths(self) -> list[str]:
        return [f"/{'apis' if self.group else 'api'}/{self.api_version(v)}/{self.plural}" for v in self.versions]


@cache
def pa_schema(columns: tuple[Column, ...]) -> "pa.Schema":
    import pyarrow as pa

    types = {
        "text": pa.string(),
        "json": pa.string(),
        "bool": pa.bool_(),
        "int": pa.int32(),
        "bigint": pa.int64(),
        "double": pa.float64(),
        "quantity": pa.decimal128(38, 9),
        "time": pa.timestamp("us", "UTC"),
        "list": pa.list_(pa.string()),
        "map": pa.map_(pa.string(), pa.string()),
    }
    return pa.schema(pa.field(column.name, types[column.type], metadata={"doc": column.doc}) for column in columns)


def _table(name: str) -> Table:
    declared: dict[str, Any] = schema_data(f"tables/{name}")
    columns = [
        {"name": column, **(_SHARED[column] if spec == "shared" else spec)}
        for column, spec in declared["columns"].items()
    ]
    return msgspec.convert({**declared, "name": name, "columns": columns}, Table)


_CATALOG = schema_data("catalog")
_SHARED: dict[str, dict[str, Any]] = _CATALOG["columns"]

TABLES: dict[str, Table] = {name: _table(name) for name in _CATALOG["tables"]}
HISTORY: dict[str, Table] = {name: table for name, table in TABLES.items() if table.role == "history"}
PUBLIC: dict[str, Table] = {name: table for name, table in TABLES.items() if table.role != "cache"}
KINDS: dict[str, Kind] = {
    name: msgspec.convert({"name": name, **declared}, Kind) for name, declared in _CATALOG["kinds"].items()
}
SUMMARIES: list[str] = _CATALOG["summaries"]


def tables_of(kind: str) -> list[Table]:
    """The history tables that hold a kind, its root first."""
    return [table for table in HISTORY.values() if table.root == KINDS[kind].table]
