"""Node: the kind that every cluster has, and whose list is its observation."""

from collections import Counter
from functools import lru_cache
from typing import Any

from nodeledger.flatten.content import Json, encode_sorted
from nodeledger.flatten.fields import dig, leftover, take, take_elements, take_list
from nodeledger.flatten.quantities import cores, quantity, whole
from nodeledger.kind import Derive, Kind, Rows


def _rows(document: Json, derive: Derive) -> Rows:
    cordon = dig(document, "spec", "unschedulable")
    node = take("nodes", document)
    rows = {
        table: take_elements(table, document)
        for table in ("conditions", "images", "taints", "addresses", "runtime_handlers")
    }
    rows["addresses"] = [row | {"position": position} for position, row in enumerate(rows["addresses"])]
    rows["volumes"] = _volumes(document)
    for table in ("labels", "annotations"):
        rows[table] = list(map(_entry, (node.get(table) or {}).items()))
    capacity, allocatable = node.get("capacity") or {}, node.get("allocatable") or {}
    rows["resources"] = [_resource(name, capacity.get(name), allocatable.get(name)) for name in capacity | allocatable]

    # Two columns say more than the document did. These marks let it be rebuilt as it was.
    marks: Json = {"unschedulable": False} if cordon is False else {}
    if node.get("pod_cidr") and not node.get("pod_cidrs"):
        node["pod_cidrs"] = [node["pod_cidr"]]
        marks["podCIDRs"] = dig(document, "spec", "podCIDRs") or []

    ready = _ready_status(rows["conditions"])
    taints = {row["key"]: row.get("value") or "" for row in rows["taints"] if row.get("key")}
    node |= derive(node | {"taints": taints}) | {
        "ready": ready == "True",
        "ready_status": ready,
        "unschedulable": cordon is True,
        "internal_ip": _first_address(rows["addresses"], "InternalIP"),
        "external_ip": _first_address(rows["addresses"], "ExternalIP"),
        "cpu_capacity": cores(capacity.get("cpu")),
        "cpu_allocatable": cores(allocatable.get("cpu")),
        "memory_capacity_bytes": whole(capacity.get("memory")),
        "memory_allocatable_bytes": whole(allocatable.get("memory")),
        "pods_capacity": whole(capacity.get("pods")),
        "extra": leftover(document, **marks),
    }
    return rows | {"nodes": [node]}


@lru_cache(maxsize=1 << 14)
def _entry(pair: tuple[str, str | None]) -> Json:
    return {"key": pair[0], "value": pair[1]}


@lru_cache(maxsize=1 << 12)
def _resource(name: str, capacity: str | None, allocatable: str | None) -> Json:
    return {"name": name, "capacity": _amount(capacity), "allocatable": _amount(allocatable)}


def _amount(text: str | None) -> str | None:
    amount = quantity(text)
    return None if amount is None else f"{amount:f}"


def _ready_status(conditions: list[Json]) -> str | None:
    """Of repeated Ready conditions, the one that changed last, then the worse: their order is not content."""
    readings = [
        (row.get("last_transition_at") or 0, row.get("status") != "True", row.get("status") or "", row.get("status"))
        for row in conditions
        if row.get("type") == "Ready" and row.get("status") is not None
    ]
    return max(readings)[-1] if readings else None


def _first_address(addresses: list[Json], kind: str) -> str | None:
    return next((row.get("address") for row in addresses if row.get("type") == kind), None)


def _volumes(document: Json) -> list[Json]:
    in_use = Counter(take_list(document, ".status.volumesInUse", str))
    rows = sorted(map(dict, take_elements("volumes", document)), key=encode_sorted)
    for row in rows:
        row["attached"], row["in_use"] = True, in_use[row.get("name")] > 0
        in_use[row.get("name")] -= 1
    return rows + [{"name": name, "attached": False, "in_use": True} for name in in_use.elements()]


def _compute(table: str, frame: Any) -> Any:
    from nodeledger.flatten.node_columns import COMPUTED  # polars is slow to import, and most commands need none.

    return COMPUTED[table](frame) if table in COMPUTED else frame


def _recognise(document: Json) -> bool:
    status, link = document.get("status"), str(dig(document, "metadata", "selfLink"))
    return (isinstance(status, dict) and bool({"nodeInfo", "allocatable"} & set(status))) or link.startswith(
        "/api/v1/nodes"
    )


KIND = Kind(
    name="Node",
    group="",
    versions=("v1",),
    plural="nodes",
    is_primary=True,
    stand_in_uid="{name}",
    table="nodes",
    rows=_rows,
    compute=_compute,
    short_names=("no",),
    is_in_diff=False,  # sql/commands/diff/nodes.sql names its changes in the words of node_events.
    recognise=_recognise,
)
