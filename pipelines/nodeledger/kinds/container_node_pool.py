"""A GKE pool, in either of Kubeform's APIs. The columns read the declaration, and `extra` keeps it whole."""

from typing import Any

from nodeledger.flatten.fields import as_json, leftover, read_map, take
from nodeledger.flatten.values import count, elements, taints_json, text
from nodeledger.kind import Derive, Json, Kind, Rows


def _without_state(document: Json) -> Json:
    """Terraform's state can hold secrets, so it is kept out of the inbox too."""
    for part in ("spec", "status"):
        _block(document.get(part)).pop("state", None)
    return document


def _first_rows(document: Json, derive: Derive) -> Rows:
    return _rows(KIND, document, _block(document.get("spec")))


def _later_rows(document: Json, derive: Derive) -> Rows:
    document["kind"] = LATER_KIND.api_kind  # It stays in `extra`, so that the document is rebuilt with it.
    return _rows(LATER_KIND, document, _block(_block(document.get("spec")).get("resource")))


def _rows(kind: Kind, document: Json, spec: Json) -> Rows:
    machine, bounds = _block(spec.get("nodeConfig")), _block(spec.get("autoscaling"))
    location = text(spec.get("zone") or spec.get("location") or spec.get("region"))
    zones = elements(spec.get("instanceGroupUrls"), str) or elements(spec.get("nodeLocations"), str)
    spot = [machine[key] for key in ("preemptible", "spot") if isinstance(machine.get(key), bool)]
    accelerators = [
        {"type": text(item.get("type")), "count": count(item.get("count"))}
        for item in elements(machine.get("guestAccelerator"), dict)
    ]
    row = take("node_pools", document)
    # With a prefix, GKE makes up the rest of the name, and the id's last part has it.
    generated = (text(spec.get("id")) or "").rpartition("/")[2] if spec.get("namePrefix") else None
    row |= {
        "kind": kind.name,
        "pool": text(spec.get("name")) or generated or row.get("name"),
        "target_cluster": text(spec.get("cluster")),
        "project": text(spec.get("project")),
        "location": location,
        "zone_count": len(zones) or None,
        "node_count": count(spec.get("nodeCount")),
        "min_nodes": count(bounds.get("minNodeCount")),
        "max_nodes": count(bounds.get("maxNodeCount")),
        "machine_type": text(machine.get("machineType")),
        "version": text(spec.get("version")),
        "spot": any(spot) if spot else None,
        "labels": read_map(machine.get("labels"))[0],
        "taints": taints_json(machine.get("taint")),
        "accelerators": as_json(accelerators) if accelerators else None,
        "extra": leftover(document),
    }
    return {"node_pools": [row]}


def _block(value: Any) -> Json:
    """Terraform's blocks are lists of one in the first API, and objects in the later."""
    return next(iter(elements(value if isinstance(value, list) else [value], dict)), {})


KIND = Kind(
    name="ContainerNodePool",
    group="google.kubeform.com",
    versions=("v1alpha1",),
    plural="containernodepools",
    is_namespaced=True,
    select=_without_state,
    volatile=("status.state",),
    has_nested_keys=True,
    table="node_pools",
    rows=_first_rows,
)

LATER_KIND = Kind(
    name="KubeformNodePool",
    name_in_api="NodePool",
    group="container.google.kubeform.com",
    versions=("v1alpha1",),
    plural="nodepools",
    is_namespaced=True,
    is_denial_expected=True,
    select=_without_state,
    volatile=("spec.state", "status"),  # Its status is the progress of applying the declaration.
    has_nested_keys=True,
    table="node_pools",
    rows=_later_rows,
    has_common_name=True,
)
