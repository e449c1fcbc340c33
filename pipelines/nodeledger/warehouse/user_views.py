"""The views of the config's `sql_dir`, on a connection. Each fails alone, or with those that read it."""

import re
from collections.abc import Callable, Iterable, Mapping

import duckdb

from nodeledger.errors import without_excerpt
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import Connection, identifier, literal
from nodeledger.warehouse.sql_folder import SqlFile


class UserViews:
    def __init__(self, views: Mapping[str, SqlFile], taken: set[str], prepared: Callable[[str], Connection]) -> None:
        """`prepared` gives a connection that has the catalog's part of what a query needs."""
        self._views, self._taken, self._prepared = views, taken, prepared
        self._tried: set[str] = set()
        self.errors: dict[str, str] = {}

    def create(self, names: Iterable[str]) -> None:
        """Those of the names that are views, each after those that it reads."""
        for name in names:
            if name in self._views and name not in self._tried:
                self._tried.add(name)
                if error := self._create(name, self._views[name]):
                    self.errors[name] = error

    def cause_of(self, error: Exception) -> str | None:
        """The error of the view that a query failed for the lack of."""
        missing = re.search(r'with name "?(\w+)"? does not exist', str(error))
        return self.errors.get(missing[1].lower()) if missing else None

    def _create(self, name: str, view: SqlFile) -> str:
        if name in self._taken:
            return view.blame(f'the name "{name}" is taken, so the file is not used. Rename it.')
        if view.error:
            return view.error
        self.create(catalog.words_in(view.sql))
        quoted = identifier(name)
        try:
            connection = self._prepared(view.sql).execute(f"create or replace view {quoted} as {view.sql}")
            connection.execute(f"comment on view {quoted} is {literal(view.doc)}")
        except duckdb.Error as error:
            return view.blame(self.cause_of(error) or without_excerpt(error))
        return ""
