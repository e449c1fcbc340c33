"""The views and macros over the stored tables: the same in `sql`, `connect()` and the DuckDB file.

A file in `sql/views/` or `sql/macros/` is one `create` statement under a header. The header's first paragraph is the
object's comment, and a line `-- column_name: text` is that column's. A column with no such line means what it does in
`nodes` or `snapshots`. What an object needs is found from the names in its text.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache
from itertools import takewhile
from typing import NamedTuple

import msgspec
from xxhash import xxh3_64_hexdigest

from nodeledger.kinds import KINDS
from nodeledger.package_data import names_in, statement
from nodeledger.tables import APPEND_ONLY, HISTORY, OF_KINDS, PUBLIC, TABLES, Table
from nodeledger.warehouse.engine import Connection, identifier, literal
from nodeledger.warehouse.rebuild import documents_macro, row_json

Source = Callable[[Table, bool], str]
"""Gives the query for a table's stored rows: all of them if the flag is set, otherwise the open ones."""

_HEADER = re.compile(r"\A(--.*\n)+")
_COLUMN_LINE = re.compile(r"(\w+): (.+)")
_COMMENT_OR_WORD = re.compile(r"--[^\n]*|'[^']*'|([a-z_]\w*)")


class Definition(NamedTuple):
    name: str
    sql: str
    doc: str
    column_docs: dict[str, str]
    is_view: bool


def read_header(sql: str) -> tuple[str, dict[str, str]]:
    """The first paragraph of a SQL file's header, and its `name: text` lines."""
    lines = [line[2:].strip() for line in takewhile(lambda line: line.startswith("--"), sql.splitlines())]
    doc = " ".join(takewhile(lambda line: line and not _COLUMN_LINE.fullmatch(line), lines))
    return doc, {match[1]: match[2] for line in lines if (match := _COLUMN_LINE.fullmatch(line))}


def without_header(sql: str) -> str:
    return _HEADER.sub("", sql)


@cache
def definitions() -> dict[str, Definition]:
    """Every view and macro, `T_at` included."""
    found = {}
    for folder in ("macros", "views"):
        for name in names_in("sql", folder):
            sql = statement(f"{folder}/{name}")
            found[name] = Definition(name, sql, *read_header(sql), is_view=folder == "views")
    for name in HISTORY:
        sql = at_macro(name, f"{name}_history")
        found[f"{name}_at"] = Definition(f"{name}_at", sql, f"The rows of {name} at a time.", {}, is_view=False)
    for name, table in APPEND_ONLY.items():
        docs = {column.name: column.doc for column in table.columns}
        sql = f"create view {name} as {_latest(table, f'{name}_history')}"
        found[name] = Definition(name, sql, f"{table.doc} Each as last seen.", docs, is_view=True)
        sql = statement("sightings_at").format(table=name, latest=_latest(table, "seen"))
        found[f"{name}_at"] = Definition(
            f"{name}_at", sql, f"The rows of {name} as known at a time.", {}, is_view=False
        )
    for kind in KINDS.values():
        name, doc = f"{kind.table}_documents", f"One row per {kind.name} at a time, with its whole document as JSON."
        if name not in found:
            found[name] = Definition(name, documents_macro(kind), doc, {}, is_view=False)
    for table in (table for table in OF_KINDS.values() if "extra" in table.names):
        name, doc = f"{table.name}_json", f"A row of {table.name} in the API's own shape."
        found[name] = Definition(name, f"create macro {name}(r) as {row_json(table)}", doc, {}, is_view=False)
    return found


def at_macro(table: str, versions: str) -> str:
    """The statement that makes `T_at` over a relation with the table's versions, which may use `moment`."""
    return statement("table_at").format(table=table, versions=versions)


def _latest(table: Table, sightings: str) -> str:
    """Sightings that tie are told apart by their content, so that the order of loading does not choose."""
    order = ", ".join(f"{identifier(name)} desc nulls last" for name in (*table.latest, "seen_at"))
    content = ", ".join(map(identifier, table.names))
    return f"""select * from {sightings}
        qualify row_number() over (partition by cluster, {table.key} order by {order}, hash({content})) = 1"""


@cache
def relations() -> dict[str, tuple[Table, bool]]:
    """The names that stored rows are read by, each with its table and whether it has the ended rows too."""
    found = {name: (table, table.role != "history") for name, table in PUBLIC.items() if name not in APPEND_ONLY}
    return found | {f"{name}_history": (table, True) for name, table in OF_KINDS.items()}


def relation_doc(name: str) -> str:
    table, whole = relations()[name]
    scope = "" if table.role != "history" else " Every version." if whole else " The latest known state."
    return table.doc + (" Every sighting." if table.role == "append_only" else scope)


def needed_by(sql: str) -> list[str]:
    """The relations, views and macros that a query may use, each after those that it needs."""
    ordered: list[str] = []
    seen: set[str] = set()

    def visit(text: str) -> None:
        for word in _COMMENT_OR_WORD.findall(text.lower()):
            if word not in seen and (word in definitions() or word in relations()):
                seen.add(word)
                if word in definitions():
                    visit(definitions()[word].sql)
                ordered.append(word)

    visit(sql)
    return ordered


@cache
def digest() -> str:
    """Changes when a release changes a table, a view or a macro, so that what was made from them is made again."""
    return xxh3_64_hexdigest(msgspec.json.encode([TABLES, definitions()]))


def everything() -> list[str]:
    return needed_by(" ".join([*relations(), *definitions()]))


def install(connection: Connection, names: Iterable[str], source: Source, *, lazily: bool = False) -> None:
    """Create these relations, views and macros, in this order. Lazily, a view is only bound when it is used."""
    for name in names:
        view = f"create view {name} "
        sql = definitions()[name].sql if name in definitions() else f"{view}as {source(*relations()[name])}"
        connection.execute(sql.replace(view, f"{view}with (defer_binding) ", 1) if lazily else sql)


def usual_docs() -> dict[str, str]:
    """What a column of a view means if the header does not say."""
    return {column.name: column.doc for table in ("snapshots", "nodes") for column in TABLES[table].columns}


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


def comment(connection: Connection, real_tables: Iterable[str] = ()) -> None:
    """Put a comment on everything in a fully installed catalog, and on each of its columns."""
    statements, views = [], column_docs(connection)

    def describe(kind: str, name: str, doc: str, columns: dict[str, str]) -> None:
        statements.append(f"comment on {kind} {name} is {literal(doc)}")
        statements.extend(f"comment on column {name}.{identifier(c)} is {literal(text)}" for c, text in columns.items())

    for name, (table, _) in relations().items():
        docs = {column.name: column.doc for column in table.columns}
        describe("table" if name in real_tables else "view", name, relation_doc(name), docs)
    for name, definition in definitions().items():
        if definition.is_view:
            describe("view", name, definition.doc, views[name])
        else:
            describe("macro table" if re.search(r"\bas table\b", definition.sql) else "macro", name, definition.doc, {})
    connection.execute(";\n".join(statements))
