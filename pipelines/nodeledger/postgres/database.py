"""A connection to PostgreSQL through ADBC. Its DB-API layer is passed over, since that takes a second to import."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

import pyarrow as pa

from nodeledger.errors import NodeledgerError
from nodeledger.package_data import statement
from nodeledger.postgres.address import Address
from nodeledger.warehouse.engine import identifier

try:
    import adbc_driver_manager as adbc
    import adbc_driver_postgresql
except ModuleNotFoundError:
    raise NodeledgerError("sync needs the postgres extra. Install nodeledger[postgres].") from None

TEMPORARY = "pg_temp"
_WAYS_OUT = {
    "42P07": "sync touches nothing that it did not make, so name another --schema",
    "42723": "sync touches nothing that it did not make, so name another --schema",
    "2BP01": "This release changes its columns: drop your own views of it, run this again, and make them anew",
    "55P03": "Another session holds a lock on the copy. Run this again when it has ended",
}


class Database:
    """Used in a `with` block. What is not committed when that ends is rolled back."""

    def __init__(self, address: Address) -> None:
        self._address, self.schema = address, address.schema
        with self._explained():
            self._database = adbc_driver_postgresql.connect(address.for_libpq())
            try:
                self._connection = adbc.AdbcConnection(self._database)
            except adbc.Error:
                self._database.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with suppress(adbc.Error):
            self._connection.close()
            self._database.close()

    def name(self, name: str) -> str:
        """That of something in the copy's schema, as SQL."""
        return f"{identifier(self.schema)}.{identifier(name)}"

    def begin(self) -> None:
        self.execute(statement("postgres/begin"))

    def execute(self, sql: str) -> int:
        """Returns how many rows the last statement changed."""
        with self._statement() as prepared:
            prepared.set_sql_query(sql)
            return int(prepared.execute_update())

    def batches(self, query: str) -> Iterator[pa.RecordBatch]:
        with self._statement() as prepared:
            prepared.set_sql_query(query)
            with pa.RecordBatchReader.from_stream(prepared.execute_query()[0]) as reader:
                yield from reader

    def records(self, query: str) -> list[dict[str, Any]]:
        return [record for batch in self.batches(query) for record in batch.to_pylist()]

    def append(self, table: str, batch: pa.RecordBatch, schema: str | None = None) -> None:
        options = {
            "adbc.ingest.target_db_schema": schema or self.schema,
            "adbc.ingest.target_table": table,
            "adbc.ingest.mode": "adbc.ingest.mode.append",
        }
        with self._statement() as prepared:
            prepared.set_options(**options)
            prepared.bind(batch)
            prepared.execute_update()

    @contextmanager
    def _statement(self) -> Iterator[adbc.AdbcStatement]:
        with self._explained(), adbc.AdbcStatement(self._connection) as prepared:
            yield prepared

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """The driver's message repeats the statement, and its later lines may quote a row."""
        try:
            yield
        except (adbc.Error, OSError, pa.ArrowException) as error:
            text = self._address.without_secrets(str(error))
            found = re.findall(r"(?:Failed to connect|\bERROR|\bFATAL): +(.*)", text)
            cause = found[-1] if found else text if "[libpq]" not in text else "the connection was lost"
            way_out = _WAYS_OUT.get(getattr(error, "sqlstate", None) or "")
            raise NodeledgerError(f"PostgreSQL: {cause.rstrip('. ')}.{f' {way_out}.' if way_out else ''}") from None
