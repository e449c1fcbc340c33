"""The Capacity page: who used the machines, what they cost, and how fast and why they turn over."""

from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta
from functools import partial
from typing import Any

from markupsafe import Markup

from nodeledger.dashboard import colours, counts, daily, trends
from nodeledger.dashboard.markup import UNKNOWN, anchor, joined, part, text
from nodeledger.dashboard.panel import Page, Panel
from nodeledger.dashboard.queries import ordered, recent_report, report
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row
from nodeledger.dashboard.tables import Table, cluster

_TYPES = ("reserved", "on-demand", "spot", "unknown")
_TOTALS = {"hours": "Node-hours", "cpu_hours": "CPU core-hours", "gpu_hours": "GPU-hours"}
_LEFT_OUT = {"cpu_hours": "unknown_cpu_node_hours", "gpu_hours": "unknown_gpu_node_hours"}
_PLACE = {"cluster": "Cluster", "pool": "Pool"}
_LARGEST = 8
_NO_CHURN = "No node was seen to come or go on those days."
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
        _utilisation(scope),
        _cost(scope),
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
        has_unknown = name in _LEFT_OUT and any(row[_LEFT_OUT[name]] for row in rows)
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


def _label(scope: Scope, group: dict[str, str]) -> Any:
    if (team := group.get("tag_team")) is not None:
        filters = counts.with_tag(scope, "team", team)
        return anchor(team, scope.links.here(**filters)) if filters else team
    if [*group] == ["cluster"]:
        return cluster(scope, group["cluster"])
    label = " / ".join(scope.short_names[value] if name == "cluster" else value for name, value in group.items())
    return anchor(label, scope.links.machines(seen="window", **group))


def _churn(scope: Scope) -> Panel:
    """The report counts whole days, so the day that `until` falls in would bring what happened after it."""
    last = daily.midnight(scope.until.date()) - timedelta.resolution if scope.until else scope.stop
    about = f"Nodes added and removed on each UTC day{f' up to {last:%Y-%m-%d}' if scope.until else ''}."
    return Panel(
        "churn",
        "Churn",
        report(scope, "churn", **{"from": min(scope.start, last), "to": last}),
        partial(_churn_chart, scope),
        _NO_CHURN,
        f"{about} Polling misses short-lived nodes.",
        width=6,
    )


def _churn_chart(scope: Scope, rows: list[Row]) -> Markup:
    legend, bars = colours.by_meaning(["added", "removed"]), []
    for row in rows:
        tip = [[str(row["day"])], *([change, text(row[change]), colour] for change, colour in legend.items())]
        bars += [
            {"day": row["day"], "nodes": row[change] * (1 if change == "added" else -1), "base": 0}
            | {"colour": colour, "tip": tip}
            for change, colour in legend.items()
            if row[change]
        ]
    summary = f"{sum(row['added'] for row in rows):,} nodes added and {sum(row['removed'] for row in rows):,} removed"
    return daily.bars(scope, bars, legend, summary) if bars else part("empty", message=_NO_CHURN)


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
            bars.append({"day": day, "nodes": base + count, "base": base, "colour": colour, "tip": tip})
            base += count
    return daily.bars(scope, bars, legend, f"{sum(row['nodes'] for row in rows):,} nodes that went, by cause")


def _utilisation(scope: Scope) -> Panel:
    shares = {"cpu_percent": "CPU", "memory_percent": "Memory", "gpu_percent": "GPUs"}
    query, cut = recent_report(scope, "utilisation")
    return Panel(
        "utilisation",
        "Requested by pods",
        ordered(query, "cpu_allocatable - cpu_requested desc nulls last, cluster, pool"),
        Table(_PLACE | shares, {name: partial(_share, name) for name in shares}),
        "Nothing was observed in the window.",
        f"Requests, not usage, as a share of what is allocatable. The most idle cores come first.{cut}",
        width=6,
    )


def _share(column: str, row: Row) -> Markup | None:
    if row["cpu_requested"] is None:
        return UNKNOWN
    if (percent := row[column]) is None:
        return None
    meter = part("meter", parts=[(min(percent / 100, 1), colours.PLAIN)], is_share=True)
    return joined(meter, "<1%" if 0 < percent < 1 else f"{percent:.0f}%")


def _cost(scope: Scope) -> Panel:
    columns = {"cost": "Cost", "currency": "Currency", "source": "Source", "unpriced_hours": "Unpriced hours"}
    query, cut = recent_report(scope, "cost", by=["cluster", "pool"])
    return Panel(
        "cost",
        "Cost",
        ordered(query, "currency nulls last, cost desc, cluster, pool"),
        Table(_PLACE | columns, {"unpriced_hours": lambda row: round(row["unpriced_hours"] or 0, 1) or None}),
        _NO_HOURS,
        f"Billed, or estimated from your prices. The Cost page has whole months.{cut}",
        width=6,
    )
