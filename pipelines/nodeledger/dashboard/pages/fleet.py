"""The Fleet page: how big it is, where it is heading, and what needs a look."""

from collections import Counter
from datetime import timedelta
from functools import partial
from typing import Any

from markupsafe import Markup

from nodeledger.dashboard import colours, trends
from nodeledger.dashboard.links import Parameter
from nodeledger.dashboard.markup import UNKNOWN, ago, anchor, badge, joined, quiet
from nodeledger.dashboard.pages import upgrades
from nodeledger.dashboard.pages.checks import open_findings
from nodeledger.dashboard.pages.totals import totals
from nodeledger.dashboard.panel import Page, Panel
from nodeledger.dashboard.queries import ordered, report, sql
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row
from nodeledger.dashboard.tables import Table, node_list, nodes

_MOST_NAMES_IN_A_LINK = 60


def page(scope: Scope) -> Page:
    trend = Panel(
        "trend",
        "Nodes by cluster",
        report(scope, "fleet", by="cluster"),
        partial(_trend, scope),
        "None of these clusters was observed in the window.",
        "The worst cluster, the largest others and the rest. The steadiest are at the bottom.",
        width=6,
    )
    return Page(
        "Fleet", [totals(scope), trend, _clusters(scope), *open_findings(scope), findings(scope), outages(scope)]
    )


def findings(scope: Scope) -> Panel:
    columns = {"finding": "Finding", "cluster": "Cluster", "subject": "Node, pool or class", "detail": "Detail"}
    return Panel(
        "findings",
        "Needs attention",
        sql(scope, "findings", stalled=upgrades.stalled(scope)),
        Table(columns, {"subject": partial(_subject, scope)}),
        "Nothing needs a look." if scope.is_told else "Nothing was found, but not every cluster is being observed.",
    )


def outages(scope: Scope) -> Panel:
    def listed(row: Row) -> Any:
        is_few = row["nodes"] <= _MOST_NAMES_IN_A_LINK
        which: dict[str, Parameter] = {"name": row["node_names"]} if is_few else {"state": "not_ready"}
        return nodes(scope, "nodes", virtual=None, at=row["observed_at"], **which)(row)

    def lasted(row: Row) -> Any:
        return timedelta(hours=row["hours"]) if row["ended_at"] else badge("ongoing", "bad")

    columns = {"started_at": "From", "cluster": "Cluster", "nodes": "Nodes", "lasted": "Lasted", "zones": "Zones"}
    cells = {"nodes": listed, "lasted": lasted, "node_names": lambda row: node_list(scope, row, "node_names", 1)}
    return Panel(
        "outages",
        "Outages",
        sql(scope, "outages"),
        Table(columns | {"pools": "Pools", "reasons": "Reasons", "node_names": "Which"}, cells, rows=5),
        "No node was seen to lose Ready in the window.",
    )


def _trend(scope: Scope, rows: list[Row]) -> Markup:
    sizes: dict[str, Counter[int]] = {}
    for row in rows:
        sizes.setdefault(row["cluster"], Counter())[row["nodes"]] += 1

    worst = [name for name in scope.worst_first(sizes)[:1] if _is_in_trouble(scope.known[name])]

    def palette(names: list[str]) -> dict[str, str]:
        steadiness = {name: (name not in worst, max(sizes[name]) - min(sizes[name]), name) for name in names}
        return colours.by_name(sorted(names, key=steadiness.__getitem__))

    return trends.stacked(scope, rows, lambda row: row["cluster"], palette, always=worst)


def _is_in_trouble(cluster: Row) -> bool:
    return bool(cluster["state"] not in ("ok", "retired") or cluster["nodes"] != cluster["ready_nodes"])


def _clusters(scope: Scope) -> Panel:
    def not_ready(row: Row) -> Any:
        down = None if row["nodes"] is None else row["nodes"] - row["ready_nodes"]
        return nodes(scope, state="not_ready")(row | {"nodes": down})

    def state(row: Row) -> Markup:
        """Stale alone would hide that something still tries and fails, and ok alone that nodes are down."""
        if row["state"] == "ok" and row["ready_nodes"] < row["nodes"]:
            return badge(f"{'all' if not row['ready_nodes'] else 'some'} not Ready", "bad")
        why = row["error"] and anchor(
            "why" if row["state"] == "failing" else "failing", scope.links.cluster(row["cluster"])
        )
        return joined(badge(row["state"]), why or None)

    def observed(row: Row) -> Any:
        return quiet("never") if row["age"] is None else ago(row["age"])

    counts = {"nodes": nodes(scope), "ready_nodes": not_ready}
    headings = {"nodes": "Nodes", "ready_nodes": "Not Ready"}
    if scope.until:
        order = "ready_nodes / greatest(nodes, 1) + (nodes = 0)::int, nodes - ready_nodes desc, cluster"
        source = ordered(report(scope, "inventory", by="cluster"), order)
        about = "As last observed by the window's end, the worst first."
        table = Table({"cluster": "Cluster", **headings, "cpu_capacity": "CPU cores", "gpus": "GPUs"}, counts, rows=8)
    else:
        source, about = (
            report(scope, "clusters"),
            "The worst first: by nodes that are not Ready, and by the state of the collection.",
        )
        columns = {"cluster": "Cluster", "state": "State", **headings, "age": "Observed", "server_version": "Server"}
        cells = {"state": state, "age": observed, "server_version": _server}
        table = Table(columns, counts | cells, rows=8)
    return Panel("clusters", "Clusters", source, table, "These clusters had no nodes.", about, width=6)


def _server(row: Row) -> Any:
    """A provider's suffix would take the room of a column. The cluster's page has it."""
    return row["server_version"].partition("-")[0] if row["server_version"] else UNKNOWN


def _subject(scope: Scope, row: Row) -> Any:
    if row["is_node"]:
        return anchor(row["subject"], scope.links.node(row["cluster"], row["subject"]))
    if row["finding"] == "runtime_class_unusable":
        return anchor(row["subject"], scope.links.bare("reports/runtime-classes", {"cluster": row["cluster"]}))
    return anchor(row["subject"], scope.links.machines(cluster=row["cluster"], pool=row["subject"], until=None))
