"""The views and macros over the stored tables: the same in `sql`, `connect()` and the DuckDB file.

A file in one of LAYERS, other than a fact, is one `create` statement under a header. The header's first paragraph is
the object's comment, and a line `-- column_name: text` is that column's. A column with no such line means what
`schemas/catalog.toml` says, or what it does in `nodes` or `snapshots`. A macro is a private helper unless its header
says `visibility: public`. What an object needs is found from the names in its text.

A function that takes a registry gives the built-in catalog without one. No file of ours can name a custom table.
"""

import re
from collections.abc import Callable, Collection, Iterable
from functools import cache
from typing import NamedTuple

import msgspec
from xxhash import xxh3_64_hexdigest

from nodeledger.package_data import LAYERS, names_in, read_header, schema_data, statement
from nodeledger.registry import Registry, built_in
from nodeledger.tables import TABLES, Table
from nodeledger.warehouse.engine import Connection, identifier, literal, timestamp
from nodeledger.warehouse.facts import BEGINNING, END, Fact, facts, within_macro
from nodeledger.warehouse.rebuild import documents_macro, node_objects_macro, row_json

Source = Callable[[Table, bool], str]
"""Gives the query for a table's stored rows: all of them if the flag is set, otherwise the open ones."""

_COMMENT_OR_WORD = re.compile(r"--[^\n]*|'(\w+_history)'|'[^']*'|([a-z_]\w*)")


class Definition(NamedTuple):
    name: str
    sql: str
    doc: str
    column_docs: dict[str, str]
    is_view: bool
    is_public: bool = True
    layer: str = "record"


def definitions(registry: Registry | None = None) -> dict[str, Definition]:
    """Every view and macro, the generated ones included."""
    return _definitions(registry or built_in())


@cache
def _definitions(registry: Registry) -> dict[str, Definition]:
    found = {}
    for layer in (layer for layer in LAYERS if layer != "facts"):
        for name in names_in("sql", layer):
            sql = statement(f"{layer}/{name}")
            (doc, lines), is_view = read_header(sql), f"create view {name} " in sql
            is_public = lines.pop("visibility", "") == "public" or is_view
            found[name] = Definition(name, sql, doc, lines, is_view, is_public, layer)
    for fact in facts().values():
        found |= {each.name: each for each in _of_fact(fact)}
    tables = (
        f"({literal(kind.name)}, {literal(table.name)}, {table is kind.root})"
        for kind in registry.kinds.values()
        for table in kind.tables
    )
    sql = f"create macro kind_tables() as table from (values {', '.join(tables)}) as given(kind, table_name, is_root)"
    found["kind_tables"] = _helper("kind_tables", sql, "record")
    found["node_objects"] = _helper("node_objects", node_objects_macro(registry.custom), "record")
    for name in registry.history:
        sql = at_macro(name, f"{name}_history")
        found[f"{name}_at"] = Definition(f"{name}_at", sql, f"The rows of {name} at a time.", {}, is_view=False)
    for name, table in registry.append_only.items():
        docs = {column.name: column.doc for column in table.columns}
        sql = f"create view {name} as {_latest(table, f'{name}_history')}"
        found[name] = Definition(name, sql, f"{table.doc} Each as last seen.", docs, is_view=True)
        sql = statement("templates/sightings_at").format(table=name, latest=_latest(table, "seen"))
        found[f"{name}_at"] = Definition(
            f"{name}_at", sql, f"The rows of {name} as known at a time.", {}, is_view=False
        )
    for kind in registry.kinds.values():
        if (name := f"{kind.table}_documents") not in found:
            found[name] = _helper(name, documents_macro(kind), "views")
    for table in (table for table in registry.of_kinds.values() if "extra" in table.names):
        name = f"{table.name}_json"
        found[name] = _helper(name, f"create macro {name}(r) as {row_json(table)}", "scalars")
    return found


def _helper(name: str, sql: str, layer: str) -> Definition:
    return Definition(name, sql, "", {}, is_view=False, is_public=False, layer=layer)


def _of_fact(fact: Fact) -> Iterable[Definition]:
    name, query = fact.name, fact.query
    if fact.time:
        yield _helper(f"computed_{name}", f"create macro computed_{name}(start, stop) as table\n{query}", "facts")
        yield _helper(f"{name}_within", within_macro(fact), "facts")
        query = f"from {name}_within({timestamp(BEGINNING)}, {timestamp(END)})"
    yield Definition(name, f"create view {name} as\n{query}", fact.doc, fact.column_docs, is_view=True, layer="facts")


def at_macro(table: str, versions: str) -> str:
    """The statement that makes `T_at` over a relation with the table's versions, which may use `moment`."""
    return statement("templates/table_at").format(table=table, versions=versions)


def latest_first(table: Table) -> str:
    """The order of one object's sightings in an append-only table."""
    return ", ".join(f"{identifier(name)} desc nulls last" for name in (*table.latest, "seen_at"))


def _latest(table: Table, sightings: str) -> str:
    """Sightings that tie are told apart by their content, so that the order of loading does not choose."""
    order, content = latest_first(table), ", ".join(map(identifier, table.names))
    return f"""select * from {sightings}
        qualify row_number() over (partition by cluster, {table.key} order by {order}, hash({content})) = 1"""


