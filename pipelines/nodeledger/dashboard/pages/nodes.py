"""The Nodes page: every node, at any time. Each count of nodes on another page leads here."""

from datetime import UTC, datetime
from functools import partial

from markupsafe import Markup

from nodeledger.dashboard import freshness, search
from nodeledger.dashboard.markup import anchor, joined, part, quiet, text, words
from nodeledger.dashboard.panel import Page, Panel
from nodeledger.dashboard.queries import Fragment, Query, sql
from nodeledger.dashboard.scope import END_OF_TIME, Scope
from nodeledger.dashboard.source import Row
from nodeledger.dashboard.tables import Cell, Table
from nodeledger.formatting import count

_SEEN = {"end": "At the window's end", "window": "At any time in the window", "ever": "At any time on record"}
_COLUMNS = {
    "node_name": "Node",
    "state": "State",
    "cluster": "Cluster",
    "pool": "Pool",
    "instance_type": "Type",
    "zone": "Zone",
    "kubelet_version": "Kubelet",
    "internal_ip": "Address",
    "created_at": "Created",
}
# Each of these is shown when the list is filtered or sorted by it.
_OTHERS = {
    "capacity_type": "Capacity",
    "kernel_version": "Kernel",
    "container_runtime_version": "Runtime",
    "os_image": "OS",
    "node_image": "Node image",
    "cpu_capacity": "CPU cores",
    "memory_capacity_bytes": "Memory, GiB",
    "gpu_count": "GPUs",
    "gone_at": "Gone",
}
_ORDERS = {
    "state": "list_position(['not Ready', 'cordoned', 'Ready', 'gone'], state)",
    "kubelet_version": "version_key(kubelet_version)",
    "kernel_version": "version_key(kernel_version)",
    "internal_ip": "version_key(internal_ip)",
}


def page(scope: Scope) -> Page:
    seen, at = scope.choice("seen", _SEEN, "end"), scope.time("at") or scope.until
    scope = scope.ending_at(at) if at else scope
    sort = scope.choice("sort", [sign + name for name in _COLUMNS | _OTHERS for sign in ("", "-")], "state")
    column, is_descending = sort.removeprefix("-"), sort.startswith("-")
    query = listed(scope, seen, at, f"{_ORDERS.get(column, column)}{' desc' * is_descending} nulls last")
    [size] = scope.reader.rows(f"select count(*) as every, count(*) filter (is_virtual) as virtual from ({query.sql})")

    columns = _COLUMNS | {name: _OTHERS[name] for name in _OTHERS if name in _asked_for(scope, column, seen)}
    sorts: dict[str, tuple[str, str | None]] = {name: (scope.links.here(sort=name), None) for name in columns}
    reverse = scope.links.here(sort=column if is_descending else f"-{column}")
    sorts[column] = reverse, "descending" if is_descending else "ascending"

    cells: dict[str, Cell] = {
        "node_name": partial(_name, scope, at if seen == "end" else None),
        "memory_capacity_bytes": _memory,
    }
    title = count(size["every"] - size["virtual"], "node")
    title += f" and {count(size['virtual'], 'virtual node')}" if size["virtual"] else ""
    about = f"As last observed by {text(at)}." if at else "In the latest known state."
    panel = Panel(
        "nodes",
        title if scope.first_ok_at else "Nodes",
        query,
        Table(columns | {"cause": "Why it went"}, cells, sorts=sorts),
        "No node matches. Take a filter away" + ("." if seen == "ever" else ", or look at any time on record."),
        about if seen == "end" else f"{_SEEN[seen]}. {query.about}",
        form=_form(scope, seen),
    )
    others = [on_record(scope)] if scope.text("find") and seen != "ever" and not size["every"] else []
    return Page("Nodes", [panel, *others], warnings=[*freshness.warnings(scope), *search.warnings(scope)])


def listed(scope: Scope, seen: str, at: datetime | None = None, order: str = "gone_at desc nulls first") -> Query:
    """`seen` says when they were there, and `at` ends that time."""
    stop = at or END_OF_TIME
    start = {"end": stop, "window": scope.start, "ever": datetime(1970, 1, 1, tzinfo=UTC)}[seen]
    table = Fragment("nodes" if start == END_OF_TIME else "nodes_history")  # The open rows are in one small file.
    query = partial(sql, scope, start=start, stop=stop, order=Fragment(order))
    found = query("nodes", table=table, conditions=search.conditions(scope, start, stop))
    return found if seen == "end" else query("causes", nodes=found, of_events=search.of_events(scope))


def on_record(scope: Scope) -> Panel:
    """What a search finds at any time, for a page on which it found less."""
    columns = {name: _COLUMNS[name] for name in ("node_name", "state", "cluster", "pool", "created_at")}
    return Panel(
        "on_record",
        "At any time on record",
        listed(scope, "ever"),
        Table(columns | {"gone_at": "Gone", "cause": "Why it went"}, {"node_name": partial(_name, scope, None)}),
        "No such node is on record.",
    )


def _name(scope: Scope, at: datetime | None, row: Row) -> Markup:
    link = anchor(row["node_name"], scope.links.node(row["cluster"], row["node_uid"], at=at))
    note = "virtual" if row["is_virtual"] else "known only from Events" if row.get("is_from_events") else None
    return joined(link, note and quiet(note))


def _asked_for(scope: Scope, sorted_by: str, seen: str) -> set[str]:
    asked = {sorted_by, *(search.COMPONENTS.get(name, name) for name in search.PARAMETERS if scope.text(name))}
    asked |= {search.COMPONENTS[scope.text("software") or "kernel"]} if scope.text("has") else set()
    return asked | ({"gpu_count"} if "gpu" in asked else set()) | ({"gone_at"} if seen != "end" else set())


def _memory(row: Row) -> float | None:
    size = row["memory_capacity_bytes"]
    return None if size is None else round(size / 2**30, 1)


def _form(scope: Scope, seen: str) -> Markup:
    fields: list[Row] = [
        {"name": "find", "label": "Search", "hint": "Name, IP address or instance id"},
        {"name": "state", "label": "State", "options": {"": "Any"} | {name: words(name) for name in search.STATES}},
        {"name": "label", "label": "Label", "hint": "KEY=VALUE"},
        {"name": "seen", "label": "Present", "options": _SEEN, "value": seen},
    ]
    own = {field["name"] for field in fields}
    chips = [
        (f"{words(name)}: {text(scope.texts(name))}", scope.links.here(**{name: None}))
        for name in (*search.PARAMETERS, "at")
        if scope.text(name) and name not in own
    ]
    return part("controls", links=scope.links, fields=fields, chips=chips)
