"""The Upgrades page: who runs which version, and how fast the old ones go."""

import altair as alt
import streamlit as st

from nodeledger.dashboard import charts, colours, markup
from nodeledger.dashboard.markup import status
from nodeledger.dashboard.panel import panel, table_panel
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row

_COMPONENTS = {"kernel": "kernel", "runtime": "runtime", "OS": "os", "node image": "node_image", "image": ""}


def show(scope: Scope) -> None:
    minors = colours.by_age(row["kubelet"] for row in scope.rows("burn_down"))
    left, right = st.columns([2, 3])
    with left, panel(scope, "version_grid", "Kubelets by cluster") as rows:
        _grid(rows, minors)
    with right, panel(scope, "burn_down", "Burn-down") as rows:
        charts.stacked(scope, rows, "kubelet", minors, 290)
    table_panel(
        scope,
        "skew",
        "Pools",
        {
            "cluster": "Cluster",
            "pool": "Pool",
            "share_on_target": "On the server's minor",
            "oldest_kubelet": "Oldest kubelet",
            "server_version": "Server",
            "skew_status": "Skew",
            "end_of_life": "Upstream end of life",
        },
        {
            "share_on_target": _progress,
            "skew_status": status("skew_status"),
            "end_of_life": _end,
        },
        empty="No cluster has nodes.",
        height=200,
    )
    _software(scope)


def _grid(rows: list[Row], minors: dict[str, str]) -> None:
    if not rows:
        st.text("There were no nodes at the window's end.")
        return
    present = [minor for minor in minors if any(row["kubelet"] == minor for row in rows)]
    cells = charts.chart(rows).encode(
        alt.X("kubelet:N", title="kubelet minor", sort=present, axis=alt.Axis(labelAngle=0)),
        charts.names_axis("cluster", [row["cluster"] for row in rows]),
        tooltip=["cluster:N", "kubelet:N", "nodes:Q"],
    )
    boxes = cells.mark_rect(cornerRadius=4, width={"band": 0.94}, height={"band": 0.88})
    counts = cells.mark_text(fontSize=13, fontWeight=600).encode(
        text=alt.Text("nodes:Q", format=","),
        color=charts.colour("kubelet", {minor: colours.ink(fill) for minor, fill in minors.items()}, None),
    )
    charts.draw((boxes.encode(charts.colour("kubelet", minors, None)) + counts).resolve_scale(color="independent"), 290)


def _progress(pool: Row) -> str:
    return markup.meter(pool["share_on_target"]) + markup.text(f"{pool['on_target']:,} of {pool['nodes']:,} nodes")


def _end(pool: Row) -> str:
    day = pool["end_of_life"]
    return markup.badge(f"ended {day or ''}", "bad") if pool["is_end_of_life"] else markup.text(day)


def _software(scope: Scope) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        component = st.segmented_control(
            "Software", list(_COMPONENTS), default="kernel", required=True, key="software", bind="query-params"
        )
        search = st.text_input(
            "Version or name contains",
            placeholder="5.15, containerd://1.7, ingress-nginx",
            key="has",
            bind="query-params",
        )
    values = {"component": _COMPONENTS[component or "kernel"], "search": search.strip()}
    if component == "image":
        columns = {"repository": "Repository", "tag": "Tag", "cluster": "Cluster", "nodes": "Nodes"}
        columns["with_capped_list"] = "Of them with a capped list"
        table_panel(scope, "images", "Images", columns, empty="No node lists such an image.", values=values)
        return
    left, right = st.columns(2)
    with left, panel(scope, "software_trend", "Nodes by version", **values) as rows:
        charts.stacked(scope, rows, "version", colours.by_age(row["version"] for row in rows), 300)
    with right:
        table_panel(
            scope,
            "software",
            "Who runs it",
            {
                "version": "Version",
                "cluster": "Cluster",
                "pool": "Pool",
                "nodes": "Nodes",
                "cleared_at": "Cleared (UTC)",
            },
            empty="No node ran such a version in the window.",
            height=300,
            values=values,
        )