def relations(registry: Registry | None = None) -> dict[str, tuple[Table, bool]]:
    """The names that stored rows are read by, each with its table and whether it has the ended rows too."""
    return _relations(registry or built_in())


@cache
def _relations(registry: Registry) -> dict[str, tuple[Table, bool]]:
    found = {name: (t, t.role != "history") for name, t in registry.public.items() if t.role != "append_only"}
    return found | {f"{name}_history": (table, True) for name, table in registry.of_kinds.items()}


def relation_doc(table: Table, whole: bool) -> str:
    scope = "" if table.role != "history" else " Every version." if whole else " The latest known state."
    return table.doc + (" Every sighting." if table.role == "append_only" else scope)


def names(registry: Registry | None = None) -> set[str]:
    """Those that are taken."""
    return {*(registry or built_in()).tables, *relations(registry), *definitions(registry)}


def words_in(sql: str) -> list[str]:
    """Those that may be names. A history table may be named in quotes, for query_table."""
    return [word for word in dict.fromkeys(map("".join, _COMMENT_OR_WORD.findall(sql.lower()))) if word]


def names_used(sql: str, registry: Registry | None = None) -> list[str]:
    """The relations, views and macros that a text names."""
    known = definitions(registry), relations(registry)
    return [word for word in words_in(sql) if any(word in each for each in known)]


@cache
def _needs(name: str, registry: Registry) -> list[str]:
    definition = definitions(registry)[name]
    return names_used(definition.sql, None if definition == definitions().get(name) else registry)


def needed_by(sql: str, registry: Registry | None = None, *, apart_from: Collection[str] = ()) -> list[str]:
    """The relations, views and macros that a query may use, each after those that it needs."""
    ordered: list[str] = []
    seen = set(apart_from)

    def visit(names: Iterable[str]) -> None:
        for name in names:
            if name not in seen:
                seen.add(name)
                if name in definitions(registry):
                    visit(_needs(name, registry or built_in()))
                ordered.append(name)

    visit(names_used(sql, registry))
    return ordered


def histories_of(fact: Fact) -> list[str]:
    """The relations with the clusters' past that a fact's own query reads."""
    names = needed_by(fact.query, apart_from=facts().keys() | {f"{name}_within" for name in facts()})
    histories = {"snapshots", *(f"{table}_history" for table in built_in().of_kinds)}
    return [name for name in names if name in histories]


def tables_of(fact: Fact) -> list[str]:
    """The tables behind those relations."""
    return [relations()[name][0].name for name in histories_of(fact)]


@cache
def digest() -> str:
    """Changes when a release changes a table, a view or a macro, so that what was made from them is made again."""
    return xxh3_64_hexdigest(msgspec.json.encode([TABLES, definitions(), facts()]))


def digest_with(registry: Registry) -> str:
    """The same for what has the custom tables too, as the facts do not."""
    return digest() + xxh3_64_hexdigest(msgspec.json.encode(registry.custom)) * bool(registry.custom)


def everything(registry: Registry | None = None) -> list[str]:
    return needed_by(" ".join([*relations(registry), *definitions(registry)]), registry)


def install(
    connection: Connection,
    names: Iterable[str],
    source: Source,
    registry: Registry | None = None,
    *,
    lazily: bool = False,
) -> None:
    """Create these relations, views and macros, in this order. Lazily, a view is only bound when it is used."""
    statements, defined = [], definitions(registry)
    for name in names:
        view = f"create view {name} "
        sql = defined[name].sql if name in defined else f"{view}as {source(*relations(registry)[name])}"
        statements.append(sql.replace(view, f"{view}with (defer_binding) ", 1) if lazily else sql)
    connection.execute("\n;\n".join(statements))


def usual_docs() -> dict[str, str]:
    """What a column of a view means if the header does not say."""
    docs = {column.name: column.doc for table in ("snapshots", "nodes") for column in TABLES[table].columns}
    shared: dict[str, str] = schema_data("catalog")["view_columns"]
    return docs | shared


def column_docs(connection: Connection) -> dict[str, dict[str, str]]:
    """For each view of a fully installed catalog, the comment on each column. KeyError names one that has none."""
    usual = usual_docs()
    views = connection.execute("""
        select table_name, list(column_name order by column_index) from duckdb_columns()
        where database_name = current_database() and schema_name = 'main' group by all
    """)
    return {
        view: {name: definitions()[view].column_docs.get(name) or usual[name] for name in names}
        for view, names in views.fetchall()
        if view in definitions()
    }


def comment(connection: Connection, registry: Registry, real_tables: Iterable[str] = ()) -> None:
    """Put a comment on everything in a fully installed catalog, and on each of its columns."""
    statements, views = [], column_docs(connection)

    def describe(kind: str, name: str, doc: str, columns: dict[str, str]) -> None:
        statements.append(f"comment on {kind} {name} is {literal(doc)}")
        statements.extend(f"comment on column {name}.{identifier(c)} is {literal(text)}" for c, text in columns.items())

    for name, (table, whole) in relations(registry).items():
        docs = {column.name: column.doc for column in table.columns}
        describe("table" if name in real_tables else "view", name, relation_doc(table, whole), docs)
    for name, definition in definitions(registry).items():
        if definition.is_view:
            describe("view", name, definition.doc, views[name])
        elif definition.is_public:
            describe("macro table" if re.search(r"\bas table\b", definition.sql) else "macro", name, definition.doc, {})
    connection.execute(";\n".join(statements))
