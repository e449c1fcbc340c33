"""Rows as a table. A column's name says how it is drawn, so any report's clusters and nodes become links."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

from markupsafe import Markup

from nodeledger.analytics.differences import GOINGS
from nodeledger.analytics.stories import cause_in_words
from nodeledger.dashboard.links import Parameter
from nodeledger.dashboard.markup import UNKNOWN, anchor, badge, html, joined, money, part, words
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row
from nodeledger.formatting import is_money

Cell = Callable[[Row], Any]
"""Gives what a row shows in a column. Anything but `Markup` is escaped."""
_STATUSES = ("state", "status", "finding", "skew_status", "severity")
_NODES, _LISTS_OF_NODES = ("node_name", "machine"), ("node_names", "never_usable_nodes")
_UNKNOWN_IF_NULL = ("nodes", "ready_nodes", "gpus", "gpu_count", "gpu_hours", "physical", "server_version", "pool")
# The columns that the Nodes page can filter by.
_PLACES = ("cluster", "pool", "zone", "instance_type", "capacity_type")
_LONGEST_ON_ONE_LINE = 30


@dataclass(frozen=True)
class Table:
    columns: Mapping[str, str]
    """Each column's name and heading. With none, it has all of the rows' own."""
    cells: Mapping[str, Cell] = field(default_factory=dict)
    """For the columns that show more than their value."""
    rows: int = 10
    """How many the panel shows beside others."""
    sorts: Mapping[str, tuple[str, str | None]] = field(default_factory=dict)
    """For the columns that can be sorted by: the address that does so, and the order that the column is in."""

    def draw(self, scope: Scope, rows: Sequence[Row]) -> Markup:
        columns = {name: heading for name, heading in self.columns.items() if name in self.cells or name in rows[0]}
        columns = columns or {name: name for name in rows[0]}
        if scope.links.own_cluster and self.columns:
            columns.pop("cluster", None)
        drawn = {
            name: [html(self.cells.get(name, partial(_cell, scope, name))(row)) for row in rows] for name in columns
        }
        # A report, whose headings are its columns' names, keeps even the columns that are blank.
        columns = {name: heading for name, heading in columns.items() if any(drawn[name]) or heading == name}
        kinds = [_kind(name, [row.get(name) for row in rows], drawn[name]) for name in columns]
        lines = zip(*(drawn[name] for name in columns), strict=True)
        return part("table", columns=columns, kinds=kinds, lines=lines, sorts=self.sorts)


def _kind(column: str, values: list[Any], cells: list[Markup]) -> str:
    if any(type(value) in (int, float, Decimal, timedelta) for value in values):
        return "number"
    is_short = column == "cluster" or all(len(cell.striptags()) <= _LONGEST_ON_ONE_LINE for cell in cells)
    return "short" if is_short else "long"


def _cell(scope: Scope, column: str, row: Row) -> Any:
    if (value := row[column]) is None:
        return UNKNOWN if column in _UNKNOWN_IF_NULL or (column == "cost" and is_money(column, row)) else ""
    if column == "cluster" and value in scope.known:
        return cluster(scope, value, flag_stale="state" not in row or "node_name" in row)
    if column in _NODES and isinstance(value, str):
        return _node(scope, row, column, value)
    if column in _LISTS_OF_NODES and isinstance(value, list):
        return node_list(scope, row, column)
    if column == "cause" and {"evidence", "were_events_collected"} <= row.keys():
        return words(cause_in_words(row))
    if is_money(column, row) and type(value) in (float, Decimal):
        return money(value)
    return badge(value) if column in _STATUSES and isinstance(value, str) else value


def _node(scope: Scope, row: Row, column: str, name: str) -> Markup:
    if name == "unknown":
        return UNKNOWN
    is_exact = row.get("cluster") in scope.known and column not in ("machine", "never_usable_nodes")
    return anchor(name, node_address(scope, row | {"node_name": name}) if is_exact else scope.links.named(name))


def node_list(scope: Scope, row: Row, column: str, most: int | None = None) -> Markup:
    names = [name for name in row[column] if isinstance(name, str)]
    links = Markup(", ").join(_node(scope, row, column, name) for name in names[:most])
    return joined(links, f"and {len(names) - most:,} more" if most and names[most:] else None)


def cluster(scope: Scope, name: str, *, flag_stale: bool = True) -> Markup:
    """What a stale cluster's row says may be over."""
    link = part("cluster", short=scope.short_names[name], address=scope.links.cluster(name))
    is_stale = flag_stale and scope.known[name]["state"] == "stale" and not scope.until
    return joined(link, Markup('<span class="flag">stale</span>') if is_stale else None)


def node_address(scope: Scope, row: Row) -> str:
    """The row's node at the row's time, to the microsecond. One that went then opens as it was last seen."""
    at = row["observed_at"] if isinstance(row.get("observed_at"), datetime) else None
    uid = row.get("node_uid") if isinstance(row.get("node_uid"), str) else None
    if row.get("event") in (*GOINGS, "departure") and at:
        at = None if uid else at - timedelta.resolution
    return scope.links.node(row["cluster"], uid or row["node_name"], at=at)


def nodes(scope: Scope, column: str = "nodes", **filters: Parameter | Cell) -> Cell:
    """A count, as a link to the nodes that it counts: those in the row's cluster, pool and so on, and `filters`."""

    def cell(row: Row) -> Any:
        if not row[column]:
            return UNKNOWN if row[column] is None else 0
        own = {name: row[name] for name in _PLACES if name in row}
        own |= {name: value(row) if callable(value) else value for name, value in filters.items()}
        return anchor(row[column], scope.links.machines(**own))

    return cell
