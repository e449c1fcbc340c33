"""The panels' rows. One drawing of a page reads one manifest, and results are kept until the next load."""

import csv
import io
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from string import Template
from typing import Any

import streamlit as st

from nodeledger.analytics.connection import Reader
from nodeledger.cells import csv_cell
from nodeledger.resources import statement
from nodeledger.times import rfc3339
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import Connection, literal, records, scan
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.manifest import Manifest

Row = dict[str, Any]
Value = str | datetime | timedelta | list[str]
FRESH_SECONDS = 60
"""How long a result may be shown without a new load, since ages and staleness follow the clock."""


class PageReader(Reader):
    """Two views go through every node that ever was. Each load publishes their rows, so those are read instead."""

    def _install(self, names: list[str]) -> Connection:
        if self.manifest.catalog == catalog.digest():  # Otherwise another release's views made them.
            for name in {"node_lifetimes", "churn_daily"}.intersection(names) - self._installed:
                urls = (self.warehouse.storage.url(file.name) for file in self._files(name))
                self.connection.execute(f"create view {name} as {scan(urls)}")
                self._installed.add(name)
        return super()._install(names)


def panel_sql(name: str, **values: Value) -> str:
    """A file of `sql/panels/` with its values written in, so that the text shown is the text that ran."""
    return Template(statement(f"panels/{name}")).substitute({key: _constant(value) for key, value in values.items()})


def version(manifest: Manifest) -> str:
    """A warehouse that is made anew counts its generations from the start again."""
    return f"{manifest.generation} {manifest.committed_at}"


def fetch(reader: Reader, sql: str) -> list[Row]:
    return _fetch(reader, version(reader.manifest), sql)


def query_csv(warehouse: Warehouse, sql: str) -> bytes:
    with PageReader(warehouse) as reader:
        result = reader.query(sql)
        return as_csv([column[0] for column in result.description], result.fetchall())


def as_csv(names: Sequence[str], rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(csv_cell, row) for row in (names, *rows))
    return text.getvalue().encode()


@st.cache_data(ttl=FRESH_SECONDS, max_entries=200, show_spinner=False)
def _fetch(_reader: Reader, version: str, sql: str) -> list[Row]:
    return records(_reader.prepared(sql), sql)


def _constant(value: Value) -> str:
    match value:
        case datetime():
            return f"timestamptz '{rfc3339(value)}'"
        case timedelta():
            return f"to_seconds({int(value.total_seconds())})"
        case list():
            return f"[{', '.join(map(_constant, value))}]"
    return " || chr(0) || ".join(map(literal, value.split("\0")))
