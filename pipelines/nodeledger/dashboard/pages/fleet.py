"""The Fleet page: how big it is, where it is heading, and what needs a look."""

from collections import Counter
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from markupsafe import Markup

from nodeledger.analytics.report_query import build
from nodeledger.analytics.reports import report_named
from nodeledger.analytics.request import read_options
from nodeledger.analytics.selection import Selection
from nodeledger.dashboard import colours, trends
from nodeledger.dashboard.links import Parameter
from nodeledger.dashboard.markup import UNKNOWN, ago, anchor, badge, joined, part, quiet, text
from nodeledger.dashboard.pages.checks import open_findings
from nodeledger.dashboard.panel import Page, Panel
from nodeledger.dashboard.queries import report, sql
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row
from nodeledger.dashboard.tables import Table, nodes
from nodeledger.formatting import count

_WEEK = timedelta(days=7)
# Each total's label, and the filters of the Nodes page that list what it counts.
_TOTALS: dict[str, tuple[str, dict[str, Parameter]]] = {
    "nodes": ("Nodes", {}),
    "not_ready": ("Not Ready", {"state": "not_ready"}),
    "cpu_capacity": ("CPU cores", {"sort": "-cpu_capacity"}),
    "memory_gib": ("Memory, GiB", {"sort": "-memory_capacity_bytes"}),
    "gpus": ("GPUs", {"gpu": "yes"}),
    "virtual_nodes": ("Virtual nodes", {"virtual": "yes"}),
}
_MOST_NAMES_IN_A_LINK = 60


def page(scope: Scope) -> Page:
    trend = Panel(
        "trend",
        "Nodes by cluster",
        report(scope, "fleet", by="cluster"),
        partial(_trend, scope),
        "None of these clusters was observed in the window.",
        "The ten largest and the rest, the steadiest at the bottom.",
        width=6,
    )
    return Page(
        "Fleet", [totals(scope), trend, _clusters(scope), *open_findings(scope), findings(scope), outages(scope)]
    )


def totals(scope: Scope) -> Panel:
    return Panel(
        "totals",
        "Totals",
        report(scope, "inventory", by="cluster"),
        partial(_totals, scope),
        "These clusters had no nodes." if scope.in_state("ok", "failing", "stale") else "No nodes are on record.",
        "With the change over seven days. Virtual nodes are in no other total.",
    )


def findings(scope: Scope) -> Panel:
    columns = {"finding": "Finding", "cluster": "Cluster", "subject": "Node, pool or class", "detail": "Detail"}
    return Panel(
        "findings",
        "Needs attention",
        sql(scope, "findings"),
        Table(columns, {"subject": partial(_subject, scope)}),
        "Nothing needs a look." if scope.is_told else "Nothing was found, but not every cluster is being observed.",
    )


def outages(scope: Scope) -> Panel:
    def names(row: Row) -> Parameter:
        return row["node_names"] if row["nodes"] <= _MOST_NAMES_IN_A_LINK else None

    def lasted(row: Row) -> Any:
        return timedelta(hours=row["hours"]) if row["ended_at"] else badge("ongoing", "bad")

    columns = {"started_at": "From", "cluster": "Cluster", "nodes": "Nodes", "lasted": "Lasted", "zones": "Zones"}
    listed = nodes(scope, name=names, state="not_ready", virtual=None, at=lambda row: row["observed_at"])
    return Panel(
        "outages",
        "Outages",
        sql(scope, "outages"),
        Table(columns | {"pools": "Pools", "reasons": "Reasons"}, {"nodes": listed, "lasted": lasted}, rows=5),
        "No node was seen to lose Ready in the window.",
    )


def _sum(rows: list[Row], name: str) -> float | None:
    known = [row["nodes"] - row["ready_nodes"] if name == "not_ready" else row[name] for row in rows]
    return None if rows and all(each is None for each in known) else sum(each or 0 for each in known)


def _inventory_then(scope: Scope, clusters: list[str], then: datetime) -> list[Row] | None:
    """None if there is nothing to compare. The clusters go by name, since to get a tag is not to grow."""
    was_observed_since = any(scope.clusters[name]["last_ok_at"] > then for name in clusters)
    if not was_observed_since or then < scope.reader.manifest.horizons.get("nodes", then):
        return None
    request = read_options({"by": "cluster", "at": then})
    return scope.reader.rows(build(report_named("inventory"), Selection(scope.reader, clusters), request).sql)


