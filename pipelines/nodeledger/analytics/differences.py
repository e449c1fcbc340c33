"""What differs between the fleet at two times."""

from typing import NamedTuple

from nodeledger.analytics.connection import Reader
from nodeledger.analytics.request import OPTIONS, Options, flag_of, read_options
from nodeledger.analytics.selection import Selection, check_order
from nodeledger.analytics.unobserved import doubts, histories_in
from nodeledger.errors import UsageError
from nodeledger.kinds import PRIMARY
from nodeledger.package_data import statement
from nodeledger.times import now, rfc3339

COMINGS = ("added", "first_seen")
GOINGS = ("removed", "record_ended")
_TAKEN = ("start", "stop", "clusters", "tags")


class Difference(NamedTuple):
    """The events are those of `node_events`, and a few for the fields that it leaves out."""

    cluster: str
    kind: str
    name: str
    uid: str
    event: str
    field: str | None
    old_value: str | None
    new_value: str | None


class Comparison(NamedTuple):
    rows: list[Difference]
    passed_through: int
    """How many nodes were there in between, and at neither time."""
    warnings: list[str]


def compare(reader: Reader, options: Options, *, images: bool = False, annotations: bool = False) -> Comparison:
    """The options are from, to, cluster and tag, as a report takes them."""
    request = read_options(options)
    if extra := [flag_of(field) for field in OPTIONS if request.has(field) and field not in _TAKEN]:
        raise UsageError(f"A diff takes no {extra[0]}. It takes {', '.join(map(flag_of, _TAKEN))}.")
    if not (start := request.start):
        raise UsageError("A diff needs --from, the earlier time.")
    stop = request.stop or now()
    check_order(start, stop)
    selection = Selection(reader, request.clusters, request.tags, ever=True)
    selection.narrow(start, stop)
    parameters = {"clusters": selection.names, "start": start, "stop": stop}
    queries = [
        (sql, parameters | {"annotations": annotations})
        for sql in (statement("commands/diff/nodes"), _of_documents(reader))
    ]
    if images:
        queries.append((statement("commands/diff/images"), parameters))
    rows = [Difference(*row) for query in queries for row in reader.query(*query).fetchall()]
    [(passed_through,)] = reader.query(statement("commands/diff/passed_through"), parameters).fetchall()
    late = [
        f"{cluster.name} was first observed at {rfc3339(cluster.first_ok_at)}, which is after --from."
        for cluster in selection.clusters
        if cluster.first_ok_at and start < cluster.first_ok_at <= stop
    ]
    tables = histories_in(reader, "\n".join(sql for sql, _ in queries))
    warnings = doubts(selection, start, stop, [["images"]] if images else [], tables=tables).warnings
    return Comparison(sorted(rows, key=_place), passed_through, [*late, *warnings])


def _of_documents(reader: Reader) -> str:
    documents = "\n        union all ".join(
        f"select cluster, name, document, {is_new} as is_new from {table}_documents({moment})"
        for table in dict.fromkeys(kind.table for kind in reader.registry.kinds.values() if kind.is_in_diff)
        for is_new, moment in (("false", "$start"), ("true", "$stop"))
    )
    return statement("commands/diff/documents").format(documents=documents)


def _place(row: Difference) -> tuple[object, ...]:
    """By cluster: what came, what went, then what changed on each object that is there at both times."""
    part = 0 if row.event in COMINGS else 1 if row.event in GOINGS else 2
    return row.cluster, part, row.kind != PRIMARY.name, row.kind, *(text or "" for text in row[2:])
