"""Objects as they were, as Kubernetes documents. The macros `<table>_documents` do the rebuilding."""

import json
import re
from datetime import datetime
from typing import Any

from nodeledger.analytics.connection import Reader
from nodeledger.analytics.selection import END_OF_TIME, Selection
from nodeledger.analytics.unobserved import doubts
from nodeledger.errors import NodeledgerError, UsageError, suggest
from nodeledger.package_data import names_in, statement
from nodeledger.tables import Table
from nodeledger.times import rfc3339
from nodeledger.warehouse.engine import Connection, identifier

# Readers disagree on which bare words are numbers, times or booleans, so only what none of them converts goes bare.
_BARE = re.compile(
    r"(?!(?:y|n|yes|no|on|off|true|false|null|nan|inf|e\d+)$)[a-z][\w./@:+ -]*", re.IGNORECASE | re.ASCII
)


def documents_at(
    reader: Reader, kind: str, cluster: str, at: datetime | None = None, name: str | None = None
) -> list[dict[str, Any]]:
    """The objects of a kind's table, by name. With no time, the latest known."""
    query = f"select document from {reader.registry.kinds[kind].table}_documents($at) where cluster = $cluster"
    parameters = {"at": at or END_OF_TIME, "cluster": cluster}
    if name is not None:
        query, parameters = f"{query} and name = $name", parameters | {"name": name}
    found = reader.query(f"{query} order by name, document::varchar", parameters).fetchall()
    return [json.loads(text, object_pairs_hook=lambda pairs: dict(sorted(pairs))) for (text,) in found]


def overview(reader: Reader, kind: str, cluster: str, at: datetime | None, name: str | None = None) -> Connection:
    """The same objects as a table."""
    rows = _overview_query(reader.registry.kinds[kind].root)
    query = f"select * from ({rows}) where $name is null or name = $name order by all"
    return reader.query(query, {"at": at or END_OF_TIME, "cluster": cluster, "name": name})


def _overview_query(table: Table) -> str:
    if table.name in names_in("sql", "commands/get"):
        return statement(f"commands/get/{table.name}")
    hidden = ("cluster", "name", table.key, "valid_from", "valid_to")
    plain = (identifier(c.name) for c in table.columns if c.type not in ("json", "map") and c.name not in hidden)
    return f"select {', '.join(['name', *plain])} from {table.name}_at($at) where cluster = $cluster"


def kind_named(reader: Reader, resource: str) -> str:
    """A kind, from its name as kubectl or the tables spell it. Either kind of pool stands for both."""
    spellings: dict[str, str] = {}
    for kind in reader.registry.kinds.values():
        names = (kind.plural, kind.name.lower(), kind.table, *kind.short_names)
        own = dict.fromkeys((re.sub("[_-]", "", name) for name in names), kind.name)
        spellings = own | spellings if kind.declaration else spellings | own
    word = resource.lower().replace("_", "").replace("-", "")
    if word not in spellings:
        plurals = (kind.plural for kind in reader.registry.kinds.values())
        raise UsageError(f'unknown resource "{resource}". {suggest(resource, plurals)}')
    return spellings[word]


def known_cluster(reader: Reader, cluster: str | None) -> str:
    known: list[str] = [name for (name,) in reader.query("select distinct cluster from snapshots").fetchall()]
    if cluster is None and len(known) != 1:
        raise UsageError(
            f"Name a cluster with --cluster. {suggest('', known) if len(known) < 4 else 'See nodeledger status.'}"
        )
    if cluster is not None and cluster not in known:
        raise NodeledgerError(f'There is no cluster "{cluster}" in {reader.warehouse}. {suggest(cluster, known)}')
    return known[0] if cluster is None else cluster


def caveats(reader: Reader, kind: str, cluster: str, at: datetime | None) -> list[str]:
    """Why these objects may not be those that the cluster had."""
    kinds = [other.name for other in reader.registry.kinds.values() if other.table == reader.registry.kinds[kind].table]
    [(first,)] = reader.query(
        "select min(taken_at) from snapshots where cluster = ? and list_contains(?, kind) and status = 'ok'",
        [cluster, kinds],
    ).fetchall()
    if first is None:
        return [f"{cluster} has no good snapshot of {reader.registry.kinds[kind].plural}."]
    if at and at < first:
        return [f"{cluster} was first observed at {rfc3339(first)}."]
    selection = Selection(reader)
    selection.clusters = [each for each in selection.clusters if each.name == cluster]
    if not selection.clusters:  # Only other kinds than nodes were imported.
        return []
    return doubts(
        selection,
        at,
        at,
        [] if reader.registry.kinds[kind].is_primary else [kinds],
        tables=[reader.registry.kinds[kind].table],
    ).warnings


def require(reader: Reader, kind: str, cluster: str, at: datetime | None, name: str) -> None:
    if not overview(reader, kind, cluster, at, name).fetchall():
        others = [row[0] for row in overview(reader, kind, cluster, at).fetchall() if row[0]]
        when = f"at {rfc3339(at)}" if at else "in its latest state"
        story = f' "nodeledger node {name}" says when it was there.' if reader.registry.kinds[kind].is_primary else ""
        raise NodeledgerError(f'{cluster} has no {kind} "{name}" {when}. {suggest(name, others)}{story}')


def as_list(documents: list[dict[str, Any]]) -> dict[str, Any]:
    """As kubectl has it, with `kind` after the items, so that a cut file shows."""
    return {"apiVersion": "v1", "items": documents, "kind": "List", "metadata": {"resourceVersion": ""}}


def as_yaml(document: dict[str, Any]) -> str:
    import yaml

    class Dumper(yaml.CSafeDumper):  # type: ignore[misc]
        def represent_text(self, text: str) -> Any:
            return self.represent_scalar("tag:yaml.org,2002:str", text, style=None if _BARE.fullmatch(text) else '"')

    Dumper.add_representer(str, Dumper.represent_text)
    return str(yaml.dump(document, Dumper=Dumper, width=1 << 30))
