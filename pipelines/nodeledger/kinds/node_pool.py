"""Karpenter's NodePool. The columns read the declaration, and `extra` keeps it whole."""

from nodeledger.flatten.fields import as_json, dig, leftover, read_map, take
from nodeledger.flatten.values import count, elements, taints_json
from nodeledger.kind import Derive, Json, Kind, Rows


def _rows(document: Json, derive: Derive) -> Rows:
    template = dig(document, "spec", "template")
    requirements = elements(dig(template, "spec", "requirements"), dict)
    machines = _allowed(requirements, "node.kubernetes.io/instance-type")
    capacity = _allowed(requirements, "karpenter.sh/capacity-type")
    row = take("node_pools", document)
    row |= {
        "kind": "NodePool",
        "pool": row.get("name"),
        "node_count": count(dig(document, "spec", "replicas")),
        "max_nodes": count(dig(document, "spec", "limits", "nodes")),
        "machine_type": min(machines) if len(machines) == 1 else None,
        "spot": "spot" in capacity if capacity == {"spot"} or (capacity and "spot" not in capacity) else None,
        "labels": read_map(dig(template, "metadata", "labels"))[0],
        "taints": taints_json(dig(template, "spec", "taints")),
        "requirements": as_json(requirements) if requirements else None,
        "extra": leftover(document),
    }
    return {"node_pools": [row]}


def _allowed(requirements: list[Json], key: str) -> set[str]:
    """The values that every `In` requirement on a key allows. Empty when there is none."""
    lists = [
        set(elements(r.get("values"), str)) for r in requirements if (r.get("key"), r.get("operator")) == (key, "In")
    ]
    return set.intersection(*lists) if lists else set()


KIND = Kind(
    name="NodePool",
    group="karpenter.sh",
    versions=("v1", "v1beta1"),
    plural="nodepools",
    volatile=("status",),  # It counts the pool's nodes, which `nodes` does, and changes at every scaling.
    has_nested_keys=True,
    table="node_pools",
    rows=_rows,
    short_names=("pools",),
    has_common_name=True,
)
