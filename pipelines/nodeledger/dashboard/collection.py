"""The Collection page: whether the record can be trusted, and what it costs."""

from functools import partial

import altair as alt
import streamlit as st

from nodeledger.dashboard import charts, colours
from nodeledger.dashboard.panel import frame, panel, table_panel
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row, as_csv
from nodeledger.times import format_age, now
from nodeledger.warehouse.inbox import taken_at


def show(scope: Scope) -> None:
    with panel(scope, "coverage", "Coverage") as rows:
        _coverage(scope, rows)
    left, right = st.columns([3, 2])
    with left:
        table_panel(
            scope,
            "errors",
            "Errors",
            {
                "error_class": "Class",
                "cluster": "Cluster",
                "kind": "Kind",
                "attempts": "Attempts",
                "last_at": "Last (UTC)",
                "last_error": "Last error",
            },
            empty="No attempt failed in the window.",
            height=220,
        )
    with right:
        _inbox(scope)
    left, right = st.columns([3, 2])
    with left:
        columns = {"table_name": "Table", "key": "Key", "versions": "Versions", "nodes": "Nodes"}
        columns["config_line"] = "To ignore it"
        table_panel(scope, "noise", "Noisy keys", columns, empty="No node changed in that time.", height=300)
    with right:
        _disk(scope)


def _coverage(scope: Scope, rows: list[Row]) -> None:
    if not rows:
        st.text("No snapshot was tried in the window.")
        return
    lines = list(dict.fromkeys(row["line"] for row in rows))
    bars = charts.chart(charts.widened(scope, rows), "started_at", "ended_at").mark_bar(height=16, clip=True)
    bars = bars.encode(
        charts.time_axis(scope, "drawn_from"),
        charts.names_axis("line", lines, 40),
        charts.colour("state", colours.by_meaning(["observed", "failing", "silent", "retired"])),
        x2="ended_at:T",
        tooltip=[
            "cluster:N",
            "state:N",
            "error_class:N",
            charts.when("started_at", "from"),
            charts.when("ended_at", "to"),
        ],
    )
    charts.draw(bars, 26 * len(lines) + 130)


def _inbox(scope: Scope) -> None:
    inbox = scope.reader.warehouse.inbox
    waiting, aside = inbox.waiting(), inbox.aside()
    entries = [(name, taken_at(name), "waiting", "") for name in waiting]
    entries += [(name, taken_at(name), "set aside", reason.message) for name, reason in aside.items()]
    about = 'Snapshots of any cluster that are not loaded. "nodeledger status" says why any were set aside.'
    with frame("inbox", "Inbox", about, partial(as_csv, ["entry", "taken_at", "state", "reason"], entries)):
        oldest = min(filter(None, map(taken_at, waiting)), default=None)
        tiles = {
            "Waiting": f"{len(waiting):,}",
            "Oldest": format_age(now() - oldest) if oldest else "none",
            "Set aside": f"{len(aside):,}",
        }
        for tile, (label, value) in zip(st.columns(len(tiles)), tiles.items(), strict=True):
            tile.metric(label, value)


def _disk(scope: Scope) -> None:
    sizes = [
        (name, len(files), sum(file.rows for file in files), sum(file.size for file in files))
        for name, files in scope.reader.manifest.files.items()
    ]
    sizes.sort(key=lambda size: -size[-1])
    about = "The ten largest tables of the whole warehouse, and the rest, from its manifest."
    with frame("disk", "Disk", about, partial(as_csv, ["table", "files", "rows", "bytes"], sizes)):
        rows = [
            {"table": name if place < 10 else "other", "bytes": size} for place, (name, *_, size) in enumerate(sizes)
        ]
        bars = charts.chart(rows).mark_bar(height=13, color=colours.PLAIN)
        bars = bars.encode(
            charts.amount_axis("sum(bytes):Q", "bytes of Parquet"),
            charts.names_axis("table", [str(row["table"]) for row in rows]),
            tooltip=["table:N", alt.Tooltip("sum(bytes):Q", title="bytes", format=",")],
        )
        charts.draw(bars, 300)
