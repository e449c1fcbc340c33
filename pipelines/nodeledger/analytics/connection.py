"""DuckDB connections over one manifest of a warehouse."""

import tempfile
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

import duckdb

from nodeledger.analytics import distributions
from nodeledger.config import NO_CONFIG, Config, ConfigSource, read_config
from nodeledger.declaration import merged
from nodeledger.errors import IncompleteAnswerWarning, NodeledgerError, UsageError
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import Connection, open_engine
from nodeledger.warehouse.location import Location, Warehouse
from nodeledger.warehouse.sql_folder import read_folder
from nodeledger.warehouse.user_views import UserViews
from nodeledger.warehouse.views import Views


class Reader(Views):
    """The warehouse as it was when this was made. A config adds its `sql_dir`, and the kinds that no load has yet."""

    def __init__(self, warehouse: Location = None, config: Config = NO_CONFIG, *, lazily: bool = True) -> None:
        warehouse = Warehouse(warehouse)
        manifest, self.config, self.folder = warehouse.manifest(), config, read_folder(config)
        with suppress(UsageError):  # Only what writes is refused.
            manifest.custom_kinds = merged(manifest.custom_kinds, config.registry.custom, is_newer=False)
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

    @contextmanager
    def user_views(self, sql: str) -> Iterator[None]:
        """Make those of `sql_dir` that a user's query names. If it fails for a broken one, that file is named."""
        self._create_user_views(sql)
        try:
            yield
        except duckdb.CatalogException as error:
            if cause := self._user_views.cause_of(error):
                raise NodeledgerError(cause) from None
            if self.folder.error:
                raise NodeledgerError(f"{self.folder.error} {error}") from None
            raise

    def complete(self) -> Connection:
        """The connection, with everything and its comments."""
        catalog.comment(self._install(catalog.everything(self.registry)), self.registry)
        self._user_views.create(self.folder.views)
        return self.connection

    def broken_views(self) -> list[str]:
        """Of those that have been tried."""
        return list(self._user_views.errors.values())

    def _create_user_views(self, sql: str) -> None:
        self._user_views.create(catalog.words_in(sql))

    @cached_property
    def _user_views(self) -> UserViews:
        return UserViews(self.folder.views, catalog.names(self.registry), self.prepared)


def connect(warehouse: Location = None, config: ConfigSource = None) -> Connection:
    """A DuckDB connection with every table, view and macro, and the views of the config's `sql_dir`.

    It shows the warehouse as it is now and holds up no load. Connect again to see later loads: the files that they
    replace are kept for an hour.
    """
    reader = Reader(warehouse, read_config(config))
    connection = reader.complete()
    for message in filter(None, (reader.folder.error, *reader.broken_views())):
        warnings.warn(message, IncompleteAnswerWarning, stacklevel=2)
    return connection


def _spill_folder() -> str:
    """DuckDB makes it only if a query outgrows memory. Its own choice is the working directory."""
    return f"{tempfile.gettempdir()}/nodeledger-{uuid.uuid4().hex}"
