"""A custom kind: one that a config declares. The warehouse keeps its declaration, and each of its snapshots has it."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from nodeledger.errors import UsageError

FieldType = Literal["text", "int", "float", "bool", "timestamp", "quantity", "json"]


class Field(Struct, frozen=True):
    name: str
    type: FieldType
    paths: tuple[str, ...]
    """The one that it is read from, then any that it was read from before."""


class Declaration(Struct, frozen=True):
    name: str
    api_kind: str
    group: str
    version: str
    plural: str
    is_namespaced: bool
    table: str
    fields: tuple[Field, ...]

    @property
    def relations(self) -> set[str]:
        """The names that it takes in SQL."""
        return {self.table + ending for ending in ("", "_history", "_at", "_documents")}


Declarations = tuple[Declaration, ...]


def merged(stored: Declarations, given: Iterable[Declaration], *, is_newer: bool = True) -> Declarations:
    """The stored ones, with what the given ones add. Nothing is ever taken away. Raises UsageError if they conflict.

    A snapshot's declaration is not newer, so it only adds, and two collectors do not take turns at changing a path.
    """
    found = {each.name: each for each in stored}
    for new in given:
        for other in found.values():
            if other.name != new.name and (shared := other.relations & new.relations):
                raise UsageError(
                    f'the custom kind {new.name}: the name "{min(shared)}" is taken by the kind {other.name}, whose '
                    f'history the warehouse keeps. Call this one name = "{other.name}" to go on with that history, or '
                    'give it another table, such as table = "new_' + new.table + '".'
                )
        found[new.name] = _extended(found[new.name], new, is_newer) if new.name in found else new
    return tuple(found.values())


def _extended(old: Declaration, new: Declaration, is_newer: bool) -> Declaration:
    settings = {"group": "group", "table": "table", "is_namespaced": "namespaced"}
    for attribute, setting in settings.items():
        if (had := getattr(old, attribute)) != getattr(new, attribute):
            raise UsageError(
                f"the custom kind {new.name}: the name is taken by a kind that the warehouse keeps with {setting} = "
                f"{str(had).lower() if isinstance(had, bool) else repr(had)}. Put that back, or keep this one beside "
                f'it, such as with name = "New{new.name}", kind = "{new.api_kind}" and table = "new_{old.table}".'
            )
    fields = {field.name: field for field in old.fields}
    for field in new.fields:
        was = fields.get(field.name, field)
        if was.type != field.type:
            raise UsageError(
                f'the custom kind {new.name}: the column {field.name} is stored as "{was.type}", and its type cannot '
                f'change to "{field.type}". Put the type back, or give the column a new name, such as {field.name}_2. '
                "The old one then keeps its past."
            )
        paths = field.paths + was.paths if is_newer else was.paths + field.paths
        fields[field.name] = replace(field, paths=tuple(dict.fromkeys(paths)))
    return replace(new if is_newer else old, fields=tuple(fields.values()))
