"""The tables that `schemas/` declares."""

from functools import cache
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from msgspec import Struct

from nodeledger.package_data import schema_data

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
    keys: Literal["labels", "annotations", "nodeSelector"] | None = None
    """Which ignore and redact lists apply to this map."""
    fill: str | None = None
    """SQL over a row that was stored before the column existed, for a column that `extra` and the rules cannot give."""

    @property
    def sql_type(self) -> str:
        return _SQL_TYPES[self.type]


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    doc: str
    columns: tuple[Column, ...]
    role: Literal["history", "append_only", "ledger", "dated", "plain", "cache"] = "history"
    """A dated table has no history, and a file for each month of its `starts_at`."""
    root: str | None = None
    """The table with one row per object that this table's rows belong to. A root names itself."""
    source: str = ""
    """The list in the document that has one element per row. Empty where paths start at the document."""
    order: tuple[str, ...] = ()
    """How files are sorted, which decides how well they compress."""
    key: str = "uid"
    """The column that, with `cluster`, names the object that a row belongs to. A child table has its root's."""
    name_column: str | None = None
    """A column that repeats the object's name in each of its tables. A child table has its root's."""
    row_key: tuple[str, ...] = ()
    """In a child table, the columns that no two rows of one object share. By default, all of them together."""
    is_shared: bool = False
    """Several kinds are stored here, and the column `kind` tells them apart."""
    entries: Literal["labels", "annotations", "taints"] | None = None
    """The rows are the entries of this map or list, in the columns `key` and `value`."""
    latest: tuple[str, ...] = ()
    """In an append-only table, the columns whose highest values mark an object's latest sighting, before `seen_at`."""

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def derived(self) -> list[str]:
        return [column.name for column in self.columns if column.derived]

    @property
    def is_appended(self) -> bool:
        """Its rows have one time and never end, so its current file is empty."""
        return self.role in ("append_only", "ledger", "dated")

    @property
    def start_column(self) -> str:
        return "seen_at" if self.role == "append_only" else "valid_from"

    @property
    def end_column(self) -> str:
        """The time that its files, other than the current one, are divided by."""
        return {"append_only": "seen_at", "ledger": "taken_at", "dated": "starts_at"}.get(self.role, "valid_to")

    @property
    def version_key(self) -> list[str]:
        """The columns that no two rows of the table's whole history share."""
        if self.role == "history" and (self.root == self.name or self.row_key):
            return ["cluster", self.key, *["kind"] * self.is_shared, *self.row_key, "valid_from"]
        return [column.name for column in self.columns if not column.derived and column.name != "valid_to"]

    def arrow_schema(self) -> "pa.Schema":
        return pa_schema(self.columns)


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


def shared_column(name: str) -> Column:
    """One that means the same in every table."""
    return msgspec.convert({"name": name, **_CATALOG["columns"][name]}, Column)


def declare_table(name: str, declared: dict[str, Any]) -> None:
    """Add or replace a built-in table, given as in `schemas/tables/`. A root comes before its children."""
    columns = [
        shared_column(column) if spec == "shared" else {"name": column, **spec}
        for column, spec in declared["columns"].items()
    ]
    root = TABLES[declared["root"]] if declared.get("root", name) != name else None
    inherited = {"key": root.key, "name_column": root.name_column} if root else {}
    TABLES[name] = msgspec.convert({**declared, **inherited, "name": name, "columns": columns}, Table)


TABLES: dict[str, Table] = {}
"""The built-in ones. A warehouse's own are in its manifest's `registry`."""

_CATALOG = schema_data("catalog")
for _name in _CATALOG["tables"]:
    declare_table(_name, schema_data(f"tables/{_name}"))