def _totals(scope: Scope, rows: list[Row]) -> Markup:
    """The change leaves out the clusters whose record is younger than a week, since to be added is not to grow."""
    then = scope.stop - _WEEK
    old_enough = {name for name, row in scope.clusters.items() if row["first_ok_at"] and row["first_ok_at"] <= then}
    before = _inventory_then(scope, sorted(old_enough), then)
    tiles = []
    for name, (label, filters) in _TOTALS.items():
        total, note = _sum(rows, name), ""
        if before is not None and total is not None and (earlier := _sum(before, name)) is not None:
            change = round((_sum([row for row in rows if row["cluster"] in old_enough], name) or 0) - earlier)
            note = f"{change:+,} in 7d".replace("-", "\N{MINUS SIGN}") if change else "no change in 7d"
        if name == "gpus" and (unknown := sum(row.get("unknown_gpu_nodes", 0) for row in rows)):
            note = f"unknown on {count(unknown, 'node')}"
        tile = {"label": label, "value": "unknown" if total is None else text(round(total)), "note": note}
        tone = "bad" if name == "not_ready" and total else ""
        tiles.append(tile | {"address": scope.links.machines(**filters), "tone": tone})
    return part("tiles", tiles=tiles)


def _trend(scope: Scope, rows: list[Row]) -> Markup:
    sizes: dict[str, Counter[int]] = {}
    for row in rows:
        sizes.setdefault(row["cluster"], Counter())[row["nodes"]] += 1

    def palette(names: list[str]) -> dict[str, str]:
        return colours.by_name(sorted(names, key=lambda name: (max(sizes[name]) - min(sizes[name]), name)))

    return trends.stacked(scope, rows, lambda row: row["cluster"], palette)


def _clusters(scope: Scope) -> Panel:
    def not_ready(row: Row) -> Any:
        down = None if row["nodes"] is None else row["nodes"] - row["ready_nodes"]
        return nodes(scope, state="not_ready")(row | {"nodes": down})

    def state(row: Row) -> Markup:
        """Stale alone would hide that something still tries, and fails."""
        why = row["error"] and part("hint", label="why" if row["state"] == "failing" else "failing", about=row["error"])
        return joined(badge(row["state"]), anchor(why, scope.links.cluster(row["cluster"])) if why else None)

    def observed(row: Row) -> Any:
        return quiet("never") if row["age"] is None else ago(row["age"])

    counts = {"nodes": nodes(scope), "ready_nodes": not_ready}
    headings = {"nodes": "Nodes", "ready_nodes": "Not Ready"}
    if scope.until:
        source, about = report(scope, "inventory", by="cluster"), "As last observed by the window's end."
        table = Table({"cluster": "Cluster", **headings, "cpu_capacity": "CPU cores", "gpus": "GPUs"}, counts, rows=8)
    else:
        source, about = report(scope, "clusters"), "The state is that of the collection, the worst first."
        columns = {"cluster": "Cluster", "state": "State", **headings, "age": "Observed", "server_version": "Server"}
        cells = {"state": state, "age": observed, "server_version": _server}
        table = Table(columns, counts | cells, rows=8)
    return Panel("clusters", "Clusters", source, table, "These clusters had no nodes.", about, width=6)


def _server(row: Row) -> Markup:
    """A provider's suffix would take the room of a column."""
    whole = row["server_version"]
    return part("hint", label=whole.partition("-")[0], about=whole) if whole else UNKNOWN


def _subject(scope: Scope, row: Row) -> Any:
    if row["is_node"]:
        return anchor(row["subject"], scope.links.node(row["cluster"], row["subject"]))
    if row["finding"] == "runtime_class_unusable":
        return anchor(row["subject"], scope.links.bare("reports/runtime-classes", {"cluster": row["cluster"]}))
    return anchor(row["subject"], scope.links.machines(cluster=row["cluster"], pool=row["subject"], until=None))
