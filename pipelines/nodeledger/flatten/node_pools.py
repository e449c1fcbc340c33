"""A declared pool's row. The columns read the declaration, and `extra` keeps it whole."""

from typing import Any

from nodeledger.flatten.content import Json
from nodeledger.flatten.fields import as_json, dig, leftover, read_map, read_text, take
from nodeledger.flatten.quantities import whole

_GKE_EFFECTS = {"NO_SCHEDULE": "NoSchedule", "PREFER_NO_SCHEDULE": "PreferNoSchedule", "NO_EXECUTE": "NoExecute"}


def kubeform_row(document: Json) -> Json:
    if isinstance(status := document.get("status"), dict):
        status.pop("state", None)  # Terraform's state can hold secrets.
    spec = _block(document.get("spec"))
    machine, bounds = _block(spec.get("nodeConfig")), _block(spec.get("autoscaling"))
    location = _text(spec.get("zone") or spec.get("location") or spec.get("region"))
    zones = _objects(spec.get("instanceGroupUrls"), str) or _objects(spec.get("nodeLocations"), str)
    spot = [machine[key] for key in ("preemptible", "spot") if isinstance(machine.get(key), bool)]
    accelerators = [
        {"type": _text(item.get("type")), "count": _count(item.get("count"))}
        for item in _objects(machine.get("guestAccelerator"), dict)
    ]
    row = take("node_pools", document)
    # With a prefix, GKE makes up the rest of the name, and the id's last part has it.
    generated = (_text(spec.get("id")) or "").rpartition("/")[2] if spec.get("namePrefix") else None
    return row | {
        "kind": "ContainerNodePool",
        "pool": _text(spec.get("name")) or generated or row.get("name"),
        "target_cluster": _text(spec.get("cluster")),
        "project": _text(spec.get("project")),
        "location": location,
        "zone_count": len(zones) or None,
        "node_count": _count(spec.get("nodeCount")),
        "min_nodes": _count(bounds.get("minNodeCount")),
        "max_nodes": _count(bounds.get("maxNodeCount")),
        "machine_type": _text(machine.get("machineType")),
        "version": _text(spec.get("version")),
        "spot": any(spot) if spot else None,
        "labels": read_map(machine.get("labels"))[0],
        "taints": _taints(machine.get("taint")),
        "accelerators": as_json(accelerators) if accelerators else None,
        "extra": leftover(document),
    }


def karpenter_row(document: Json) -> Json:
    document.pop("status", None)  # It counts the pool's nodes, which `nodes` does, and changes at every scaling.
    template = dig(document, "spec", "template")
    requirements = _objects(dig(template, "spec", "requirements"), dict)
    machines = _allowed(requirements, "node.kubernetes.io/instance-type")
    capacity = _allowed(requirements, "karpenter.sh/capacity-type")
    row = take("node_pools", document)
    return row | {
        "kind": "NodePool",
        "pool": row.get("name"),
        "node_count": _count(dig(document, "spec", "replicas")),
        "max_nodes": _count(dig(document, "spec", "limits", "nodes")),
        "machine_type": min(machines) if len(machines) == 1 else None,
        "spot": "spot" in capacity if capacity == {"spot"} or (capacity and "spot" not in capacity) else None,
        "labels": read_map(dig(template, "metadata", "labels"))[0],
        "taints": _taints(dig(template, "spec", "taints")),
        "requirements": as_json(requirements) if requirements else None,
        "extra": leftover(document),
    }


def _block(value: Any) -> Json:
    """Terraform's blocks are lists of one."""
    return next(iter(_objects(value if isinstance(value, list) else [value], dict)), {})


def _objects(value: Any, shape: type) -> list[Any]:
    return [item for item in value if isinstance(item, shape)] if isinstance(value, list) else []


def _text(value: Any) -> str | None:
    return read_text(value)[0] or None


def _count(value: Any) -> int | None:
    return whole(_text(value), bits=32)


def _taints(value: Any) -> str | None:
    taints = [{field: _text(item.get(field)) for field in ("key", "value", "effect")} for item in _objects(value, dict)]
    for taint in taints:
        taint["effect"] = _GKE_EFFECTS.get(taint["effect"] or "", taint["effect"])
    return as_json(sorted(taints, key=as_json)) if taints else None


def _allowed(requirements: list[Json], key: str) -> set[str]:
    """The values that every `In` requirement on a key allows. Empty when there is none."""
    lists = [
        set(_objects(r.get("values"), str)) for r in requirements if (r.get("key"), r.get("operator")) == (key, "In")
    ]
    return set.intersection(*lists) if lists else set()
