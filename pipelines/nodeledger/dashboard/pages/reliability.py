"""The Reliability page: how often nodes fail, which ones do, and what that costs in GPU hours."""

from datetime import timedelta
from functools import partial
from typing import Any

import altair as alt
from markupsafe import Markup

from nodeledger.dashboard import colours, counts, daily
from nodeledger.dashboard.links import Parameter
from nodeledger.dashboard.markup import UNKNOWN, anchor, html, joined, money, part, percent, quiet, text
from nodeledger.dashboard.pages import fleet
from nodeledger.dashboard.panel import Page, Panel
from nodeledger.dashboard.queries import ordered, recent_report, report
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row
from nodeledger.dashboard.tables import Cell, Table, node_list
from nodeledger.formatting import count

_NO_TIME = "Faults are counted between snapshots, and the window has no two with a node."
_RATE = "faults_per_1000_node_days"
_GPU_PARTS = {
    "allocated": colours.PLAIN,
    "idle": "#86d0d6",
    "broken": colours.TONES["bad"],
    "cordoned": colours.TONES["warning"],
    "starting": "#a585e6",
    "unknown": colours.TONES["neutral"],
}


def page(scope: Scope) -> Page:
    by_day = report(scope, "reliability", by="day")
    summary = Panel(
        "summary",
        "In the window",
        report(scope, "reliability", by=[]),
        _tiles,
        _NO_TIME,
        "A fault is a time in which a node was not Ready, had a detector's bad condition or had lost GPUs. "
        "Planned work is left out. The rate has its 95% interval.",
    )
    availability = Panel(
        "availability",
        "Availability",
        by_day,
        partial(_by_day, scope, "availability"),
        _NO_TIME,
        "The share of the nodes' observed time with no fault, for each UTC day.",
        width=6,
    )
    about = "Faults per 1,000 node-days, for each UTC day."
    rate = Panel("fault_rate", "Fault rate", by_day, partial(_by_day, scope, _RATE), _NO_TIME, about, width=6)
    others = [_clusters(scope), _offenders(scope), _suspects(scope), fleet.outages(scope), _startup(scope)]
    return Page("Reliability", [summary, availability, rate, *others, _gpu_hours(scope)])


def _availability(share: float | None) -> Markup:
    return percent(share, digits=2)


def _age(hours: float | None) -> Any:
    return UNKNOWN if hours is None else timedelta(hours=hours)


def _tiles(rows: list[Row]) -> Markup:
    [row] = rows
    if row["availability"] is None:
        return part("empty", message=_NO_TIME)
    interval = f"per 1,000 node-days ({text(row['rate_low'])} to {text(row['rate_high'])})"
    recovery = html(_age(row["median_hours_to_recover"])) if row["faults"] else "no fault"
    tiles = [
        {
            "label": "Availability",
            "value": _availability(row["availability"]),
            "note": f"{row['down_hours']:,.1f} node-hours down",
        },
        {"label": "Faults", "value": text(row["faults"]), "note": f"and {row['planned']:,} planned"},
        {"label": "Fault rate", "value": text(row[_RATE]), "note": interval},
        {"label": "Time to recover", "value": recovery, "note": "the median"},
        {"label": "Still open", "value": text(row["open_faults"]), "tone": "bad" if row["open_faults"] else ""},
    ]
    return part("tiles", tiles=tiles)


def _by_day(scope: Scope, column: str, rows: list[Row]) -> Markup:
    figures = {row["day"]: row[column] for row in rows if row[column] is not None}
    if not figures:
        return part("empty", message=_NO_TIME)
    is_share = column == "availability"
    label, written = ("availability", _availability) if is_share else ("faults per 1,000 node-days", text)
    least, most = min(figures.values()), max(figures.values())
    scale = alt.Scale(domain=[min(least, 0.999), 1] if is_share else [0, max(most, 1)], nice=True)
    axis = alt.Axis(format=".4~%" if is_share else ",~f", tickCount=5, domain=False, ticks=False, title=None)
    summary = f"{label.capitalize()} by day, from {written(least)} to {written(most)}"
    y = alt.Y("value:Q", axis=axis, scale=scale)
    return daily.lines(scope, {label: figures}, {label: colours.PLAIN}, summary, y, written)


def _clusters(scope: Scope) -> Panel:
    def faults(row: Row) -> Any:
        address = scope.links.to("reliability", cluster=row["cluster"], tag=None)
        return UNKNOWN if row["faults"] is None else row["faults"] and anchor(row["faults"], address)

    columns = {"cluster": "Cluster", "availability": "Availability", "faults": "Faults", _RATE: "Per 1,000 node-days"}
    return Panel(
        "clusters",
        "Clusters",
        ordered(report(scope, "reliability", by="cluster"), "availability nulls last, faults desc, cluster"),
        Table(columns, {"availability": lambda row: _availability(row["availability"]), "faults": faults}, rows=8),
        _NO_TIME,
        "The least available first.",
        width=6,
    )


