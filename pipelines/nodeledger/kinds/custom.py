"""A custom kind's declaration as a Kind with its table.

What enters the inbox of such an object is its identity and a list, `fields`, with each column's name, path and value.
So a snapshot is loaded as its collector read it, whatever the warehouse's declaration has become.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import takewhile
from typing import Any

from nodeledger.declaration import Declaration, Field, FieldType
from nodeledger.flatten.fields import as_json, dig, read_text, read_time
from nodeledger.flatten.paths import enclosed, parse_path, value_at, within_enclosed
from nodeledger.flatten.policy import REDACTED
from nodeledger.flatten.quantities import quantity
from nodeledger.kind import MISFITS, Derive, Json, Kind, Rows
from nodeledger.tables import Column, ColumnType, Table, shared_column

_IDENTITY = ("name", "namespace", "uid")


def custom_kind(declared: Declaration) -> Kind:
    starts = (takewhile(lambda step: isinstance(step, str), parse_path(field.paths[0])) for field in declared.fields)
    return Kind(
        name=declared.name,
        name_in_api=declared.api_kind,
        group=declared.group,
        versions=(declared.version,),
        plural=declared.plural,
        is_namespaced=declared.is_namespaced,
        is_default=False,
        allow=tuple("".join(f"[{key}]" for key in keys) for keys in starts),
        select=partial(_select, declared),
        has_nested_keys=True,
        table=declared.table,
        custom_table=_table(declared),
        declaration=declared,
        rows=partial(_rows, declared.table, {field.name: field.type for field in declared.fields}),
        has_common_name=True,
    )


def _table(declared: Declaration) -> Table:
    names = ["namespace"] * declared.is_namespaced + ["name"]
    columns = (
        *map(shared_column, ("cluster", "uid")),
        *(Column(name, "text", f"The object's {name}.", f".metadata.{name}") for name in names),
        *(Column(f.name, _TYPES[f.type][0], f"The field {f.paths[0]}", fill="null") for f in declared.fields),
        *map(shared_column, ("valid_from", "valid_to")),
    )
    doc = f"One row per {declared.name}, a custom kind."
    return Table(declared.table, doc, columns, root=declared.table, order=("cluster", *names))


def _select(declared: Declaration, document: Json) -> Json:
    identity = {key: value for key in _IDENTITY if (value := dig(document, "metadata", key)) is not None}
    return {"metadata": identity, "fields": [each for field in declared.fields if (each := _taken(field, document))]}


def _taken(field: Field, document: Json) -> Json | None:
    if (value := value_at(document, steps := parse_path(field.paths[0]))) is None:
        return None
    if field.type != "json" and isinstance(value, dict | list):
        value = {}  # It could hold anything, and the load need only know that it does not fit.
    return {"column": field.name, "path": field.paths[0], "value": enclosed(value, steps)}


def _rows(table: str, types: dict[str, FieldType], document: Json, derive: Derive) -> Rows:
    row = {key: read_text(document["metadata"].get(key))[0] for key in ("name", "namespace")}
    misfits = []
    for field in document["fields"]:
        name, value = field["column"], value_at(field["value"], within_enclosed(parse_path(field["path"])))
        row[name] = None if value is None else _TYPES[types[name]][1](value)
        if row[name] is None and value not in (None, "", "Unknown", REDACTED):
            misfits.append({"column": name, "type": types[name]})
    return {table: [row], MISFITS: misfits}


def _number(value: Any) -> int | float | None:
    """Labels and annotations have their numbers as text."""
    for read in (int, float) if type(value) is str and "_" not in value else ():
        with suppress(ValueError):
            return _number(read(value))
    return value if type(value) is int or (type(value) is float and math.isfinite(value)) else None


def _integer(value: Any) -> int | None:
    number = _number(value)
    return int(number) if number is not None and number == int(number) and -(2**63) <= number < 2**63 else None


def _float(value: Any) -> float | None:
    number = _number(value)
    return float(number) if number is not None and abs(number) < 1e308 else None


def _bool(value: Any) -> bool | None:
    """A condition's status is True, False or Unknown, as text."""
    return {"true": True, "false": False}.get(str(value).lower())


def _quantity(value: Any) -> str | None:
    amount = quantity(read_text(value)[0])
    return None if amount is None else f"{amount:f}"


_TYPES: dict[FieldType, tuple[ColumnType, Callable[[Any], Any]]] = {
    "text": ("text", lambda value: read_text(value)[0]),
    "int": ("bigint", _integer),
    "float": ("double", _float),
    "bool": ("bool", _bool),
    "timestamp": ("time", lambda value: read_time(value)[0]),
    "quantity": ("quantity", _quantity),
    "json": ("json", as_json),
}
