"""Pod: where it is, whose it is and what it requests. Pods hold secrets, so nothing else leaves the extractor."""

import math
import re
from decimal import Decimal
from functools import lru_cache

import msgspec

from nodeledger.flatten import pod_resources
from nodeledger.flatten.content import encode_sorted
from nodeledger.flatten.fields import as_json, dig, take, without_empties
from nodeledger.flatten.pod_resources import STATUS_LISTS, containers
from nodeledger.flatten.values import elements, text
from nodeledger.kind import Derive, Json, Kind, Rows

_NOTHING: Json = {}
_FINISHED = ("Succeeded", "Failed")
_GPU = re.compile(
    r".+/(v?gpu|.+-gpu|v?gpu-number|gpu-count)|nvidia\.com/(gpu\..+|mig-.+)|amd\.com/.px_nps\d+"
    r"|gpu\.intel\.com/(i915|xe)|microsoft\.com/directx"
    r"|(?i:nvidia\.com/(.*(grid|tesla|nvidia|rtx|geforce).*|(g[a-z]|ad|tu|[abhlptv])\d.*))"
)
"""The resources that the macro `gpu_resource` calls a device."""
_REPLICA_SET_OWNERS = {"pod-template-hash": "Deployment", "rollouts-pod-template-hash": "Rollout"}
"""By the label that holds the end of a ReplicaSet's name."""
_SCHEDULED_JOB = re.compile(r"(.+)-(\d{8})", re.ASCII)
_JOB_AGE_MINUTES = range(-10, 30 * 24 * 60)


def _select(pod: Json) -> Json | None:
    """Status changes all the time, so it is kept only while a resize makes it change what the pod requests."""
    spec, status = pod.get("spec"), pod.get("status")
    status = status if type(status) is dict else {}
    if type(spec) is not dict or not spec.get("nodeName") or status.get("phase") in _FINISHED:
        return None
    steady = pod | {"status": {"qosClass": qos} if (qos := status.get("qosClass")) else {}}
    if _status_follows_spec(spec, status) or pod_resources.requests(pod) == pod_resources.requests(steady):
        return steady
    steady["status"] |= {key: status[key] for key in STATUS_LISTS if key in status}
    if pod_resources.is_resize_infeasible(pod):
        steady["status"]["conditions"] = [{"type": "PodResizePending", "status": "True", "reason": "Infeasible"}]
    return steady


def _status_follows_spec(spec: Json, status: Json) -> bool:
    """True of nearly every pod, and quicker to see than its totals. False if anything has an odd shape."""
    try:
        asked = {}
        for container in (*spec["containers"], *spec.get("initContainers", ())):
            asked[container["name"]] = container.get("resources", _NOTHING).get("requests")
        for each in (*status.get("containerStatuses", ()), *status.get("initContainerStatuses", ())):
            usual = None, asked[each["name"]]
            if (
                each.get("allocatedResources") not in usual
                or each.get("resources", _NOTHING).get("requests") not in usual
            ):
                return False
    except (AttributeError, KeyError, TypeError):
        return False
    return True


def _rows(pod: Json, derive: Derive) -> Rows:
    # A hash says which revision a pod is of and not whose it is, so it stays in `extra`.
    labels = dig(pod, "metadata", "labels")
    hashes = {key: labels.pop(key) for key in _REPLICA_SET_OWNERS if key in labels} if type(labels) is dict else {}
    row = take("pods", pod)
    if hashes:
        pod["metadata"].setdefault("labels", {}).update(hashes)
    row["workload_kind"], row["workload"] = _workload(pod, row)
    metadata = pod.pop("metadata")
    sized, rest = _sized(encode_sorted(pod))
    extra = rest | without_empties({"metadata": metadata})
    return {"pods": [row | sized | {"extra": as_json(extra) if extra else None}]}


@lru_cache(maxsize=1 << 13)
def _sized(text_of_rest: bytes) -> tuple[Json, Json]:
    """The columns and the `extra` for what is left of a pod beside its metadata, which a workload's pods share."""
    pod = msgspec.json.decode(text_of_rest)
    requests, limits = pod_resources.requests(pod), pod_resources.limits(pod)
    images = {text(container.get("image")) for container in (*containers(pod), *containers(pod, "initContainers"))}
    columns = {
        "cpu_request": _cores(requests.get("cpu", Decimal(0))),
        "memory_request_bytes": _whole(requests.get("memory", Decimal(0))),
        "gpu_request": _whole(sum((requests[name] for name in requests if _GPU.fullmatch(name)), Decimal(0))),
        "cpu_limit": _cores(limits.get("cpu")),
        "memory_limit_bytes": _whole(limits.get("memory")),
        "images": sorted(filter(None, images)),
    }
    return columns, without_empties(pod)


def _workload(pod: Json, row: Json) -> tuple[str | None, str | None]:
    """Owners are not collected, so an owner's owner is known by the name that it gives."""
    name = row.get("name") or ""
    owners = elements(dig(pod, "metadata", "ownerReferences"), dict)
    owner = next((owner for owner in owners if owner.get("controller") is True), None)
    if owner is None:
        return "Pod", name
    kind, owner_name = text(owner.get("kind")), text(owner.get("name")) or ""
    if kind == "Node":
        return "StaticPod", name.removesuffix(f"-{owner_name}")
    if kind == "ReplicaSet":
        for label, maker in _REPLICA_SET_OWNERS.items():
            if (ending := text(dig(pod, "metadata", "labels", label))) and owner_name.endswith(f"-{ending}"):
                return maker, owner_name.removesuffix(f"-{ending}")
    # A CronJob's Job ends in the Unix minute that it was due. One that ends in a date, as backup-20260101, does not.
    scheduled = _SCHEDULED_JOB.fullmatch(owner_name) if kind == "Job" else None
    if scheduled and (row.get("created_at") or 0) // 60_000_000 - int(scheduled[2]) in _JOB_AGE_MINUTES:
        return "CronJob", scheduled[1]
    return kind, owner_name


def _cores(amount: Decimal | None) -> float | None:
    return float(amount) if amount is not None and amount.is_finite() else None


def _whole(amount: Decimal | None) -> int | None:
    return math.ceil(amount) if amount is not None and abs(amount) < (1 << 63) - 1 else None


KIND = Kind(
    name="Pod",
    group="",
    versions=("v1",),
    plural="pods",
    is_namespaced=True,
    selectors=(",".join(["spec.nodeName!=", *(f"status.phase!={phase}" for phase in _FINISHED)]),),
    is_default=False,
    is_busy=True,
    select=_select,
    allow=(
        "metadata.creationTimestamp",
        "metadata.labels",
        *(f"metadata.ownerReferences.{field}" for field in ("kind", "name", "controller")),
        *(f"spec.{field}" for field in ("nodeName", "overhead", "priorityClassName", "runtimeClassName")),
        *(f"spec.resources.{field}" for field in ("requests", "limits")),
        *(
            f"spec.{key}.{field}"
            for key in ("containers", "initContainers")
            for field in ("name", "image", "restartPolicy", "resources.requests", "resources.limits")
        ),
        *(f"status.{field}" for field in ("qosClass", "phase", "resize")),
        *(f"status.conditions.{field}" for field in ("type", "status", "reason")),
        *(
            f"status.{key}.{field}"
            for key in STATUS_LISTS
            for field in ("name", "resources.requests", "allocatedResources")
        ),
    ),
    table="pods",
    rows=_rows,
    short_names=("po",),
    is_in_diff=False,
    always_in="kube-system",
    recognise=lambda document: bool(dig(document, "spec", "containers")),
)
