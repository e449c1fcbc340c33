"""The published Parquet as dbt sources, named as in `nodeledger sql`."""

import glob
import json
import math
from datetime import timedelta
from pathlib import Path
from typing import Any

import yaml

from nodeledger import kinds
from nodeledger.publish import fact_files
from nodeledger.registry import Registry
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import literal, no_rows, open_engine
from nodeledger.warehouse.facts import facts
from nodeledger.warehouse.location import Location, location_text

_DEFAULT_STALE_AFTER = timedelta(days=1)
# A history's own times move only when something changes, so freshness is asked of the ledger.
_LOADED_AT = {
    "snapshots": "select max(taken_at) from {{ this }} "
    f"where kind = {literal(kinds.PRIMARY.name)} and status = 'ok' and taken_at <= now() + interval '10 minutes'",
    "clusters": "select min(coalesce(last_ok_at, timestamptz '1970-01-01 00:00:00Z')) from {{ this }} "
    "where retired_at is null",
}


def sources(registry: Registry, warehouse: Location, stale_after: timedelta | None) -> str:
    """The text of a `sources.yml`. The warehouse is only named, so it need not exist, and a bucket needs no login."""
    place = location_text(warehouse)
    place = place.rstrip("/") if "://" in place else str(Path(place).expanduser().absolute())
    # The location passes through Jinja, then Python's str.format, then SQL and a glob.
    root = literal(glob.escape(place))[1:-1].replace("{", "{{").replace("}", "}}")
    root = f"{{{{ var('nodeledger_warehouse', {json.dumps(root, ensure_ascii=False)}) }}}}"
    minutes = (stale_after or _DEFAULT_STALE_AFTER).total_seconds() / 60
    limits = {"warn_after": math.ceil(minutes * 2 / 3), "error_after": math.ceil(minutes)}

    def source(name: str, doc: str, files: str, columns: list[tuple[str, str, str]]) -> dict[str, Any]:
        location = f"read_parquet('{root}/parquet/{files}*.parquet', hive_partitioning = false)"
        freshness = {limit: {"count": count, "period": "minute"} for limit, count in limits.items()}
        checked = {"loaded_at_query": _LOADED_AT[name], "freshness": freshness} if name in _LOADED_AT else {}
        return {
            "name": name,
            "description": _as_text(doc),
            "config": {"meta": {"external_location": location}, **checked},
            "columns": [{"name": n, "data_type": kind.lower(), "description": _as_text(d)} for n, kind, d in columns],
        }

    tables = []
    for name, (table, whole) in sorted(catalog.relations(registry).items()):
        columns = [(column.name, column.sql_type, column.doc) for column in table.columns]
        files = f"{table.name}/{'' if whole else 'current'}"
        tables.append(source(name, catalog.relation_doc(table, whole), files, columns))
    for name, columns in _fact_columns().items():
        tables.append(source(name, facts()[name].doc, f"{name}/", columns))
    whole_source = {
        "name": "nodeledger",
        "description": "The history of every Kubernetes node in the fleet.",
        "schema": "main",
        "tables": tables,
    }
    return str(yaml.safe_dump({"version": 2, "sources": [whole_source]}, sort_keys=False, width=1000))


def _fact_columns() -> dict[str, list[tuple[str, str, str]]]:
    """Each column's name, type and description."""
    with open_engine() as connection:
        names = catalog.needed_by(" ".join(facts()))
        catalog.install(connection, names, lambda table, whole: no_rows(table), lazily=True)
        found = {}
        for name, fact in facts().items():
            docs = catalog.usual_docs() | fact.column_docs
            described = connection.execute(f"describe {fact_files.no_rows(connection, fact)}").fetchall()
            found[name] = [(column, kind, docs[column]) for column, kind, *_ in described]
        return found


def _as_text(description: str) -> str:
    """dbt runs a description as a Jinja template."""
    return f"{{% raw %}}{description}{{% endraw %}}" if "{" in description else description
