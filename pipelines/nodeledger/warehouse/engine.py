"""DuckDB, set up the same way everywhere, and the only places where a value becomes SQL text."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

import duckdb

from nodeledger.tables import Table

Connection = duckdb.DuckDBPyConnection


def open_engine(**settings: Any) -> Connection:
    """An in-memory database in UTC that downloads nothing."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, **settings})
    connection.execute("set global timezone = 'UTC'; set enable_progress_bar = false")
    return connection


def literal(text: str) -> str:
    """For the statements that take no parameters, such as a view's definition."""
    return "'" + text.replace("'", "''") + "'"


def timestamp(time: datetime) -> str:
    return f"timestamptz {literal(time.isoformat())}"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def scan(urls: Iterable[str], *, by_name: bool = False) -> str:
    """A query for the rows of some Parquet files. A folder named `cluster=1` must not override their columns."""
    options = "hive_partitioning = false" + ", union_by_name = true" * by_name
    return f"select * from read_parquet([{', '.join(map(literal, urls))}], {options})"


def no_rows(table: Table) -> str:
    """A query with the table's columns and no rows."""
    return f"select {', '.join(f'null::{c.sql_type} as {identifier(c.name)}' for c in table.columns)} where false"


def scalar(connection: Connection, query: str, parameters: object = None) -> Any:
    return connection.execute(query, parameters).fetchall()[0][0]


def records(connection: Connection, query: str, parameters: object = None) -> list[dict[str, Any]]:
    result = connection.execute(query, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]
