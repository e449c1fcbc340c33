"""What can be queried in one warehouse, for a reader who has no manual at hand."""

import re
from collections.abc import Iterator

from nodeledger.analytics.connection import Reader
from nodeledger.errors import UsageError, choices
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import identifier


def queryable(reader: Reader) -> Iterator[tuple[str, str, str]]:
    """The name, the sort and the description of each. Of a history table, only the latest state is listed."""
    registry = reader.registry
    for name, table in registry.public.items():
        yield name, "history table" if table.root else "table", table.doc
    for name, each in sorted(catalog.definitions(registry).items()):
        if each.is_public and name.removesuffix("_at") not in registry.of_kinds:
            yield (name, "view", each.doc) if each.is_view else (_signature(each), "macro", each.doc)
    for name, view in reader.folder.views.items():
        yield name, "view", view.doc


def described(reader: Reader, asked: str) -> tuple[str, list[tuple[str, str | None, str | None]]]:
    """Its description, and the name, type and description of each column. A macro's types depend on its arguments."""
    name, registry = asked.partition("(")[0].strip().lower(), reader.registry
    stored = name.removesuffix("_history").removesuffix("_at")
    if table := registry.public.get(name) or registry.of_kinds.get(stored):
        ways = f" {stored} is the latest known state, {stored}_history all of the past, {stored}_at(time) one time."
        return table.doc + ways * bool(table.root), [(each.name, each.sql_type, each.doc) for each in table.columns]
    defined = catalog.definitions(registry).get(name)
    if defined and defined.is_public and not defined.is_view:
        return f"{_signature(defined)}: {defined.doc}", [(each, None, doc) for each, doc in defined.column_docs.items()]
    if defined and defined.is_view:
        doc, docs = defined.doc, catalog.usual_docs() | defined.column_docs
    elif name in reader.folder.views:
        doc, docs = reader.folder.views[name].doc, {}
    else:
        raise UsageError(f'There is no table "{asked}". {choices(name, (each[0] for each in queryable(reader)))}')
    with reader.user_views(name):
        columns = reader.query(f"describe {identifier(name)}").fetchall()
    return doc, [(column, kind, docs.get(column)) for column, kind, *_ in columns]


def _signature(macro: catalog.Definition) -> str:
    found = re.search(rf"create macro {macro.name}\s*(\(.*?\))\s+as\b", macro.sql, re.DOTALL)
    return macro.name + (" ".join(found[1].split()) if found else "()")
