"""DuckDB connections over one manifest of a warehouse."""

import tempfile
import uuid

from nodeledger.analytics import distributions
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import Connection, open_engine
from nodeledger.warehouse.location import Location, Warehouse
from nodeledger.warehouse.views import Views


class Reader(Views):
    """The warehouse as it was when this was made."""

    def __init__(self, warehouse: Location = None, *, lazily: bool = True) -> None:
        warehouse = Warehouse(warehouse)
        manifest = warehouse.manifest()
        connection = open_engine(temp_directory=_spill_folder(), parquet_metadata_cache=True)
        warehouse.storage.attach(connection)
        super().__init__(warehouse, manifest, connection, lazily=lazily)

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *error: object) -> None:
        self.connection.close()

    def prepared(self, sql: str) -> Connection:
        for name in distributions.named_in(sql) - self._installed:
            distributions.register(self.connection, name)
            self._installed.add(name)
        return super().prepared(sql)

    def complete(self) -> Connection:
        """The connection, with everything and its comments."""
        catalog.comment(self._install(catalog.everything()))
        return self.connection


def connect(warehouse: Location = None) -> Connection:
    """A DuckDB connection with every table, view and macro.

    It shows the warehouse as it is now and holds up no load. Connect again to see later loads: the files that they
    replace are kept for an hour.
    """
    return Reader(warehouse).complete()


def _spill_folder() -> str:
    """DuckDB makes it only if a query outgrows memory. Its own choice is the working directory."""
    return f"{tempfile.gettempdir()}/nodeledger-{uuid.uuid4().hex}"
