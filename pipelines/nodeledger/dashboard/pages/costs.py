"""The Capacity page's panels on how full the nodes were and what they cost."""

from dataclasses import replace
from functools import partial

from markupsafe import Markup

from nodeledger.dashboard import colours
from nodeledger.dashboard.markup import UNKNOWN, joined, part
from nodeledger.dashboard.panel import Panel
from nodeledger.dashboard.queries import Query, constant, recent_report
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row
from nodeledger.dashboard.tables import Table

_PLACE = {"cluster": "Cluster", "pool": "Pool"}


def utilisation(scope: Scope) -> Panel:
    shares = {"cpu_percent": "CPU", "memory_percent": "Memory", "gpu_percent": "GPUs"}
    query, cut = recent_report(scope, "utilisation")
    return Panel(
        "utilisation",
        "Requested by pods",
        _sorted(query, "cpu_allocatable - cpu_requested desc nulls last"),
        Table(_PLACE | shares, {name: partial(_share, name) for name in shares}),
        "Nothing was observed in the window.",
        f"Requests, not usage, as a share of what is allocatable. The most idle cores come first.{cut}",
        width=6,
    )


def cost(scope: Scope) -> Panel:
    columns = {"cost": "Cost", "currency": "Currency", "source": "Source", "unpriced_hours": "Unpriced hours"}
    cells = {"cost": lambda row: UNKNOWN if row["cost"] is None else f"{row['cost']:,.2f}"}
    query, cut = recent_report(scope, "cost", by=["cluster", "pool"])
    return Panel(
        "cost",
        "Cost",
        _sorted(query, "currency nulls last, cost desc"),
        Table(_PLACE | columns, cells | {"unpriced_hours": lambda row: round(row["unpriced_hours"] or 0) or None}),
        "Hours are counted between snapshots, and the window has no two with a node.",
        f'Billed, or estimated from your prices. For unpriced hours, run "nodeledger import-bill" or set prices.{cut}',
        width=6,
    )


def _sorted(query: Query, order: str) -> Query:
    return replace(query, sql=f"from {constant(query)}\norder by {order}, cluster, pool\n")


def _share(column: str, row: Row) -> Markup | None:
    if row["cpu_requested"] is None:
        return UNKNOWN
    if (percent := row[column]) is None:
        return None
    return joined(
        part("meter", parts=[(min(percent / 100, 1), colours.PLAIN)], is_share=True),
        "<1%" if 0 < percent < 1 else f"{percent:.0f}%",
    )
