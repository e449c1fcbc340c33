"""The Security page: the advisories that nodes are exposed to, how fast they are cleared, and what cannot be told."""

from collections import Counter
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from typing import Any

from markupsafe import Markup
from starlette.exceptions import HTTPException

from nodeledger.advisories.severity import SEVERITIES
from nodeledger.dashboard import charts, colours, daily
from nodeledger.dashboard.markup import UNKNOWN, anchor, badge, part, percent, quiet, text
from nodeledger.dashboard.pages import upgrades
from nodeledger.dashboard.panel import Page, Panel
from nodeledger.dashboard.queries import Query, answer, ordered, report, sql
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row
from nodeledger.dashboard.tables import Cell, Table, nodes
from nodeledger.formatting import count

_LINES = 8
_NONE_IMPORTED = 'Unknown: no advisories were imported. Run "nodeledger import-advisories".'
_NONE_FOUND = "No node is known to be exposed."


def page(scope: Scope) -> Page:
    if name := scope.text("advisory"):
        return _advisory(scope, name)
    severity = scope.choice("severity", SEVERITIES)
    if not scope.reader.manifest.has_rows("advisory_ranges"):
        return Page("Security", [Panel("open", "Open advisories", [], Table({}), _NONE_IMPORTED), _support(scope)])
    now_open = report(scope, "vulnerabilities", at=scope.stop)
    summary = Panel(
        "open",
        "Open advisories",
        None,
        lambda _: _tiles(scope, now_open),
        about="Those that a node is exposed to at the window's end, by severity. Uncertain matches count.",
    )
    columns = {"advisory": "Advisory", "severity": "Severity", "component": "In", "nodes_now": "Nodes"}
    columns |= {"uncertain_now": "Uncertain", "fixed_version": "Fixed in", "summary": "Summary"}
    listed = Panel(
        "advisories",
        f"Advisories that are {severity} or worse, or of unknown severity" if severity else "Advisories",
        report(scope, "vulnerabilities", at=scope.stop, severity=severity),
        Table(columns, {"advisory": partial(_link, scope)}),
        _NONE_FOUND,
        "The most severe first. Each leads to its burn-down and its nodes.",
        form=part("lead", message=anchor("Show every severity", scope.links.here(severity=None))) if severity else None,
    )
    others = [_burn_down(scope, None, severity), _patch_times(scope, severity), _support(scope), _not_covered(scope)]
    return Page("Security", [summary, listed, *others])


def _link(scope: Scope, row: Row) -> Markup:
    return anchor(row["advisory"], scope.links.to("security", advisory=row["advisory"]))


def _tiles(scope: Scope, query: Query) -> Markup:
    rows, told = scope.reader.rows(query.sql), answer(scope, query)
    severities = Counter(severity for severity, _ in {(row["severity"], row["advisory"]) for row in rows})
    tiles: list[Row] = []
    for name in (*reversed(SEVERITIES), "unknown"):
        tile: Row = {"label": "Unrated" if name == "unknown" else name.capitalize(), "value": text(severities[name])}
        if own := [row["nodes_now"] + row["uncertain_now"] for row in rows if row["severity"] == name]:
            tile |= {"note": f"the widest on {count(max(own), 'node')}", "tone": colours.TONE_OF[name]}
            tile |= {"address": scope.links.here(severity=name if name in SEVERITIES else None, panel=None)}
        elif told.warnings or not told.is_told:
            tile |= {"value": quiet("none found"), "note": "not everything is known"}
        tiles.append(tile)
    uncovered: Counter[str] = Counter()
    for row in scope.reader.rows(sql(scope, "not_covered").sql):
        uncovered[row["component"]] += row["nodes"]
    tiles += [
        {"label": f"{name.capitalize()} not covered", "value": text(number), "note": "nodes, in the latest known state"}
        | {"address": scope.links.here(panel="not_covered")}
        for name, number in sorted(uncovered.items())
    ]
    return part("tiles", tiles=tiles)


def _burn_down(scope: Scope, advisories: list[str] | None, severity: str = "") -> Panel:
    exposed = report(scope, "vulnerabilities", by="day", severity=severity)
    query = sql(scope, "burn_down", exposed=exposed, advisories=advisories)
    # An advisory has a row for each day, and a kernel has thousands of advisories.
    first = replace(query, sql=f"from ({query.sql}) where place <= {_LINES}")
    empty = "No node is known to have been exposed in the window."
    return Panel("burn_down", "Burn-down", query, partial(_lines, scope), empty, shortcuts=[first])


