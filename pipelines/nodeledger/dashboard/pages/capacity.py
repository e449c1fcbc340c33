"""The Capacity page: who used the machines, what they cost, and how fast and why they turn over."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from typing import Any

from markupsafe import Markup

from nodeledger.dashboard import charts, colours, counts, trends
from nodeledger.dashboard.markup import anchor, part, text
from nodeledger.dashboard.pages import costs
from nodeledger.dashboard.panel import Page, Panel
from nodeledger.dashboard.queries import report
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row
from nodeledger.dashboard.tables import Table, cluster

_TYPES = ("reserved", "on-demand", "spot", "unknown")
_TOTALS = {"hours": "Node-hours", "cpu_hours": "CPU core-hours", "gpu_hours": "GPU-hours"}
_LARGEST = 8
_NO_HOURS = "Hours are counted between snapshots, and the window has no two with a node."


def page(scope: Scope) -> Page:
    has_teams = any("team" in row["tags"] for row in scope.clusters.values())
    groups = ["team"] * has_teams + ["cluster", "pool", "instance_type", "capacity_type"]
    gpus = {"node_name": "Node", "cluster": "Cluster", "status": "Status", "gpu_model": "Model"}
    drift = {name: name.capitalize() for name in ("cluster", "pool", "field", "declared", "observed", "nodes")}
    panels = [
        Panel(
            "node_hours",
            "Node-hours",
            report(scope, "node-hours", by=groups),
            partial(_hours, scope),
            _NO_HOURS,
            "In all, and for the largest of each kind. Virtual nodes are left out.",
        ),
        Panel(
            "capacity_trend",
            "Spot and on-demand",
            report(scope, "fleet", by=["cluster", "capacity_type"]),
            lambda rows: trends.stacked(scope, rows, lambda row: row["capacity_type"], _type_colours),
            "Nothing was observed in the window.",
            "Nodes by capacity type. Unknown means that no label says.",
            width=6,
        ),
        _churn(scope),
        costs.utilisation(scope),
        costs.cost(scope),
        _causes(scope),
        Panel(
            "gpus",
            "GPUs",
            report(scope, "gpus"),
            Table(gpus | {"physical": "Physical", "allocatable": "Allocatable"}),
            "No machine is known to have GPUs.",
            "GPU machines, the broken ones first.",
        ),
        Panel(
            "drift",
            "Declared pools",
            report(scope, "drift"),
            Table(drift, {"nodes": partial(counts.drifted, scope)}),
            "No declared pool is known to differ from its nodes.",
            "Where nodes differ from their pool's declaration.",
        ),
    ]
    return Page("Capacity", panels)


def _type_colours(present: Iterable[str]) -> dict[str, str]:
    types = set(present)
    return colours.by_meaning(name for name in (*_TYPES, *sorted(types)) if name in types)


def _hours(scope: Scope, rows: list[Row]) -> Markup:
    if not (total := sum(row["hours"] for row in rows)):
        return part("empty", message=_NO_HOURS)
    types = _type_colours(row["capacity_type"] for row in rows if row["hours"])
    tiles = []
    for name, label in _TOTALS.items():
        known = [row[name] for row in rows if row[name] is not None]
        has_unknown = len(known) < len(rows) or (name == "gpu_hours" and any(r["unknown_gpu_node_hours"] for r in rows))
        value = "unknown" if has_unknown and not any(known) else text(round(sum(known)))
        tiles.append({"label": label, "value": value, "note": "unknown on some nodes" if has_unknown else ""})
    for name in types:
        share = sum(row["hours"] for row in rows if row["capacity_type"] == name) / total
        tiles.append({"label": f"{name.capitalize()} share", "value": f"{share:.0%}", "colour": types[name]})
    groups = {"Team": ["tag_team"]} if "tag_team" in rows[0] else {"Cluster": ["cluster"]}
    groups |= {"Pool": ["cluster", "pool"], "Instance type": ["instance_type"]}
    rankings = [_ranking(scope, rows, heading, columns, types) for heading, columns in groups.items()]
    return part("tiles", tiles=tiles) + part("columns", bodies=rankings)


def _ranking(scope: Scope, rows: list[Row], heading: str, columns: list[str], types: dict[str, str]) -> Markup:
    used: dict[tuple[str, ...], Counter[str]] = {}
    for row in (row for row in rows if row["hours"]):
        used.setdefault(tuple(row[column] for column in columns), Counter())[row["capacity_type"]] += row["hours"]
    ranked = sorted(used, key=lambda key: (-used[key].total(), key))
    lines: list[tuple[Any, Counter[str]]] = [
        (_label(scope, dict(zip(columns, key, strict=True))), used[key]) for key in ranked[:_LARGEST]
    ]
    if rest := ranked[_LARGEST:]:
        lines.append((f"{len(rest):,} more", sum((used[key] for key in rest), Counter())))
    most = max(hours.total() for _, hours in lines)
    bars = [
        (label, round(hours.total()), [(hours[name] / most, colour) for name, colour in types.items()])
        for label, hours in lines
    ]
    return part("ranking", heading=heading, bars=bars)


def _label(scope: Scope, group: dict[str, str]) -> Markup:
    if team := group.get("tag_team"):
        return anchor(team, scope.links.here(tag=f"team={team}"))
    if [*group] == ["cluster"]:
        return cluster(scope, group["cluster"])
    label = " / ".join(scope.short_names[value] if name == "cluster" else value for name, value in group.items())
    return anchor(label, scope.links.machines(seen="window", **group))


def _churn(scope: Scope) -> Panel:
    """The report counts whole days, so the day that `until` falls in would bring what happened after it."""
    last = _midnight(scope.until) - timedelta.resolution if scope.until else scope.stop
    about = f"Nodes added and removed on each UTC day{f' up to {last:%Y-%m-%d}' if scope.until else ''}."
    return Panel(
        "churn",
        "Churn",
        report(scope, "churn", **{"from": min(scope.start, last), "to": last}),
        partial(_churn_chart, scope),
        "No node was seen to come or go on those days.",
        f"{about} Polling misses short-lived nodes.",
        width=6,
    )


def _midnight(day: Any) -> datetime:
    return datetime.combine(day, time(), UTC)


def _churn_chart(scope: Scope, rows: list[Row]) -> Markup:
    legend, bars = colours.by_meaning(["added", "removed"]), []
    for row in rows:
        tip = [[str(row["day"])], *([change, text(row[change]), colour] for change, colour in legend.items())]
        bars += [
            _day(row["day"])
            | {"nodes": row[change] * (1 if change == "added" else -1), "base": 0}
            | {"colour": colour, "tip": tip}
            for change, colour in legend.items()
            if row[change]
        ]
    summary = f"{sum(row['added'] for row in rows):,} nodes added and {sum(row['removed'] for row in rows):,} removed"
    return _daily_bars(scope, bars, legend, summary)


def _causes(scope: Scope) -> Panel:
    return Panel(
        "departures",
        "Why nodes went",
        report(scope, "departures", by="day"),
        partial(_causes_chart, scope),
        "No node was seen to go in the window.",
        "The cause that Events, NodeClaims and taints prove, for each UTC day.",
    )


def _causes_chart(scope: Scope, rows: list[Row]) -> Markup:
    days: dict[date, dict[str, int]] = {}
    for row in rows:
        days.setdefault(row["day"], {})[row["cause"]] = row["nodes"]
    present = {row["cause"] for row in rows}
    legend, bars = {cause: colour for cause, colour in colours.CAUSES.items() if cause in present}, []
    for day, went in days.items():
        held = [(cause, went[cause], colour) for cause, colour in legend.items() if cause in went]
        tip, base = [[str(day)], *([cause, text(count), colour] for cause, count, colour in reversed(held))], 0
        for _, count, colour in held:
            bars.append(_day(day) | {"nodes": base + count, "base": base, "colour": colour, "tip": tip})
            base += count
    return _daily_bars(scope, bars, legend, f"{sum(row['nodes'] for row in rows):,} nodes that went, by cause")


def _day(day: date) -> Row:
    left, right = (charts.milliseconds(_midnight(day) + timedelta(hours=hours)) for hours in (2, 22))
    return {"from": left, "to": right}


def _daily_bars(scope: Scope, bars: list[Row], legend: dict[str, str], summary: str) -> Markup:
    marks = charts.layer("bars").mark_rect(clip=True, **charts.TIP)
    x = charts.time_axis(scope.start, scope.stop)
    marks = marks.encode(x, charts.count_axis("nodes"), charts.COLOUR, x2="to:T", y2="base:Q")
    shade, gaps = charts.shaded_gaps(scope)
    legend = legend | ({"not observed": colours.NOT_OBSERVED} if gaps else {})
    return charts.figure([shade, marks], {"bars": bars, "gaps": gaps}, legend, 236, summary)
