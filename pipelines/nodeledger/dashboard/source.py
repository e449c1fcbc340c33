"""The panels' rows. A request reads one manifest, and results are kept until the next load, or for a minute."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import lru_cache
from typing import Any, TypeVar

import duckdb

from nodeledger.analytics.connection import Reader
from nodeledger.config import NO_CONFIG, Config
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import Connection, records, timestamp
from nodeledger.warehouse.facts import END, Fact, facts, within_kept
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.manifest import Manifest
from nodeledger.warehouse.sql_folder import read_folder
from nodeledger.warehouse.views import stored_until

Row = dict[str, Any]
T = TypeVar("T")
FRESH_SECONDS = 60
"""How long a result may be shown without a new load, since ages and staleness follow the clock."""
# These are small and in nearly every query, so each is worked out once. One may read those before it.
_KEPT = ("cluster_cadence", "clusters", "cluster_tag_periods", "snapshot_steps", "cluster_breaks", "coverage")
# The unfinished day of these facts takes far longer to plan than to work out, so that too is done once.
_KEPT_ENDS = [f"{name}_within" for name in ("condition_episodes", "node_departures", "node_faults", "node_lifetimes")]


class PageReader(Reader):
    """A reader that many threads may use at once."""

    def __init__(self, warehouse: Warehouse, config: Config = NO_CONFIG) -> None:
        super().__init__(warehouse, config)
        self._lock = threading.RLock()
        self._start_afresh()

    def prepared(self, sql: str) -> Connection:
        with self._lock:
            return super().prepared(sql).cursor()

    def _create_user_views(self, sql: str) -> None:
        with self._lock:
            super()._create_user_views(sql)

    def rows(self, sql: str) -> list[Row]:
        return self.remembered(sql, lambda: records(self.prepared(sql), sql))

    def remembered(self, key: str, work: Callable[[], T]) -> T:
        """Panels that ask the same at the same time share one run. The result is shared too: do not change it."""
        with self._lock:
            result: Future[T] = self._result(key)
            is_first = not (result.running() or result.done()) and result.set_running_or_notify_cancel()
        if is_first:
            try:
                result.set_result(work())
            except Exception as error:
                result.set_exception(error)
                self._expires_at = 0.0  # The next request tries again.
        return result.result()

    def follow_clock(self) -> None:
        with self._lock:
            if time.monotonic() > self._expires_at:
                for name in (name for name in _KEPT if name in self._installed):
                    self._keep(name)
                self._start_afresh()

    def _start_afresh(self) -> None:
        self._result: Callable[[str], Future[Any]] = lru_cache(200)(lambda key: Future())
        self._expires_at = time.monotonic() + FRESH_SECONDS

    def _install(self, names: list[str]) -> Connection:
        for name in (name for name in names if name not in self._installed):
            if name in _KEPT:
                self._keep(name)
            else:
                super()._install([name])
                if name in _KEPT_ENDS:
                    self._keep_end(facts()[name.removesuffix("_within")])
            self._installed.add(name)
        return self.connection

    def _keep(self, view: str) -> None:
        sql = catalog.definitions()[view].sql
        self.connection.execute(sql.replace(f"create view {view} ", f"create or replace table {view} ", 1))

    def _keep_end(self, fact: Fact) -> None:
        if not (groups := stored_until(self.manifest, fact)):
            return
        since, table = min(group.since for group in groups), f"end_of_{fact.name}"
        rows = f"from {fact.name}_within({timestamp(since)}, {timestamp(END)})"
        stored = self.fact_rows(fact.name) if self.manifest.select(fact.name, current=False) else ""
        self.connection.execute(f"create or replace table {table} as {rows}; {within_kept(fact, stored, since, table)}")


class Source:
    """Gives the reader of the latest load. An earlier one closes when its last request is done."""

    def __init__(self, warehouse: Warehouse, config: Config = NO_CONFIG) -> None:
        self.warehouse, self.config = warehouse, config
        self._lock = threading.Lock()
        self._reader: PageReader | None = None

    def reader(self) -> PageReader:
        latest = version(self.warehouse.manifest()), read_folder(self.config)
        with self._lock:
            if not self._reader or (version(self._reader.manifest), self._reader.folder) != latest:
                self._reader = PageReader(self.warehouse, self.config)
            self._reader.follow_clock()
            return self._reader


def why_pruned(error: Exception) -> str | None:
    """The message, if a query failed only because it asked about a time that was pruned."""
    is_pruned = isinstance(error, duckdb.InvalidInputException) and "was pruned before" in str(error)
    return str(error).removeprefix("Invalid Input Error: ") if is_pruned else None


def version(manifest: Manifest) -> str:
    """A warehouse that is made anew counts its generations from the start again."""
    return f"{manifest.generation} {manifest.committed_at}"
