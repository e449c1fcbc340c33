"""The panel of totals, which the Fleet page and each cluster's have."""

from datetime import datetime, timedelta
from functools import partial

from markupsafe import Markup

from nodeledger.analytics.report_query import build
from nodeledger.analytics.reports import report_named
from nodeledger.analytics.request import read_options
from nodeledger.analytics.selection import Selection
from nodeledger.dashboard.links import Parameter
from nodeledger.dashboard.markup import part, text
from nodeledger.dashboard.panel import Panel
from nodeledger.dashboard.queries import report
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row
from nodeledger.formatting import count
from nodeledger.times import now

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
_LEFT_OUT = {"cpu_capacity": "unknown_cpu_nodes", "memory_gib": "unknown_memory_nodes", "gpus": "unknown_gpu_nodes"}


def totals(scope: Scope) -> Panel:
    return Panel(
        "totals",
        "Totals",
        report(scope, "inventory", by="cluster"),
        partial(_tiles, scope),
        "These clusters had no nodes." if scope.in_state("ok", "failing", "stale") else "No nodes are on record.",
        "With the change over seven days, which leaves out the clusters that are newer or stale. "
        "Virtual nodes are in no other total.",
    )


def _tiles(scope: Scope, rows: list[Row]) -> Markup:
    then = scope.stop - _WEEK
    compared = _comparable(scope, then)
    before = _inventory(scope, compared, then)
    week = "in 7d" if now() - scope.stop < timedelta(days=1) else f"in the 7d to {scope.stop:%Y-%m-%d}"
    tiles = []
    for name, (label, filters) in _TOTALS.items():
        total, notes = _sum(rows, name), []
        if unknown := _left_out(rows, name):
            notes.append(f"unknown on {count(unknown, 'node')}")
        elif compared and total is not None and not _left_out(before, name):
            of_compared = _sum([row for row in rows if row["cluster"] in compared], name) or 0
            change, rest = of_compared - (_sum(before, name) or 0), total - of_compared
            notes += [f"{change:+,} {week}".replace("-", "\N{MINUS SIGN}", change < 0)] if change else []
            notes += [f"{rest:,} of them not compared"] if rest else []
            notes += [f"no change {week}"] if not notes and len(compared) == _live(scope, then) else []
        tile = {"label": label, "value": "unknown" if total is None else text(total), "note": "; ".join(notes)}
        tone = "bad" if name == "not_ready" and total else ""
        tiles.append(tile | {"address": scope.links.machines(**filters), "tone": tone})
    return part("tiles", tiles=tiles)


def _sum(rows: list[Row], name: str) -> int | None:
    known = [row["nodes"] - row["ready_nodes"] if name == "not_ready" else row[name] for row in rows]
    total: int = round(sum(each or 0 for each in known))
    return None if not total and None in known else total


def _left_out(rows: list[Row], name: str) -> int:
    return sum(row[_LEFT_OUT[name]] for row in rows) if name in _LEFT_OUT else 0


def _comparable(scope: Scope, then: datetime) -> list[str]:
    """To be added to the record is not to grow, and to have gone silent is not to stay the same."""
    if then < scope.reader.manifest.horizons.get("nodes", then):
        return []
    return [
        name
        for name, row in scope.clusters.items()
        if row["first_ok_at"] and row["first_ok_at"] <= then < row["last_attempt_at"]
        if row["state"] == "retired" or (then < row["last_ok_at"] and scope.stop <= row["stale_at"])
    ]


def _live(scope: Scope, then: datetime) -> int:
    return sum(row["state"] != "retired" or then < row["last_attempt_at"] for row in scope.clusters.values())


def _inventory(scope: Scope, clusters: list[str], at: datetime) -> list[Row]:
    """The clusters go by name, since to get a tag is not to grow."""
    if not clusters:
        return []
    request = read_options({"by": "cluster", "at": at})
    return scope.reader.rows(build(report_named("inventory"), Selection(scope.reader, clusters), request).sql)
