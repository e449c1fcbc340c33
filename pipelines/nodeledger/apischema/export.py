"""Each table as JSON Schema, as SQL and as a dbt source."""

import json
from datetime import timedelta
from pathlib import Path
from typing import Any

from nodeledger.apischema import dbt
from nodeledger.registry import Registry
from nodeledger.tables import Column, ColumnType, Table
from nodeledger.warehouse.engine import identifier, literal
from nodeledger.warehouse.location import Location

NEVER_NULL = {
    "cluster",
    "node_uid",
    "uid",
    "valid_from",
    "taken_at",
    "seen_at",
    "occurrence",
    "position",
    "ready",
    "unschedulable",
}

_JSON_TYPES: dict[ColumnType, dict[str, Any]] = {
    "text": {"type": "string"},
    "json": {"type": "string", "contentMediaType": "application/json"},
    "bool": {"type": "boolean"},
    "int": {"type": "integer"},
    "bigint": {"type": "integer"},
    "double": {"type": "number"},
    "quantity": {"type": "number"},
    "time": {"type": "string", "format": "date-time"},
    "list": {"type": "array", "items": {"type": "string"}},
    "map": {"type": "object", "additionalProperties": {"type": ["string", "null"]}},
}


def export(
    folder: Path, registry: Registry, warehouse: Location = None, stale_after: timedelta | None = None
) -> list[Path]:
    """Write `<table>.schema.json` and `<table>.sql` for every table, and `sources.yml`, and return the paths."""
    folder.mkdir(parents=True, exist_ok=True)
    files = {}
    for name, table in registry.public.items():
        files[folder / f"{name}.schema.json"] = json.dumps(json_schema(table), indent=2) + "\n"
        files[folder / f"{name}.sql"] = create_table(table)
    files[folder / "sources.yml"] = dbt.sources(registry, warehouse, stale_after)
    for path, content in files.items():
        path.write_text(content, encoding="utf-8")
    return list(files)


def is_required(column: Column) -> bool:
    """A custom column may have any name, and is NULL where nothing fills it."""
    return column.name in NEVER_NULL and column.fill != "null"


def json_schema(table: Table) -> dict[str, Any]:
    """One row, as `sql -o json` prints it."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": table.name,
        "description": table.doc,
        "type": "object",
        "properties": {column.name: _property(column) for column in table.columns},
        "required": [column.name for column in table.columns if is_required(column)],
    }


def create_table(table: Table) -> str:
    """In DuckDB's dialect, with the comments."""
    columns = ",\n".join(
        f"    {identifier(column.name)} {column.sql_type}{' not null' * is_required(column)}"
        for column in table.columns
    )
    statements = [
        f"create table {table.name} (\n{columns}\n)",
        f"comment on table {table.name} is {literal(table.doc)}",
        *(f"comment on column {table.name}.{identifier(c.name)} is {literal(c.doc)}" for c in table.columns),
    ]
    return "".join(f"{statement};\n" for statement in statements)


def _property(column: Column) -> dict[str, Any]:
    schema = {**_JSON_TYPES[column.type], "description": column.doc}
    return schema if is_required(column) else schema | {"type": [schema["type"], "null"]}
