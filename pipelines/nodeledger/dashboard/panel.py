"""A panel: a title, its rows as a chart or a table, and their CSV and SQL."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import streamlit as st

from nodeledger.dashboard import markup
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row, Value, fetch, query_csv
from nodeledger.warehouse.catalog import read_header

_TABLE_ROWS = 100


@contextmanager
def frame(name: str, title: str, about: str, csv: Callable[[], bytes], sql: str | None = None) -> Iterator[None]:
    with st.container(border=True, key=f"panel-{name}", height="stretch", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.subheader(title, anchor=False)
            st.download_button("CSV", csv, f"{name}.csv", "text/csv", f"csv-{name}", on_click="ignore", type="tertiary")
            if sql:
                st.popover("SQL", type="tertiary").code(sql, language="sql", width=760)
        st.html(markup.note(about))
        yield


@contextmanager
def panel(scope: Scope, name: str, title: str, limit: int | None = None, **values: Value) -> Iterator[list[Row]]:
    """Yield the rows of a file of `sql/panels/`, inside its frame. The CSV has them all, whatever the limit."""
    sql = scope.sql(name, **values)
    with frame(name, title, read_header(sql)[0], partial(query_csv, scope.reader.warehouse, sql), sql):
        rows = fetch(scope.reader, f"{sql}limit {limit + 1}" if limit else sql)
        yield rows[:limit]
        if limit and len(rows) > limit:
            st.html(markup.note(f"These are the first {limit} rows. The CSV has them all."))


def table_panel(
    scope: Scope,
    name: str,
    title: str,
    columns: Mapping[str, str],
    cells: Mapping[str, markup.Cell] = {},
    *,
    empty: str,
    height: int = 330,
    values: Mapping[str, Value] = {},
) -> None:
    with panel(scope, name, title, _TABLE_ROWS, **values) as rows:
        if rows:
            st.html(markup.table(rows, columns, cells, height))
        else:
            st.text(empty)
