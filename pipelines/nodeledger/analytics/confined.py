"""SQL from a program that is not trusted. It may read the warehouse's tables, and nothing else.

Two guards overlap. The query's parse tree may hold only what is known to be harmless, and DuckDB is locked so that it
can open no file but those of the manifest.
"""

import glob
import json
import re
from collections.abc import Iterator
from typing import Any

import duckdb
from duckdb import DuckDBPyRelation

from nodeledger.analytics.connection import Reader
from nodeledger.analytics.query import run_read_only
from nodeledger.errors import NodeledgerError
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import literal, scalar

_QUERY_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_TABLE_FUNCTIONS = {"range", "generate_series", "unnest", "json_each", "json_tree"}
_DESCRIPTIONS = {"information_schema.tables", "information_schema.columns"}
# The scalar functions that read DuckDB's own state, or that bind SQL which is not seen here.
_INTROSPECTION = re.compile(
    r"current_(?!date|local|time)\w+|get(?:env|variable|_block_size)|json_\w*serialize\w*|pg_(?!typeof|size)\w+"
    r"|format_type|write_log|stats|\w*(?:setting|secret)\w*"
)


def confine(reader: Reader, memory_bytes: int) -> None:
    """With no temporary folder, a query that outgrows its memory fails, and writes nothing."""
    storage, manifest = reader.warehouse.storage, reader.manifest
    names = [file.name for table, files in manifest.files.items() if table != "fingerprints" for file in files]
    paths = {storage.url(name) for name in names}
    if storage.folder:  # The queries name a file by a pattern, and DuckDB checks both that and the path.
        paths |= {form(str(storage.folder / name)) for name in names for form in (str, glob.escape)}
    reader.connection.execute(f"""
        set memory_limit = '{memory_bytes:d}B';
        set temp_directory = '';
        set python_enable_replacements = false;
        set autoload_known_extensions = false;
        set allowed_paths = [{", ".join(map(literal, paths))}];
        set enable_external_access = false;
        set lock_configuration = true
    """)


def run_confined(reader: Reader, sql: str) -> DuckDBPyRelation:
    """Call `confine` first. The rows are worked out as they are fetched."""
    if "\0" in sql:
        raise NodeledgerError("the query holds a NUL character.")
    tree = json.loads(scalar(reader.connection, "select json_serialize_sql(?::varchar)", [sql]))
    if tree["error"] and tree["error_type"] == "parser":
        raise NodeledgerError(f"the query failed. {tree['error_message']}")
    if tree["error"] or len(tree["statements"]) != 1:
        raise NodeledgerError("give one SELECT, since this only reads. A PIVOT must list its values with IN.")
    own = {
        name for (name,) in reader.connection.execute("select view_name from duckdb_views() where internal").fetchall()
    }
    for part in _parts(tree):
        if refused := _refused(reader, part, own):
            raise NodeledgerError(f"{refused} is refused: a query can read the warehouse's tables, and nothing else.")
    relation = run_read_only(reader, sql, as_relation=True)
    assert isinstance(relation, duckdb.DuckDBPyRelation)
    return relation


def _parts(tree: Any) -> Iterator[dict[str, Any]]:
    waiting = [tree]
    while waiting:
        if isinstance(part := waiting.pop(), dict):
            yield part
            waiting += part.values()
        elif isinstance(part, list):
            waiting += part


def _refused(reader: Reader, part: dict[str, Any], duckdb_views: set[str]) -> str | None:
    kind, defined = part.get("type"), catalog.definitions(reader.registry)
    if isinstance(kind, str) and kind.endswith("_NODE") and kind not in _QUERY_NODES:
        return kind.partition("_")[0]
    if kind == "TABLE_FUNCTION":
        name = part["function"].get("function_name", "").lower()
        # A private macro may take a table by its name.
        return None if name in _TABLE_FUNCTIONS or (name in defined and defined[name].is_public) else f"{name}()"
    if kind == "BASE_TABLE" or (kind == "SHOW_REF" and not part.get("query")):
        path = [each.lower() for each in part["qualified_name"].get("path", ())]
        name = ".".join(path[1:] if path[:-1] == ["main"] else path)
        if kind == "SHOW_REF":  # SHOW also takes the name of a setting.
            return None if name == '"tables"' or name in catalog.names(reader.registry) - {"settings"} else "SHOW"
        is_plain = re.fullmatch(r"[^./\\:]+", name) and (name not in duckdb_views or name in ("tables", "columns"))
        return None if is_plain or name in _DESCRIPTIONS else name
    if _INTROSPECTION.fullmatch(name := str(part.get("function_name", "")).lower()):
        return f"{name}()"
    return None
