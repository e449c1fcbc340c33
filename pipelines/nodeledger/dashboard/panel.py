"""A panel: a title, its rows as a chart or a table, and their CSV and SQL."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from functools import partial

import streamlit as st

from nodeledger.dashboard import markup
from nodeledger.dashboard.scope import Scope, link
from nodeledger.dashboard.source import Row, Value, fetch, query_csv
from nodeledger.warehouse.catalog import read_header

_TABLE_ROWS = 100
_REACHES = (timedelta(days=1), timedelta(days=14))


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
def panel(scope: Scope, name: str, title: str, **values: Value) -> Iterator[list[Row]]:
    """Yield the rows of a file of `sql/panels/`, inside its frame."""
    with _query_frame(scope, name, title, values):
        yield scope.rows(name, **values)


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
    newest_first: bool = False,
) -> None:
    """The first rows as a table. If they are `newest_first`, only as much of the window is read as fills it."""
    with _query_frame(scope, name, title, values):
        starts = [scope.stop - reach for reach in _REACHES if newest_first and scope.stop - reach > scope.start]
        for start in (*starts, scope.start):
            rows = fetch(scope.reader, f"{scope.sql(name, **values, start=start)}limit {_TABLE_ROWS + 1}")
            if len(rows) > _TABLE_ROWS:
                break
        if not rows:
            st.text(empty)
            return
        cluster = partial(_cluster, scope, "state" not in columns)
        st.html(markup.table(rows[:_TABLE_ROWS], columns, {"cluster": cluster, **cells}, height))
        if len(rows) > _TABLE_ROWS:
            st.html(markup.note(f"These are the first {_TABLE_ROWS} rows. The CSV has them all."))


def _query_frame(scope: Scope, name: str, title: str, values: Mapping[str, Value]) -> AbstractContextManager[None]:
    sql = scope.sql(name, **values)
    bare = re.sub(r"\A(--.*\n)+", "", sql)  # On a command line, a leading comment would be taken for an option.
    return frame(name, title, read_header(sql)[0], partial(query_csv, scope.reader.warehouse, sql), bare)


def _cluster(scope: Scope, flag_stale: bool, row: Row) -> str:
    """A link to its timeline. What a stale cluster's row says may be over."""
    cell = markup.anchor(markup.name(row["cluster"], 22), link("timeline", show=row["cluster"]))
    return (
        f"{cell}<small>{markup.badge('stale', 'bad')}</small>" if flag_stale and row["cluster"] in scope.stale else cell
    )
