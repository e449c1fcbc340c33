"""The Upgrades page: who runs which version, and how fast the old ones go."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

from markupsafe import Markup

from nodeledger.checks.declared import built_in, checks_in_force
from nodeledger.dashboard import colours, trends
from nodeledger.dashboard.markup import UNKNOWN, anchor, badge, joined, part, quiet
from nodeledger.dashboard.panel import Page, Panel
from nodeledger.dashboard.queries import Query, report, sql
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row
from nodeledger.dashboard.tables import Table, nodes
from nodeledger.errors import UsageError

_COMPONENTS = {"kernel": "kernel", "runtime": "runtime", "OS": "os", "node image": "node_image", "kubelet": "kubelet"}
_GRID_ROWS = 8


def page(scope: Scope) -> Page:
    grid = Panel(
        "version_grid",
        "Kubelets by cluster",
        report(scope, "inventory", by=["cluster", "kubelet_version"]),
        partial(_grid, scope),
        "No node is on record at the window's end.",
        "Nodes on each minor version, the clusters that are furthest behind first.",
        width=5,
    )
    return Page("Upgrades", [grid, burn_down(scope, 7), pools(scope), *_software(scope)])


def burn_down(scope: Scope, width: int) -> Panel:
    return Panel(
        "burn_down",
        "Burn-down",
        _minors(scope),
        lambda rows: trends.stacked(scope, rows, lambda row: row["kubelet_minor"], _palette),
        "Nothing was observed in the window.",
        "Nodes by kubelet minor, the oldest at the bottom.",
        width,
    )


def stalled(scope: Scope) -> Query:
    """The rows of the check of that name, with the config's threshold."""
    name, thresholds = "stalled_upgrade", []
    with suppress(UsageError):  # A mistake among the checks is for "nodeledger check" to tell of.
        thresholds = [check.threshold for check in checks_in_force(scope.reader.config) if check.name == name]
    threshold = next(each for each in (*thresholds, built_in()[name].threshold) if isinstance(each, timedelta))
    return sql(scope, f"checks/{name}", threshold=threshold)


def end_of_support(pool: Row) -> Any:
    if pool["support"] == "extended":
        return badge(f"extended since {pool['end_of_life']}", "warning")
    ended = pool["end_of_extended_support"] or pool["end_of_life"] or ""
    return badge(f"ended {ended}", "bad") if pool["is_end_of_life"] else pool["end_of_life"] or UNKNOWN


def pools(scope: Scope) -> Panel:
    stalls = stalled(scope)

    def progress(pool: Row) -> Markup:
        size = nodes(scope, until=None)(pool)
        if pool["on_target"] is None or pool["share_on_target"] is None:
            return joined(UNKNOWN, "of", size)
        meter = part("meter", parts=[(pool["share_on_target"], colours.PLAIN)], is_share=True)
        return joined(meter, f"{pool['on_target']:,} of", size)

    def since(pool: Row) -> Markup | None:
        rows = scope.reader.rows(stalls.sql) if pool["on_target"] != pool["nodes"] else []
        times = (row["since"] for row in rows if (row["cluster"], row["pool"]) == (pool["cluster"], pool["pool"]))
        return next((badge(f"stalled since {time:%Y-%m-%d}", "warning") for time in times), None)

    cells = {"progress": progress, "stalled": since, "end_of_life": end_of_support}
    columns = {"cluster": "Cluster", "pool": "Pool", "progress": "On the target minor", "stalled": "Upgrade"}
    columns |= {"oldest_kubelet": "Oldest kubelet", "server_version": "Server", "skew_status": "Skew"}
    return Panel(
        "skew",
        "Upgrade progress",
        report(scope, "upgrades"),
        Table(columns | {"end_of_life": "End of standard support"}, cells, rows=6),
        "No nodes are on record.",
        "How far each pool's kubelets are from its API server, the furthest first.",
    )


def _minors(scope: Scope) -> Query:
    return report(scope, "fleet", by=["cluster", "kubelet_minor"])


