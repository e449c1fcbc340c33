"""The Capacity page: who used the machines, of which kind, and how fast they turn over."""

from datetime import UTC, datetime, time, timedelta

import altair as alt
import streamlit as st

from nodeledger.dashboard import charts, colours
from nodeledger.dashboard.markup import linked, status
from nodeledger.dashboard.panel import panel, table_panel
from nodeledger.dashboard.scope import Scope, node_link
from nodeledger.dashboard.source import Row

_TYPES = ("reserved", "on-demand", "spot", "unknown")
_TOTALS = {"hours": "Node-hours", "cpu_hours": "CPU core-hours", "gpu_hours": "GPU-hours"}


def show(scope: Scope) -> None:
    with panel(scope, "node_hours", "Node-hours") as rows:
        _hours(rows, "team" if "team" in scope.tag_keys else "cluster")
    left, right = st.columns(2)
    with left, panel(scope, "capacity_trend", "Spot and on-demand") as rows:
        charts.stacked(scope, rows, "capacity_type", _type_colours(rows), legend="top")
    with right, panel(scope, "churn", "Churn") as rows:
        _churn(scope, rows)
    left, right = st.columns([4, 3])
    with left:
        table_panel(
            scope,
            "gpus",
            "GPUs",
            {
                "node_name": "Node",
                "cluster": "Cluster",
                "status": "Status",
                "gpu_model": "Model",
                "physical": "Physical",
                "allocatable": "Allocatable",
            },
            {"node_name": linked("node_name", node_link), "status": status("status")},
            empty="No machine has GPUs.",
        )
    with right:
        columns = {name: name.capitalize() for name in ("cluster", "pool", "field", "declared", "observed", "nodes")}
        table_panel(scope, "drift", "Declared pools", columns, empty="No declared pool differs from its nodes.")


def _type_colours(rows: list[Row]) -> dict[str, str]:
    present = sorted({row["capacity_type"] for row in rows})
    return colours.by_meaning(name for name in (*_TYPES, *present) if name in present)


def _hours(rows: list[Row], owner: str) -> None:
    totals = {row["capacity_type"]: row for row in rows if row["grouped_by"] == "total"}
    if not totals or not totals["all"]["hours"]:
        st.text("Hours are counted between snapshots, and the window has no two with a node.")
        return
    split = [row for row in rows if row["capacity_type"] != "all"]
    types = _type_colours(split)
    tiles = {label: f"{totals['all'][name] or 0:,.0f}" for name, label in _TOTALS.items()}
    tiles |= {f"{name.capitalize()} share": f"{totals[name]['share']:.0%}" for name in _TYPES if name in totals}
    for tile, (label, value) in zip(st.columns(len(tiles)), tiles.items(), strict=True):
        tile.metric(label, value)
    for column, group in zip(st.columns(3), (owner, "pool", "instance_type"), strict=True):
        own = [row | {"place": list(types).index(row["capacity_type"])} for row in split if row["grouped_by"] == group]
        bars = charts.chart(own).mark_bar(height=13)
        bars = bars.encode(
            charts.amount_axis("hours:Q", f"node-hours by {group.replace('_', ' ')}"),
            charts.names_axis("name", [str(row["name"]) for row in own], 26),
            charts.colour("capacity_type", types),
            order="place:Q",
            tooltip=["name:N", "capacity_type:N", *(alt.Tooltip(f"{name}:Q", format=",.0f") for name in _TOTALS)],
        )
        with column:
            charts.draw(bars, 340)


def _churn(scope: Scope, rows: list[Row]) -> None:
    if not rows:
        st.text("No node came or went in the window.")
        return
    moves = []
    for row in rows:
        midnight = datetime.combine(row["day"], time(), UTC)
        day = {"day": str(row["day"]), "left": midnight + timedelta(hours=2), "right": midnight + timedelta(hours=22)}
        for change, sign in (("added", 1), ("removed", -1), ("interrupted", -1)):
            moves.append(day | {"change": change, "nodes": row[change], "reach": sign * row[change]})
    bars = charts.chart(moves).mark_rect(clip=True)
    bars = bars.encode(
        charts.time_axis(scope, "left"),
        alt.Y("reach:Q", title="nodes a day", axis=alt.Axis(labelExpr="format(abs(datum.value), ',')", tickMinStep=1)),
        charts.colour("change", colours.by_meaning(["added", "removed", "interrupted"])),
        x2="right:T",
        y2=alt.datum(0),
        tooltip=["day:N", "change:N", "nodes:Q"],
    )
    charts.draw(charts.over_time(scope, bars), 260)
