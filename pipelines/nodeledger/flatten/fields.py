"""Moving a document's fields into the columns that declare them as their home.

A field leaves the document only if its column holds it exactly. Whatever is left becomes `extra`, so nothing is lost:
not an unknown field, and not a known one with a value of the wrong type.
"""

from collections import defaultdict
from collections.abc import Callable
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from typing import Any

import msgspec

from nodeledger.flatten.content import Json, encode_sorted
from nodeledger.kind import Kind, Rows
from nodeledger.tables import TABLES, Column
from nodeledger.times import rfc3339

Reading = tuple[Any, bool]
"""The column's value, and whether the field can be rebuilt from it."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_encode = msgspec.json.Encoder().encode


def declared_rows(kind: Kind, document: Json) -> Rows:
    """An object's rows from its tables' declarations alone. A child table with a `position` keeps its list's order."""
    root, *children = kind.tables
    if document.get("apiVersion") == kind.api_version(kind.versions[0]):  # Items of a list may or may not say it.
        del document["apiVersion"]
    rows = {child.name: take_elements(child.name, document) for child in children}
    for child in children:
        if "position" in child.names:
            rows[child.name] = [row | {"position": position} for position, row in enumerate(rows[child.name])]
    return rows | {root.name: [take(root.name, document) | {"extra": leftover(document)}]}


def take_from_extra(columns: list[Column], row: Json) -> Json:
    """Move these columns' fields out of a stored row's `extra`, as flattening does now that they are declared."""
    extra, changes = msgspec.json.decode(row["extra"] or "{}"), {}
    for column in columns:
        _, *parents, leaf = (column.path or "").split(".")
        if type(holder := dig(extra, *parents)) is dict and leaf in holder:
            changes[column.name], exact = _READERS[column.type](holder[leaf])
            if exact:
                del holder[leaf]
                while parents and not dig(extra, *parents):
                    emptied = parents.pop()
                    del dig(extra, *parents)[emptied]
    return changes | {"extra": as_json(extra) if extra else None}


def take(table: str, source: Json) -> Json:
    """A row with the table's declared fields, taken out of `source`."""
    row = {}
    for parents, homes in _homes(table).items():
        if type(holder := dig(source, *parents)) is dict:
            for name, leaf, read in homes:
                if leaf in holder:
                    row[name], exact = read(holder[leaf])
                    if exact:
                        del holder[leaf]
    return row


def take_elements(table: str, document: Json) -> list[Json]:
    """A row for each object in the table's source list, taken out of `document`. Equal objects share one row."""
    return list(map(_element_reader(table), map(_encode, take_list(document, TABLES[table].source, dict))))


@cache
def _element_reader(table: str) -> Callable[[bytes], Json]:
    @lru_cache(maxsize=1 << 14)
    def read(text: bytes) -> Json:
        element = msgspec.json.decode(text)
        row = take(table, element)
        if element:
            row["extra"] = leftover(element)
        return row

    return read


def take_list(document: Json, path: str, shape: type) -> list[Any]:
    """The elements of a list that have the expected shape. If any has not, the whole list stays behind too."""
    *parents, leaf = path.split(".")[1:]
    holder = dig(document, *parents)
    if type(holder) is not dict or type(elements := holder.get(leaf)) not in (list, type(None)):
        return []
    taken = [element for element in elements or () if type(element) is shape]
    holder[leaf] = deepcopy(elements) if len(taken) < len(elements or ()) else []
    return taken


def leftover(source: Json, **marks: Any) -> str | None:
    """What is left of a document, as `extra`. `marks` are added to its spec, and are kept even if empty."""
    rest = without_empties(source)
    if marks:
        rest["spec"] = rest.get("spec", {}) | marks
    return as_json(rest) if rest else None


def without_empties(source: Json) -> Json:
    """An empty collection and an absent one are the same content."""
    pruned = {key: without_empties(value) if type(value) is dict else value for key, value in source.items()}
    return {key: value for key, value in pruned.items() if value != {} and value != []}


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        if type(value) is not dict:
            return None
        value = value.get(key)
    return value


def as_json(value: Any) -> str:
    return encode_sorted(value).decode()


def microseconds(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


def read_text(value: Any) -> Reading:
    if type(value) is str:
        return value, True
    return (as_json(value) if type(value) in (int, float, bool) else None), False


def read_map(value: Any) -> Reading:
    if type(value) is not dict or not value:
        return None, value is None
    if set(map(type, value.values())) == {str}:
        return dict(sorted(value.items())), True
    return {key: read_text(value[key])[0] for key in sorted(value)}, False


def _read_bool(value: Any) -> Reading:
    return (value, True) if type(value) is bool else (None, False)


def _read_integer(bits: int) -> Callable[[Any], Reading]:
    limit = 1 << (bits - 1)

    def read(value: Any) -> Reading:
        exact = type(value) is int
        if type(value) is float and value.is_integer():  # jq 1.6 and some YAML writers spell 5000000 as 5e+06.
            value, exact = int(value), True
        return (value, True) if exact and -limit <= value < limit else (None, False)

    return read


def _read_list(value: Any) -> Reading:
    if type(value) is not list or not value:
        return None, value is None
    texts = [element for element in value if type(element) is str]
    return texts or None, len(texts) == len(value)


def _read_json(value: Any) -> Reading:
    return (as_json(value) if value not in (None, [], {}) else None), True


def read_time(value: Any) -> Reading:
    return _parse_time(value) if type(value) is str else (None, False)


@lru_cache(maxsize=1 << 12)
def _parse_time(text: str) -> Reading:
    try:
        time = datetime.fromisoformat(text)
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None, False
    return microseconds(time), rfc3339(time) == text and not time.microsecond


_READERS: dict[str, Callable[[Any], Reading]] = {
    "text": read_text,
    "map": read_map,
    "bool": _read_bool,
    "int": _read_integer(32),
    "bigint": _read_integer(64),
    "list": _read_list,
    "json": _read_json,
    "time": read_time,
}


@cache
def _homes(table: str) -> dict[tuple[str, ...], list[tuple[str, str, Callable[[Any], Reading]]]]:
    """By the path to the object that holds them: each column, its field and its reader."""
    homes = defaultdict(list)
    for column in TABLES[table].columns:
        if column.path:
            _, *parents, leaf = column.path.split(".")
            homes[tuple(parents)].append((column.name, leaf, _READERS[column.type]))
    return homes
