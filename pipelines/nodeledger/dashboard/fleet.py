"""The Fleet page: how big it is, where it is heading, and what needs a look."""

from datetime import timedelta

import streamlit as st

from nodeledger.dashboard import charts, colours
from nodeledger.dashboard.markup import linked, note, status, text
from nodeledger.dashboard.panel import panel, table_panel
from nodeledger.dashboard.scope import Scope, link, node_link
from nodeledger.dashboard.source import Row

_TOTALS = {
    "nodes": "Nodes",
    "not_ready": "Not Ready",
    "cpu_cores": "CPU cores",
    "memory_gib": "Memory, GiB",
    "gpus": "GPUs",
    "virtual_nodes": "Virtual nodes",
}
_PAGE_OF = {"upgrade_unfinished": "upgrades", "pool_drift": "capacity"}


def show(scope: Scope) -> None:
    with panel(scope, "totals", "Totals") as rows:
        _totals(scope, rows)
    left, right = st.columns([3, 2])
    with left, panel(scope, "trend", "Nodes by cluster") as rows:
        charts.stacked(scope, rows, "cluster", colours.by_name(row["cluster"] for row in rows), 290)
    with right:
        table_panel(
            scope,
            "clusters",
            "Clusters",
            {
                "cluster": "Cluster",
                "state": "State",
                "nodes": "Nodes",
                "not_ready": "Not Ready",
                "age": "Age",
                "server_version": "Server",
            },
            {"state": status("state")},
            empty="No clusters.",
            height=290,
        )
    left, right = st.columns([3, 2])
    with left:
        table_panel(
            scope,
            "findings",
            "Findings",
            {"finding": "Finding", "cluster": "Cluster", "subject": "Node, pool or class", "detail": "Detail"},
            {"finding": status("finding"), "subject": linked("subject", _about)},
            empty="Nothing needs a look.",
            height=300,
        )
    with right:
        table_panel(
            scope,
            "outages",
            "Outages",
            {"started_at": "From (UTC)", "cluster": "Cluster", "nodes": "Nodes", "zones": "Zones", "hours": "Lasted"},
            {"hours": lambda row: "ongoing" if row["ongoing"] else f"{text(row['hours'])} h"},
            empty="No node was seen to lose Ready in the window.",
            height=300,
        )


def _totals(scope: Scope, rows: list[Row]) -> None:
    states = {row["ts"]: row for row in rows}
    current, before = states.get(scope.stop), states.get(scope.stop - timedelta(days=7))
    if not current:
        st.text("None of these clusters was being observed at the window's end.")
        return
    for tile, (name, label) in zip(st.columns(len(_TOTALS)), _TOTALS.items(), strict=True):
        change = round((current[name] or 0) - (before[name] or 0)) if before else None
        tile.metric(
            label,
            f"{current[name] or 0:,.0f}",
            None if change is None else f"{change:+,} in 7d" if change else "same in 7d",
            delta_color="inverse" if name == "not_ready" and change else "off",
            delta_arrow="off",
        )
    if before and before["clusters"] != current["clusters"]:
        counts = f"{current['clusters']} now, {before['clusters']} seven days before"
        st.html(note(f"The number of clusters counted differs: {counts}. A stale cluster drops out."))


def _about(finding: Row) -> str:
    if finding["node_uid"]:
        return node_link(finding)
    if page := _PAGE_OF.get(finding["finding"]):
        return link(page, cluster=finding["cluster"])
    return link("timeline", show=finding["cluster"])
