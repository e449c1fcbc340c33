"""The Timeline page: a lane for each node, and what happened to them."""

from datetime import timedelta
from functools import partial

from markupsafe import Markup

from nodeledger.dashboard import lanes, search
from nodeledger.dashboard.markup import anchor, joined, part, words
from nodeledger.dashboard.pages.nodes import listed, on_record
from nodeledger.dashboard.panel import Page, Panel
from nodeledger.dashboard.queries import sql
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row
from nodeledger.dashboard.tables import Table

_LANES, _LANES_ALONE = 24, 200
_REACHES = (timedelta(days=1), timedelta(days=14))


def page(chosen: Scope) -> Page | str:
    show, find = chosen.text("show"), chosen.text("find")
    one = chosen.only(show) if show else chosen
    scope = chosen if find else one
    most = _LANES_ALONE if scope.text("panel") else _LANES
    some = sql(scope, "lanes", conditions=search.found(scope), most=most)
    if find and not (scope.text("csv") or scope.text("panel")):
        rows = scope.reader.rows(f"from ({listed(scope, 'window', scope.until).sql}) limit 2")
        found = {(row["cluster"], row["node_uid"]) for row in rows}
        if len(found) == 1:
            return scope.links.node(*found.pop(), at=scope.text("at"))
    if uid := scope.text("node"):
        return scope.links.node(next(iter(one.clusters)), uid, at=scope.text("at"))

    fields = [
        {
            "name": "show",
            "label": "Cluster",
            "options": {"": "All"} | {n: scope.short_names[n] for n in chosen.clusters},
        },
        {"name": "find", "label": "Find a node in any of the clusters", "hint": "Name, IP address or instance id"},
    ]
    nodes = Panel(
        "lanes",
        "Nodes",
        sql(scope, "lanes", conditions=search.found(scope), most=None),
        partial(_lanes, scope),
        "No such node was seen in the window. Try a longer one.",
        form=part("controls", links=scope.links, fields=fields),
        shortcuts=[some],
    )
    return Page("Timeline", [nodes, *([on_record(scope)] if find else []), _events(scope)])


def _events(scope: Scope) -> Panel:
    """The latest fill the table, so only as much of the window is read as that takes."""
    since = partial(sql, scope, "events", conditions=search.found(scope))
    columns = {"observed_at": "Seen", "cluster": "Cluster", "node_name": "Node", "event": "Event", "field": "Change"}
    return Panel(
        "events",
        "Events",
        since(),
        Table(columns, {"event": lambda row: words(row["event"]), "field": lanes.change}, rows=20),
        "Nothing was seen to change in the window.",
        shortcuts=[since(start=scope.stop - reach) for reach in _REACHES if scope.stop - reach > scope.start],
    )


def _lanes(scope: Scope, rows: list[Row]) -> Markup:
    shown, total = len({(row["cluster"], row["node_uid"]) for row in rows}), rows[0]["nodes_in_window"]
    address = scope.links.machines(virtual=None, seen="window", find=scope.text("find"))
    more = anchor("Show more lanes.", scope.links.here(panel="lanes")) if shown == _LANES < total else None
    size = anchor(f"{total:,} nodes", address)
    note = joined(f"{shown} of", size, "in the window. A diamond is a reboot, and a click opens the node.", more)
    return lanes.draw(scope, rows, scope.start, scope.stop) + part("note", message=note)
