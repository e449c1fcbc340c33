"""The catalog over one manifest's files. Binding a view takes time, so each is made when it is first needed."""

from functools import partial

import msgspec

from nodeledger.tables import Table
from nodeledger.warehouse import catalog, confirmations, landmarks
from nodeledger.warehouse.confirmations import Confirmation
from nodeledger.warehouse.engine import Connection, literal, scan, timestamp
from nodeledger.warehouse.facts import BEGINNING, Fact, Group, facts, grouped, within_macro
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.manifest import DataFile, Manifest, for_scan
from nodeledger.warehouse.stored import has_future, latest_state, stored_rows, until_now


class Views:
    def __init__(
        self, warehouse: Warehouse, manifest: Manifest, connection: Connection, *, lazily: bool = False
    ) -> None:
        """Lazily, a view is bound only when a query uses it."""
        self.warehouse, self.manifest, self.connection = warehouse, manifest, connection
        self.registry, self._is_lazy = manifest.registry, lazily
        self._installed: set[str] = set()

    def prepared(self, sql: str) -> Connection:
        """The connection, with every table, view and macro that `sql` names."""
        return self._install(catalog.needed_by(sql, self.registry))

    def query(self, sql: str, parameters: object = None) -> Connection:
        return self.prepared(sql).execute(sql, parameters)

    def ignore_confirmations(self) -> None:
        """Call before any query, to see the commit alone. A watch's word changes without one."""
        catalog.install(self.connection, ["watch_confirmations"], self._source)
        self._installed.add("watch_confirmations")

    def fact_rows(self, name: str) -> str:
        """A query for all that is in a fact's files. Empty if it has none."""
        files = for_scan(self._files(name))
        return scan(self.warehouse.storage.url(file.name) for file in files) if files else ""

    def _install(self, names: list[str]) -> Connection:
        for name in (name for name in names if name not in self._installed):
            if own := self._own_definition(name):
                self.connection.execute(own)
            else:
                catalog.install(self.connection, [name], self._source, self.registry, lazily=self._is_lazy)
            self._installed.add(name)
        return self.connection

    def _own_definition(self, name: str) -> str | None:
        """What takes the place of the catalog's, which knows nothing of the manifest."""
        if name.endswith("_at") and (table := name.removesuffix("_at")) in self.registry.history:
            return catalog.at_macro(table, self._files_ending_after_moment(self.registry.history[table]))
        if name.endswith("_within") and (fact := facts().get(name.removesuffix("_within"))):
            return fact_macro(self.manifest, fact, self.fact_rows(fact.name))
        if name == "stored_facts":
            return stored_facts_macro(self.manifest)
        if name == "ledger_landmarks" and (cache := landmarks.cached(self.warehouse, self.manifest)):
            return f"create macro {name}() as table {scan(self.warehouse.storage.url(file.name) for file in cache)}"
        if name == "watch_confirmations" and (confirmed := self._confirmations()):
            return (
                f"create macro {name}() as table from (values {confirmed}) as given({', '.join(Confirmation._fields)})"
            )
        return None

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


def stored_until(manifest: Manifest, fact: Fact) -> list[Group]:
    """The times before which a fact's files are right, as `within_macro` takes them. Empty if none can be read."""
    state = manifest.facts
    marked = {mark.cluster for mark in state.outdated if fact.follows(mark.source)}
    if manifest.catalog != catalog.digest() or None in marked or not manifest.files.get(fact.name):
        return []
    right_before = {name: until for name, until in state.until.items() if name not in state.retired} or state.until
    if behind := state.behind.get(fact.name):
        right_before = right_before | behind.since
    if marked:
        right_before = right_before | dict.fromkeys([*filter(None, marked), *state.linked], BEGINNING)
    return grouped(right_before)


def fact_macro(manifest: Manifest, fact: Fact, stored: str) -> str:
    """The statement that makes `NAME_within` over a query for the stored rows. It reads none that may be wrong."""
    if not (groups := stored_until(manifest, fact)):
        return within_macro(fact)
    if not manifest.select(fact.name, current=False):
        stored = ""
    return within_macro(fact, stored, groups, catalog.histories_of(fact), manifest.facts.linked)


def stored_facts_macro(manifest: Manifest) -> str:
    until = manifest.facts.right_before() if manifest.catalog == catalog.digest() else {}
    rows = msgspec.json.encode([{"cluster": name, "facts_until": time} for name, time in until.items()]).decode()
    shape = """'[{"cluster": "varchar", "facts_until": "timestamptz"}]'"""
    query = f"select unnest(from_json({literal(rows)}, {shape}), recursive := true)"
    return f"create or replace macro stored_facts() as table {query}"
