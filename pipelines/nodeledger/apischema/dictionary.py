"""The data dictionary: every table, view and macro, from their own declarations."""

from collections.abc import Iterator

from nodeledger.apischema.coverage import homes
from nodeledger.apischema.export import NEVER_NULL
from nodeledger.apischema.markdown import code, page, table, text
from nodeledger.tables import HISTORY, PUBLIC, SUMMARIES, Table
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import Connection, no_rows, open_engine

_INTRODUCTION = """\
# Tables, views and macros

This page is the output of `nodeledger schema docs`. To change it, change `schemas/tables/` or the headers in `sql/`.

Read a history table `T` as `T` (the latest known state), `T_history` (every version) or `T_at(time)`. A version holds
from `valid_from` up to, but not including, `valid_to`. An absent value is NULL, and a required column never is.
A field is the place in the API's document that a column holds; columns with none are computed."""


def dictionary() -> str:
    with open_engine() as connection:
        catalog.install(connection, catalog.everything(), lambda stored, whole: no_rows(stored))
        return page([_INTRODUCTION, *_tables(), *_views(connection), *_macros(connection)])


def _tables() -> Iterator[str]:
    others = [stored for name, stored in PUBLIC.items() if name not in HISTORY]
    for title, tables in (("History tables", list(HISTORY.values())), ("Other tables", others)):
        yield f"## {title}"
        for stored in tables:
            yield f"### {stored.name}"
            yield text(stored.doc)
            yield table(["column", "type", "required", "field", "description"], _columns(stored))


def _columns(stored: Table) -> Iterator[list[str]]:
    fields = {home: path for path, home in homes().items() if not home.endswith(".extra")}
    for column in stored.columns:
        path = stored.source + column.path if column.path else fields.get(f"{stored.name}.{column.name}", "")
        yield [
            code(column.name),
            _short(column.sql_type),
            "yes" if column.name in NEVER_NULL else "",
            "derived" if column.derived else code(path),
            text(column.doc),
        ]


def _views(connection: Connection) -> Iterator[str]:
    yield "## Views"
    docs = catalog.column_docs(connection)
    for name, view in catalog.definitions().items():
        if view.is_view:
            types = connection.execute("select name, type from pragma_table_info(?)", [name]).fetchall()
            yield f"### {name}"
            yield text(view.doc) + (f" Also published as `parquet/{name}/`." if name in SUMMARIES else "")
            rows = ([code(column), _short(sql_type), text(docs[name][column])] for column, sql_type in types)
            yield table(["column", "type", "description"], rows)


def _macros(connection: Connection) -> Iterator[str]:
    query = "select function_name, parameters from duckdb_functions() where not internal order by all"
    calls: dict[str, list[str]] = {}
    for name, parameters in connection.execute(query).fetchall():
        calls.setdefault(name, []).append(code(f"{name}({', '.join(parameters)})"))
    yield "## Macros"
    for name, macro in catalog.definitions().items():
        if not macro.is_view and name.removesuffix("_at") not in HISTORY:
            yield f"### {name}"
            yield f"{' or '.join(calls[name])}: {text(macro.doc)}"
            if macro.column_docs:
                yield table(["column", "description"], ([code(c), text(doc)] for c, doc in macro.column_docs.items()))


def _short(sql_type: str) -> str:
    return text(sql_type.replace("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ"))