def _offenders(scope: Scope) -> Panel:
    query, cut = recent_report(scope, "reliability", by="machine")
    return Panel(
        "offenders",
        "Repeat offenders",
        ordered(query, "faults desc, down_hours desc, machine", where="faults > 1"),
        Table({"machine": "Machine", "faults": "Faults", "down_hours": "Hours down"}, rows=8),
        "No machine was seen to fail twice.",
        f"Machines with several faults, under whichever names they joined.{cut}",
        width=6,
    )


def _suspects(scope: Scope) -> Panel:
    def value(row: Row) -> Any:
        sort, _, key = row["attribute"].partition(":")
        filters: dict[str, Parameter] = counts.of_groups([sort], {sort: row["value"]})
        if sort == "cluster":
            filters = {"cluster": row["value"], "tag": None}
        elif sort == "label":
            filters = {"label": f"{key}={row['value']}"}
        return anchor(row["value"], scope.links.machines(seen="window", **filters)) if filters else row["value"]

    def ratio(row: Row) -> Any:
        if row["ratio_high"] is None:
            return "the rest never failed"
        return joined(row["ratio"], quiet(f"({text(row['ratio_low'])} to {text(row['ratio_high'])})"))

    query, cut = recent_report(scope, "suspects")
    columns = {"attribute": "Nodes with this", "value": "Value", "ratio": "Times as many faults as the rest"}
    return Panel(
        "suspects",
        "Suspects",
        query,
        Table(columns | {"faults": "Faults", "machines": "Machines"}, {"value": value, "ratio": ratio}, rows=6),
        "Nothing stands out from chance.",
        f"What the nodes that fail have in common. This is association, not proof.{cut}",
    )


def _startup(scope: Scope) -> Panel:
    def seconds(column: str, row: Row) -> Any:
        return UNKNOWN if row[column] is None else timedelta(seconds=row[column])

    times = {"median_seconds_to_ready": "To Ready", "median_seconds_to_usable": "To usable"}
    times |= {"p95_seconds_to_usable": "To usable, 95% within"}
    cells: dict[str, Cell] = {name: partial(seconds, name) for name in times}
    cells |= {"pool": partial(_pool, scope), "never_usable": lambda row: node_list(scope, row, "never_usable_nodes", 3)}
    query = report(scope, "startup", by=["cluster", "pool"])
    columns = {"cluster": "Cluster", "pool": "Pool", "nodes": "New nodes", **times, "never_usable": "Never usable"}
    return Panel(
        "startup",
        "Start-up",
        ordered(query, "never_usable desc, p95_seconds_to_usable desc nulls last, cluster, pool"),
        Table(columns, cells, rows=6),
        "No node was seen to start in the window.",
        "Median times from a node's request until it was Ready and could take pods, the slowest first.",
    )


def _pool(scope: Scope, row: Row) -> Markup:
    return anchor(row["pool"], scope.links.machines(seen="window", cluster=row["cluster"], tag=None, pool=row["pool"]))


def _gpu_hours(scope: Scope) -> Panel:
    query, cut = recent_report(scope, "gpu-hours")
    return Panel(
        "gpu_hours",
        "Where the GPU hours went",
        ordered(query, "total desc nulls last, cluster, pool"),
        partial(_gpu_parts, scope),
        "No machine with GPUs was seen between two snapshots.",
        f"Allocated is what pods asked for, and not what they used.{cut}",
    )


def _gpu_parts(scope: Scope, rows: list[Row]) -> Markup:
    uncounted = sum(row["unknown_gpu_node_hours"] or 0 for row in rows)
    note = f"The GPUs of {count(round(uncounted), 'node-hour')} could not be counted, and are in no figure."
    if not (total := sum(row["total"] or 0 for row in rows)):
        return part("empty", message=note if uncounted else "No GPU hour was seen between two snapshots.")
    hours = {name: sum(row[name] or 0 for row in rows) for name in _GPU_PARTS}
    is_unknown = hours["unknown"] and not (hours["allocated"] or hours["idle"])
    tiles = [
        {
            "label": name.capitalize(),
            "value": percent(hours[name] / total),
            "note": f"{text(round(hours[name], 1))} hours",
        }
        | {"colour": colour}
        | ({"value": "unknown", "note": ""} if is_unknown and name in ("allocated", "idle") else {})
        for name, colour in _GPU_PARTS.items()
    ]
    cells: dict[str, Cell] = {
        "pool": partial(_pool, scope),
        "parts": lambda row: part(
            "meter", parts=[((row[name] or 0) / (row["total"] or 1), colour) for name, colour in _GPU_PARTS.items()]
        ),
        "total_cost": lambda row: joined(money(row["total_cost"]), row["currency"]),
    }
    columns = {"cluster": "Cluster", "pool": "Pool", "total": "GPU-hours", "parts": "Parts", "broken": "Broken"}
    table = Table(columns | {"total_cost": "Cost", "unpriced_gpu_hours": "Hours with no price"}, cells)
    more = f"These are the largest {table.rows} of {len(rows):,}. " * (len(rows) > table.rows) + note * bool(uncounted)
    return part("tiles", tiles=tiles) + table.draw(scope, rows[: table.rows]) + part("note", message=more)
