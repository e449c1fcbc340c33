"""What the copy holds: a PostgreSQL table for each of the warehouse's tables and facts."""

from dataclasses import dataclass

from nodeledger.postgres.values import Columns
from nodeledger.registry import Registry
from nodeledger.tables import Table
from nodeledger.warehouse import catalog
from nodeledger.warehouse.facts import Fact, facts
from nodeledger.warehouse.views import Views

_VIEWS = ("cluster_tags_history",)
# A copy that nothing updates any more must not go on saying that all is well.
_BY_THE_CLOCK = {
    "clusters": {
        "state": "case when state in ('ok', 'failing') and now() > stale_at then 'stale' else state end",
        "age": "make_interval(secs => floor(extract(epoch from now())) - floor(extract(epoch from last_ok_at)))",
    },
    "coverage": {
        "hours": "case when ongoing then round(greatest(extract(epoch from now() - started_at) / 3600, 0)::numeric, 3)"
        "::double precision else hours end"
    },
}


@dataclass(frozen=True, eq=False)
class Relation:
    source: str
    """Its name in the warehouse's catalog."""
    table: Table | None = None
    fact: Fact | None = None

    @property
    def name(self) -> str:
        """That of its table in PostgreSQL."""
        return f"_{self.source}" if self.by_the_clock else self.source

    @property
    def by_the_clock(self) -> dict[str, str]:
        """The columns that a view over its table works out when it is read."""
        return _BY_THE_CLOCK.get(self.source, {})

    @property
    def history(self) -> Table | None:
        """The table, if it has a change feed."""
        return self.table if self.table and self.table.root else None

    @property
    def stored_as(self) -> str:
        """What the manifest lists its files under."""
        return self.table.name if self.table else self.source

    @property
    def time(self) -> str:
        """The column that its files are divided by, if any."""
        if self.table:
            return "" if self.table.role == "plain" else self.table.end_column
        return self.fact.time if self.fact else ""

    @property
    def doc(self) -> str:
        return catalog.relation_doc(self.table, whole=True) if self.table else catalog.definitions()[self.source].doc

    def column_docs(self) -> dict[str, str]:
        if self.table:
            return {column.name: column.doc for column in self.table.columns}
        return catalog.usual_docs() | catalog.definitions()[self.source].column_docs

    def columns(self, views: Views) -> Columns:
        if self.table:
            return {column.name: "JSON" if column.type == "json" else column.sql_type for column in self.table.columns}
        return {name: kind for name, kind, *_ in views.query(f"describe {self.source}").fetchall()}


def relations(registry: Registry) -> list[Relation]:
    return [
        *(Relation(name, table) for name, (table, is_whole) in catalog.relations(registry).items() if is_whole),
        *(Relation(name, fact=fact) for name, fact in facts().items()),
        *map(Relation, _VIEWS),
    ]
