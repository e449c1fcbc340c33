"""A report's counts of nodes, as links to the Nodes page. A count stays plain where no filter lists just its nodes."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from nodeledger.analytics.answers import Answer
from nodeledger.analytics.vocabulary import NODE_COLUMNS
from nodeledger.dashboard.links import Parameter
from nodeledger.dashboard.scope import Scope, last_attempt
from nodeledger.dashboard.search import EXACT
from nodeledger.dashboard.source import Row
from nodeledger.dashboard.tables import Cell, nodes

# These count the nodes of one time. The others count those of a range, or those that went.
_OF_ONE_TIME = ("clusters", "fleet", "images", "inventory", "pools", "software", "upgrades")
_COUNTS: dict[str, dict[str, Parameter]] = {
    "nodes": {},
    "ready_nodes": {"state": "ready"},
    "virtual_nodes": {"virtual": "yes"},
}
_PARAMETERS = {column: name for name, column in EXACT.items()} | {"kubelet_minor": "minor"}
_DRIFTS = {"machine_type": "instance_type", "version": "kubelet"}


def linked(scope: Scope, answer: Answer, columns: Sequence[str]) -> dict[str, Cell]:
    if answer.report.name == "drift":
        return {"nodes": partial(drifted, scope)}
    if answer.report.name not in _OF_ONE_TIME:
        return {}
    return {name: partial(_count, scope, answer, name) for name in columns if name in _COUNTS}


def drifted(scope: Scope, row: Row) -> Any:
    if row["field"] not in _DRIFTS:
        return row["nodes"]
    return nodes(scope, until=None, virtual=None, **{_DRIFTS[row["field"]]: row["observed"]})(row)


def with_tag(scope: Scope, key: str, value: str) -> dict[str, Parameter] | None:
    """The filters that narrow the page to a tag and keep its window. None if no chosen cluster has it today."""
    if not (tagged := [row for row in scope.clusters.values() if row["tags"].get(key, "unknown") == value]):
        return None
    is_earlier = not scope.until and last_attempt(tagged) < scope.stop
    return {"tag": _narrowed(scope.tags, {key: key}, {key: value})} | ({"until": scope.stop} if is_earlier else {})


def of_groups(columns: Sequence[str], row: Row) -> dict[str, Parameter]:
    """The filters of the Nodes page for those of a row's groups that have one."""
    return {_PARAMETERS[name]: row[name] for name in columns if name in _PARAMETERS}


def _count(scope: Scope, answer: Answer, column: str, row: Row) -> Any:
    grouping = answer.query.grouping
    filters = of_groups(grouping.columns, row)
    filters["at"] = row.get("ts") or (answer.query.stop if scope.text("at") else None)
    filters["label"] = _narrowed(scope.texts("label"), grouping.labels, row)
    filters["tag"] = [] if "cluster" in row else _narrowed(scope.texts("tag"), grouping.tags, row)
    if answer.report.name == "software":
        filters[row["component"]] = row["version"]
    if answer.report.name == "images" and "repository" not in row:  # It is by --count.
        return row[column]
    if answer.report.name == "images":
        filters |= {"image": scope.text("match") or None, "repository": row["repository"], "version": row["version"]}
        filters["virtual"] = None
    has_no_filter = any(name in NODE_COLUMNS and name not in _PARAMETERS for name in grouping.columns)
    # The Nodes page goes by today's tags, and takes empty text for no filter.
    if row[column] and (has_no_filter or (filters["at"] and filters["tag"]) or "" in filters.values()):
        return row[column]
    return nodes(scope, column, **filters | _COUNTS[column])(row)


def _narrowed(pairs: Sequence[str], keys: Mapping[str, str], row: Row) -> list[str]:
    """The KEY=VALUE pairs asked for, with the row's own value for each key that is grouped by."""
    others = [pair for pair in pairs if pair.partition("=")[0] not in keys.values()]
    return [*others, *(f"{key}={row[column]}" for column, key in keys.items())]
