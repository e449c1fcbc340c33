"""`[[custom_kinds]]` in the config, and what is refused there."""

import re
from collections.abc import Iterable
from typing import cast, get_args

from msgspec import Struct, field

from nodeledger.declaration import Declaration, Declarations, Field, FieldType
from nodeledger.errors import UsageError, choices
from nodeledger.flatten.paths import parse_path
from nodeledger.kind import Kind
from nodeledger.kinds import KINDS
from nodeledger.package_data import LAYERS, names_in
from nodeledger.tables import TABLES

RESERVED_COLUMNS = (
    *("cluster", "uid", "name", "namespace", "valid_from", "valid_to"),
    *("change", "commit"),  # The feed adds them.
    *("moment", "filename", "occurrence", "extra"),  # They mean something in every table that has them.
)
SQL_NAME = re.compile(r"[a-z][a-z0-9_]{0,49}")
_KIND = re.compile(r"[A-Z][A-Za-z0-9]{0,62}")
_LABEL = re.compile(r"[a-z][a-z0-9-]{0,62}")
_GROUP = re.compile(r"(?:[a-z0-9][a-z0-9.-]{0,252})?")
_RESERVED_TABLES = ("changes", "touched", "inbox", "warehouse", "postgres_copy", "kind_tables", "node_objects")
"""Those of a warehouse's own files, of Dagster's assets, and of two macros that have no file."""


class CustomColumn(Struct, frozen=True):
    path: str
    type: str = "text"


class CustomKind(Struct, frozen=True):
    name: str
    group: str
    version: str
    plural: str
    namespaced: bool = False
    columns: dict[str, str | CustomColumn] = field(default_factory=dict)
    kind: str | None = None
    table: str | None = None


def declarations(entries: Iterable[CustomKind]) -> Declarations:
    found: list[Declaration] = []
    for entry in entries:
        try:
            declared = _declared(entry)
            _refuse_taken(declared, found)
        except UsageError as error:
            raise UsageError(f"the custom kind {entry.name}: {error}") from None
        found.append(declared)
    return tuple(found)


def taken_names() -> set[str]:
    """Those that the catalog has, or could make for one of its tables or files."""
    own = {*TABLES, *(name for layer in LAYERS for name in names_in("sql", layer))}
    forms = ("{}", "{}_history", "{}_at", "{}_documents", "{}_json", "{}_within", "computed_{}")
    return {form.format(name) for name in own for form in forms} | set(_RESERVED_TABLES)


def _is_keyword(name: str) -> bool:
    import duckdb  # It is slow to import, and most configs declare no kind.

    try:
        return not duckdb.extract_statements(f"create table {name} as from {name} where {name}.a")
    except duckdb.ParserException:
        return True


def _refuse_taken(new: Declaration, others: list[Declaration]) -> None:
    known: list[Kind | Declaration] = [*KINDS.values(), *others]
    for kind in known:
        if new.group == kind.group and (new.plural == kind.plural or new.api_kind == kind.api_kind):
            how = "built in" if kind.name in KINDS else "declared already"
            raise UsageError(f"its objects are those of the kind {kind.name}, which is {how}. Take this one out.")
    if new.name in (kind.name for kind in known):
        raise UsageError(
            f'the name is taken. Give it another, and say what the API calls it, such as name = "My{new.name}" and '
            f'kind = "{new.api_kind}".'
        )
    taken = taken_names().union(*(other.relations for other in others))
    if (shared := new.relations & taken) or _is_keyword(new.table):
        raise UsageError(
            f'the name "{min(shared, default=new.table)}" is taken in SQL. Give the kind another table, such as '
            f'table = "my_{new.table}".'
        )


def _declared(entry: CustomKind) -> Declaration:
    kind, table = entry.kind or entry.name, entry.table or entry.plural.replace("-", "_")
    if kind.lower() in ("secret", "configmap") or entry.plural.lower() in ("secrets", "configmaps"):
        raise UsageError("Secrets and ConfigMaps are refused, since any of their fields may be a secret.")
    for setting, value, pattern, example in (
        ("name", entry.name, _KIND, "RackSlot"),
        ("kind", kind, _KIND, "RackSlot"),
        ("group", entry.group, _GROUP, "dc.example.org"),
        ("version", entry.version, _LABEL, "v1beta2"),
        ("plural", entry.plural, _LABEL, "rackslots"),
        ("table", table, SQL_NAME, "rack_slots"),
    ):
        if not pattern.fullmatch(value):
            raise UsageError(f'its {setting} cannot be "{value}". Write it like {setting} = "{example}".')
    fields = (_field(name, CustomColumn(c) if isinstance(c, str) else c) for name, c in entry.columns.items())
    return Declaration(entry.name, kind, entry.group, entry.version, entry.plural, entry.namespaced, table, (*fields,))


def _field(name: str, column: CustomColumn) -> Field:
    if not SQL_NAME.fullmatch(name):
        raise UsageError(f'a column cannot be called "{name}". Use up to 50 lower-case letters, digits and _.')
    if name in RESERVED_COLUMNS:
        raise UsageError(f'the column name "{name}" is taken. Give it another, such as object_{name}.')
    if column.type not in (types := get_args(FieldType)):
        raise UsageError(f'the column {name} has the unknown type "{column.type}". {choices(column.type, types)}')
    try:
        parse_path(column.path)
    except ValueError as error:
        raise UsageError(
            f'the path of the column {name} cannot be read at "{error}". A path names one value, like .spec.node, '
            '.status.conditions[type=Ready].status or .metadata.labels["example.org/rack"].'
        ) from None
    return Field(name, cast(FieldType, column.type), (column.path,))