def _lines(scope: Scope, rows: list[Row]) -> Markup:
    series: dict[str, Counter[date]] = {}
    for row in sorted(rows, key=lambda row: row["place"]):
        series.setdefault(row["advisory"], Counter(dict.fromkeys(daily.days(scope), 0)))[row["day"]] += row["nodes"]
    summary = f"Exposed nodes by day, for {', '.join(series)}"
    chart = daily.lines(scope, series, colours.by_name(series), summary, charts.count_axis("value"))
    more = f"These are the most severe {len(series)} of {rows[0]['advisories']:,}. Each has a page of its own."
    return chart + part("note", message=more) if len(series) < rows[0]["advisories"] else chart


def _patch_times(scope: Scope, severity: str) -> Panel:
    def days(column: str, row: Row) -> Any:
        if not row["published_at"]:
            return UNKNOWN
        return quiet("not yet") if row[column] is None else timedelta(days=row[column])

    def on_time(row: Row) -> Any:
        if row["share_within_deadline"] is not None:
            return percent(row["share_within_deadline"]) + f" in {row['deadline_days']:g}d"
        return (
            quiet(f"{row['deadline_days']:g}d have not passed")
            if row["deadline_days"] and row["published_at"]
            else None
        )

    times = {"days_to_half": "Half cleared", "days_to_all": "All cleared"}
    cells: dict[str, Cell] = {name: partial(days, name) for name in times} | {
        "advisory": partial(_link, scope),
        "published_at": lambda row: row["published_at"].date() if row["published_at"] else UNKNOWN,
        "on_time": on_time,
        "was_observed": lambda row: "began after it was published" if row["was_observed"] is False else None,
    }
    columns = {"advisory": "Advisory", "severity": "Severity", "published_at": "Published", "nodes": "Nodes"}
    columns |= {"open_nodes": "Still exposed", **times}
    return Panel(
        "patch_times",
        "Patch times",
        report(scope, "patch-time", severity=severity, **{"from": None}),
        Table(columns | {"on_time": "Within the deadline", "was_observed": "The record"}, cells, rows=6),
        "No node is known to have been exposed to an advisory that was published since the record began.",
        "From an advisory's publication until its nodes were fixed or gone, over the whole record. "
        "Replacing a node by another exposed one clears nothing.",
    )


def _support(scope: Scope) -> Panel:
    columns = {"cluster": "Cluster", "pool": "Pool", "oldest_kubelet": "Oldest kubelet", "nodes": "Nodes"}
    cells = {"end_of_life": upgrades.end_of_support, "nodes": nodes(scope, until=None)}
    return Panel(
        "support",
        "Support dates",
        ordered(report(scope, "upgrades"), "is_end_of_life desc, end_of_life nulls last, cluster, pool"),
        Table(columns | {"end_of_life": "End of standard support"}, cells, rows=6),
        "No nodes are on record.",
        "For each pool's oldest kubelet, the earliest first.",
    )


def _not_covered(scope: Scope) -> Panel:
    def listed(row: Row) -> Any:
        version, _, system = row["software"].partition(" on ")
        filters = {row["component"]: version, "os": system if system.lower() not in ("linux", "windows") else None}
        return nodes(scope, "nodes", until=None, virtual=None, **filters)(row)

    columns = {"component": "Component", "software": "Software", "cluster": "Cluster", "nodes": "Nodes"}
    empty = "Some imported source covers each kubelet, runtime and kernel that is on record."
    return Panel(
        "not_covered", "Not covered", sql(scope, "not_covered"), Table(columns, {"nodes": listed}, rows=6), empty
    )


def _advisory(scope: Scope, name: str) -> Page:
    query = sql(scope, "advisory", id=name)
    if not (found := scope.reader.rows(query.sql)):
        raise HTTPException(404, f'No advisory "{name}" was imported, or it was withdrawn.')
    columns = {"advisory": "Advisory", "severity": "Severity", "components": "In", "published_at": "Published"}
    exposed = {"node_name": "Node", "cluster": "Cluster", "version": "Version", "started_at": "From"}
    panels = [
        Panel("advisory", "What it is", query, Table(columns | {"summary": "Summary"}), about="As it was imported."),
        _burn_down(scope, [row["advisory"] for row in found]),
        Panel(
            "exposure",
            "Its nodes",
            ordered(report(scope, "exposure", advisory=name), "ongoing desc, ended_at desc, cluster, node_name"),
            Table(
                exposed | {"ended_at": "Until", "reason": "Uncertain, because"},
                {"ended_at": lambda row: row["ended_at"] or badge("still exposed", "bad")},
                rows=20,
            ),
            "No node is known to have been exposed in the window.",
            "Those that were exposed in the window, and first those that still are.",
        ),
    ]
    return Page(name, panels, "Security", [("Security", scope.links.to("security"))])
