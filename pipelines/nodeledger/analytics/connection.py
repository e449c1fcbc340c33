"""DuckDB connections over one manifest of a warehouse."""

from nodeledger.tables import Table
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import Connection, open_engine, scan
from nodeledger.warehouse.location import Location, Warehouse


class Reader:
    """The warehouse as it was when this was made. Binding a view takes time, so each is made when first needed."""

    def __init__(self, warehouse: Location = None) -> None:
        self.warehouse = Warehouse(warehouse)
        self.manifest = self.warehouse.manifest()
        self.connection = open_engine(temp_directory=_spill_folder(), parquet_metadata_cache=True)
        self.warehouse.storage.attach(self.connection)
        self._installed: set[str] = set()

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *error: object) -> None:
        self.connection.close()

    def prepared(self, sql: str) -> Connection:
        """The connection, with every table, view and macro that `sql` names."""
        return self._install(catalog.needed_by(sql))

    def complete(self) -> Connection:
        """The connection, with everything and its comments."""
        catalog.comment(self._install(catalog.everything()))
        return self.connection

    def query(self, sql: str, parameters: object = None) -> Connection:
        return self.prepared(sql).execute(sql, parameters)

    def _install(self, names: list[str]) -> Connection:
        catalog.install(self.connection, [name for name in names if name not in self._installed], self._source)
        self._installed.update(names)
        return self.connection

    def _source(self, table: Table, whole: bool) -> str:
        files = self.manifest.select(table.name) if whole else self.manifest.current(table.name)
        return scan(self.warehouse.storage.url(file.name) for file in files)


def connect(warehouse: Location = None) -> Connection:
    """A DuckDB connection with every table, view and macro.

    It shows the warehouse as it is now and holds up no load. Connect again to see later loads: the files that they
    replace are kept for an hour.
    """
    return Reader(warehouse).complete()


def _spill_folder() -> str:
    """DuckDB makes it only if a query outgrows memory. Its own choice is the working directory."""
    import tempfile
    import uuid

    return f"{tempfile.gettempdir()}/nodeledger-{uuid.uuid4().hex}"