def _palette(minors: Iterable[str]) -> dict[str, str]:
    return colours.by_age(sorted(minors, key=_number))


def _number(minor: str) -> int:
    return int(minor[2:]) if minor[2:].isdecimal() else 10**6


def _grid(scope: Scope, rows: list[Row]) -> Markup:
    counts: dict[str, Counter[str]] = {}
    for row in (row for row in rows if row["nodes"]):
        minor = re.match(r"v?1\.(\d{1,4})", row["kubelet_version"])
        counts.setdefault(row["cluster"], Counter())[f"1.{int(minor[1])}" if minor else "unknown"] += row["nodes"]
    if not counts:
        return part("empty", message="There were only virtual nodes at the window's end.")
    minors = sorted(set().union(*counts.values()), key=_number)
    names = sorted(counts, key=lambda name: (min(map(_number, counts[name])), -counts[name].total(), name))
    shown = names if scope.text("panel") else names[:_GRID_ROWS]

    palette = _palette({row["kubelet_minor"] for row in scope.reader.rows(_minors(scope).sql) if row["nodes"]})

    def cell(minor: str, row: Row) -> Any:
        swatch = part("swatch", colour=palette.get(minor, colours.TONES["neutral"]))
        return swatch + nodes(scope, minor, minor=minor)(row) if row[minor] else quiet("·")

    cells = {minor: partial(cell, minor) for minor in minors}
    table = Table({"cluster": "Cluster"} | {minor: minor for minor in minors}, cells)
    grid = table.draw(scope, [{"cluster": name} | {minor: counts[name][minor] for minor in minors} for name in shown])
    more = anchor(f"Show all {len(names)} clusters", scope.links.here(panel="version_grid"))
    return grid + part("note", message=more) if len(shown) < len(names) else grid


def _software(scope: Scope) -> list[Panel]:
    chosen, search = scope.choice("software", [*_COMPONENTS, "image"], "kernel"), scope.text("has")
    fields = [
        {"name": "software", "label": "Software", "options": {name: name for name in (*_COMPONENTS, "image")}},
        {"name": "has", "label": "Version or name contains", "hint": "5.15, containerd://1.7, ingress-nginx"},
    ]
    filters = {"image": search} if chosen == "image" else {"software": _COMPONENTS[chosen], "has": search}
    listed = anchor("List these nodes", scope.links.machines(**filters)) if search else None
    form = part("controls", links=scope.links, fields=fields, beside=listed, anchor="software")
    if chosen == "image":
        return [replace(_images(scope, search), form=form)]
    component = _COMPONENTS[chosen]
    columns = {"version": "Version", "cluster": "Cluster", "pool": "Pool", "nodes": "Nodes", "cleared_at": "Cleared"}
    options = {"at": scope.until} if scope.until else {}
    return [
        Panel(
            "software_trend",
            "Nodes by version",
            sql(scope, "software_trend", component=component, search=search),
            lambda rows: trends.stacked(scope, rows, lambda row: row["version"], colours.by_age, is_whole=not search),
            "No node was seen to run such a version in the window.",
            width=5,
            form=form,
        ),
        Panel(
            "software",
            "Who runs it",
            sql(scope, "software", software=report(scope, "software", component=component, match=search, **options)),
            Table(columns, {"nodes": nodes(scope, "nodes", **{component: lambda row: row["version"]})}),
            "No node was seen to run such a version in the window.",
            width=7,
        ),
    ]


def _images(scope: Scope, search: str) -> Panel:
    columns = {"repository": "Repository", "version": "Tag or digest", "cluster": "Cluster", "nodes": "Nodes"}
    exactly = {name: (lambda row, name=name: row[name]) for name in ("repository", "version")}
    cells = {"nodes": nodes(scope, "nodes", image=search, virtual=None, **exactly)}
    table = Table(columns | {"with_capped_list": "Of them with a capped list"}, cells, rows=20)
    return Panel(
        "images",
        "Images",
        report(scope, "images", match=search),
        table,
        "No node lists such an image, and no known pod runs one.",
    )
