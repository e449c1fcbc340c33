"""The Nodes page: every node, at any time. Each count of nodes on another page leads here."""

from datetime import UTC, datetime

from markupsafe import Markup

from nodeledger.dashboard import freshness, search
from nodeledger.dashboard.markup import anchor, joined, part, quiet, text, words
from nodeledger.dashboard.panel import Page, Panel
from nodeledger.dashboard.queries import Fragment, sql
from nodeledger.dashboard.scope import END_OF_TIME, Scope
from nodeledger.dashboard.source import Row
from nodeledger.dashboard.tables import Table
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
    scope, stop = (scope.ending_at(at), at) if at else (scope, END_OF_TIME)
    start = {"end": stop, "window": scope.start, "ever": datetime(1970, 1, 1, tzinfo=UTC)}[seen]
    sort = scope.choice("sort", [sign + name for name in _COLUMNS | _OTHERS for sign in ("", "-")], "state")
    column, is_descending = sort.removeprefix("-"), sort.startswith("-")
    order = Fragment(f"{_ORDERS.get(column, column)}{' desc' * is_descending} nulls last")
    table = Fragment("nodes" if start == END_OF_TIME else "nodes_history")  # The open rows are in one small file.
    conditions = search.conditions(scope, start, stop)
    query = sql(scope, "nodes", table=table, start=start, stop=stop, order=order, conditions=conditions)
    [size] = scope.reader.rows(f"select count(*) as every, count(*) filter (is_virtual) as virtual from ({query.sql})")

    columns = _COLUMNS | {name: _OTHERS[name] for name in _OTHERS if name in _asked_for(scope, column, seen)}
    sorts: dict[str, tuple[str, str | None]] = {name: (scope.links.here(sort=name), None) for name in columns}
    reverse = scope.links.here(sort=column if is_descending else f"-{column}")
    sorts[column] = reverse, "descending" if is_descending else "ascending"

    def name(row: Row) -> object:
        link = anchor(
            row["node_name"], scope.links.node(row["cluster"], row["node_uid"], at=at if seen == "end" else None)
        )
        return joined(link, quiet("virtual") if row["is_virtual"] else None)

    cells = {"node_name": name, "memory_capacity_bytes": _memory}
    title = count(size["every"] - size["virtual"], "node")
    title += f" and {count(size['virtual'], 'virtual node')}" if size["virtual"] else ""
    about = f"As last observed by {text(at)}." if at else "In the latest known state."
    panel = Panel(
        "nodes",
        title if scope.first_ok_at else "Nodes",
        query,
        Table(columns, cells, sorts=sorts),
        "No node matches. Take a filter away" + ("." if seen == "ever" else ", or look at any time on record."),
        about if seen == "end" else f"{_SEEN[seen]}. {query.about}",
        form=_form(scope, seen),
    )
    return Page("Nodes", [panel], warnings=[*freshness.warnings(scope), *search.warnings(scope)])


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
