"""DuckDB connections over one manifest of a warehouse."""

import tempfile
import uuid
from functools import partial

from nodeledger.tables import HISTORY, Table
from nodeledger.warehouse import catalog, confirmations, landmarks
from nodeledger.warehouse.confirmations import Confirmation
from nodeledger.warehouse.engine import Connection, literal, open_engine, scan, timestamp
from nodeledger.warehouse.location import Location, Warehouse
from nodeledger.warehouse.manifest import DataFile, for_scan
from nodeledger.warehouse.stored import has_future, latest_state, stored_rows, until_now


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
        for name in (name for name in names if name not in self._installed):
            if name.endswith("_at") and (table := name.removesuffix("_at")) in HISTORY:
                self.connection.execute(catalog.at_macro(table, self._files_ending_after_moment(HISTORY[table])))
            elif name == "ledger_landmarks" and (cache := landmarks.cached(self.warehouse, self.manifest)):
                rows = scan(self.warehouse.storage.url(file.name) for file in cache)
                self.connection.execute(f"create macro {name}() as table {rows}")
            elif name == "watch_confirmations" and (confirmed := self._confirmations()):
                columns = ", ".join(Confirmation._fields)
                self.connection.execute(f"create macro {name}() as table from (values {confirmed}) as given({columns})")
            else:
                catalog.install(self.connection, [name], self._source)
            self._installed.add(name)
        return self.connection

    def _confirmations(self) -> str:
        return ", ".join(
            f"({literal(self.manifest.name_now(cluster))}, {timestamp(taken_at)}, {timestamp(confirmed_at)})"
            for cluster, taken_at, confirmed_at in confirmations.read(self.warehouse.storage)
        )

    def _files_ending_after_moment(self, table: Table) -> str:
        """DuckDB applies a filter on the file's name before it opens the file, so T_at never fetches older ones."""
        if has_future(self.manifest):
            return f"({self._source(table, True)})"
        files = self._files(table.name)
        ends = ", ".join(timestamp(file.high) if file.high else "'infinity'::timestamptz" for file in files)
        names = ", ".join(literal(file.name.rpartition("/")[2]) for file in files)
        is_needed = f"[{ends}][list_position([{names}], parse_filename(filename))] > utc(moment)"
        return f"({stored_rows(self.warehouse.storage, self.manifest, table, files, is_needed)})"

    def _files(self, table: str) -> list[DataFile]:
        """The current file comes first, since DuckDB opens the first for its schema."""
        return [*self.manifest.current(table), *self.manifest.select(table, current=False)]

    def _source(self, table: Table, whole: bool) -> str:
        if not whole:
            return latest_state(self.manifest, table, partial(self._stored, table))
        return until_now(self.manifest, table, self._stored(table, True))

    def _stored(self, table: Table, whole: bool) -> str:
        files = for_scan(self._files(table.name)) if whole else self.manifest.current(table.name)
        if not any(file.rows for file in files):
            files = []  # When DuckDB knows that a table is empty, it drops all that is joined to it from the plan.
        return stored_rows(self.warehouse.storage, self.manifest, table, files)


def connect(warehouse: Location = None) -> Connection:
    """A DuckDB connection with every table, view and macro.

    It shows the warehouse as it is now and holds up no load. Connect again to see later loads: the files that they
    replace are kept for an hour.
    """
    return Reader(warehouse).complete()


def _spill_folder() -> str:
    """DuckDB makes it only if a query outgrows memory. Its own choice is the working directory."""
    return f"{tempfile.gettempdir()}/nodeledger-{uuid.uuid4().hex}"
