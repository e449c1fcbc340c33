"""What an answer about advisories cannot tell, because none was imported, they are old, or none covers a component."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from nodeledger.analytics.connection import Reader
from nodeledger.analytics.selection import END_OF_TIME
from nodeledger.errors import NodeledgerError
from nodeledger.formatting import count
from nodeledger.package_data import statement

COMPONENTS = ("kubelet", "runtime", "kernel")
ARE_OLD = "the advisories are over a week old"
_NONE = "no advisories were imported"
_NOT_COVERED = "nodes that no imported source covers"
_MOST_NAMED = 8


def advisory_doubts(
    reader: Reader,
    clusters: Sequence[str],
    start: datetime | None,
    stop: datetime | None,
    components: Sequence[str],
) -> tuple[list[str], dict[str, str]]:
    """The warnings, and the clusters of which no match proves nothing. With no times, for the latest known state."""
    if not reader.manifest.has_rows("advisory_ranges"):
        return [f'{_NONE}. Run "nodeledger import-advisories".'], dict.fromkeys(clusters, _NONE)
    asked = {"clusters": clusters, "start": start or END_OF_TIME, "stop": stop or END_OF_TIME, "components": components}
    rows = reader.query(statement("commands/advisory_doubts"), asked).fetchall()
    warnings = [*_in_words([row[2:5] for row in rows if row[0] == "not_covered"])]
    untold = {cluster: _NOT_COVERED for doubt, cluster, *_ in rows if doubt == "nothing_covered"}
    if old := [row for row in rows if row[0] == "old"]:
        names, since = sorted({row[2] for row in old}), min(row[5] for row in old)
        way_out = 'Run "nodeledger import-advisories".'
        warnings.append(f"{ARE_OLD} for the {' and the '.join(names)}: last imported on {since.date()}. {way_out}")
        untold |= {row[1]: ARE_OLD for row in old}
    return warnings, untold


def uncovered_in_words(reader: Reader) -> Iterator[str]:
    """Of the latest known state."""
    query = "select component, software, nodes from advisory_coverage where not is_covered"
    return _in_words(reader.query(query).fetchall())


def _in_words(rows: Sequence[tuple[str, str, int]]) -> Iterator[str]:
    for component in COMPONENTS:
        nodes: dict[str, int] = {}
        for name, number in (row[1:] for row in rows if row[0] == component):
            nodes[name] = nodes.get(name, 0) + number
        named = [f"{name} ({count(nodes[name], 'node')})" for name in sorted(nodes, key=lambda x: (-nodes[x], x))]
        if named:
            more = f" and {len(named) - _MOST_NAMED:,} more" * (len(named) > _MOST_NAMED)
            what = f"{component} not covered by any imported source, so not known to be clean"
            yield f"{what}: {', '.join(named[:_MOST_NAMED])}{more}"


def components_of(reader: Reader, name: str) -> list[str]:
    """Those that the advisories with an id are about. An id that is not known is refused, so that no typo can pass."""
    query = "select distinct unnest(components) from advisories where is_called(ids, upstream, ?)"
    if found := [component for (component,) in reader.query(query, [name]).fetchall()]:
        return found
    query = (
        "select count(*) from advisory_records where withdrawn_at is not null and is_called([record_id], aliases, ?)"
    )
    if reader.query(query, [name]).fetchall()[0][0]:
        raise NodeledgerError(f'The advisory "{name}" was withdrawn.')
    raise NodeledgerError(
        f'No advisory "{name}" about the kubelet, a runtime or a kernel was imported. '
        'Run "nodeledger import-advisories" with a source that has it.'
    )
