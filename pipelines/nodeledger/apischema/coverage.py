"""Where each Node field is kept, and which fields a warehouse's own nodes have in `extra`."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

from nodeledger.apischema.history import catalog
from nodeledger.kinds import PRIMARY
from nodeledger.package_data import schema_data
from nodeledger.warehouse.location import Warehouse


class Coverage(NamedTuple):
    path: str
    home: str | None
    """`table.column`, or `dropped` for what is not content, or `implied` for what every Node has."""
    in_catalog: bool
    nodes_in_extra: int | None
    """How many nodes, past or present, have had it in an `extra` column. None without a warehouse."""


def coverage(warehouse: Warehouse | None) -> list[Coverage]:
    """A row for each field of the catalog, then one for each field that only the warehouse knows."""
    counts = _count_extras(warehouse) if warehouse else {}
    absent = 0 if warehouse else None
    rows = [Coverage(path, homes().get(path), True, counts.pop(path, absent)) for path in leaves()]
    return rows + [Coverage(path, _extra_of(path), path in catalog().fields, counts[path]) for path in sorted(counts)]


@cache
def leaves() -> list[str]:
    """The fields of any version that hold a value, rather than other fields."""
    parents = {path.rpartition(".")[0] for path in catalog().fields}
    return [path for path in catalog().fields if path not in parents]


@cache
def homes() -> dict[str, str]:
    """The homes that columns declare, and those that schemas/node_homes.toml states."""
    stated = schema_data("node_homes")
    found = {
        table.source + column.path: f"{table.name}.{column.name}"
        for table in PRIMARY.tables
        for column in table.columns
        if column.path
    }
    found |= stated["columns"] | {path: _extra_of(path) for path in stated["extra"]}
    for home in ("dropped", "implied"):
        found |= {path: home for path in leaves() for root in stated[home] if f"{path}.".startswith(f"{root}.")}
    return found


def _extra_of(path: str) -> str:
    owners = (table.name for table in PRIMARY.tables if table.source and path.startswith(f"{table.source}."))
    return f"{next(owners, 'nodes')}.extra"


def _count_extras(warehouse: Warehouse) -> dict[str, int]:
    from nodeledger.analytics.connection import Reader

    nodes: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
    with Reader(warehouse) as reader:
        for table in (table for table in PRIMARY.tables if "extra" in table.names):
            query = f"select distinct cluster, node_uid, extra from {table.name}_history where extra is not null"
            result = reader.query(query)
            while rows := result.fetchmany(10_000):
                for cluster, uid, extra in rows:
                    for path in _paths_in(extra, table.source):
                        nodes[path].add((cluster, uid))
    return {path: len(found) for path, found in nodes.items()}


@lru_cache(maxsize=4096)
def _paths_in(extra: str, source: str) -> frozenset[str]:
    return frozenset(_walk(json.loads(extra), source))


def _walk(value: Any, path: str) -> Iterator[str]:
    """Down to a leaf of the catalog, or to the root of what it does not know."""
    has_fields = not path or (path in catalog().fields and path not in leaves())
    if has_fields and isinstance(value, dict):
        for key, item in value.items():
            yield from _walk(item, f"{path}.{key}")
    elif has_fields and isinstance(value, list):
        for item in value:
            yield from _walk(item, path)
    elif (path, value) not in ((".spec.unschedulable", False), (".spec.podCIDRs", [])):  # Marks for rebuilding.
        yield path
