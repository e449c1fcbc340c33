"""Running a user's SQL so that it can read anything and write nothing."""

import re

import duckdb
from duckdb import DuckDBPyRelation as Relation

from nodeledger.analytics.connection import Reader
from nodeledger.errors import NodeledgerError
from nodeledger.warehouse.engine import Connection, scalar
from nodeledger.warehouse.read_only import refuse_writes

_ABOUT_THE_CATALOG = re.compile(
    r"\b(?:show|describe|information_schema|duckdb_\w+|pragma\w*|pg_\w+|sqlite_\w+|query_table)\b", re.I
)


def run_read_only(reader: Reader, sql: str, *, as_relation: bool = False) -> Connection | Relation:
    """Execute the statements, and return the connection with the last one's result, or a relation that gives it."""
    run = Connection.sql if as_relation else Connection.execute
    try:
        refuse_writes(reader.connection, sql)
        connection = reader.complete() if _ABOUT_THE_CATALOG.search(sql) else reader.prepared(sql)
        if not scalar(connection, "select current_setting('lock_configuration')"):
            connection.execute("set lock_configuration = true")
        with reader.user_views(sql):
            try:
                return run(connection, sql)
            except duckdb.CatalogException:  # With every name in place, DuckDB suggests the nearest.
                return run(reader.complete(), sql)
    except duckdb.Error as error:
        raise NodeledgerError(f"the query failed. {error}") from None
