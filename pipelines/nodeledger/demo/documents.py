"""A machine as the Node that its platform would report."""

import uuid
from dataclasses import replace
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from nodeledger.demo.machines import Machine, chance, digest
from nodeledger.demo.platforms import SYSTEMS, Identity, identify
from nodeledger.times import rfc3339

_HEARTBEAT = "<heartbeat>"


class _Condition(NamedTuple):
    status: str
    reason: str
    message: str


_SILENT = _Condition("Unknown", "NodeStatusUnknown", "Kubelet stopped posting node status.")
_PLEG = _Condition("False", "KubeletNotReady", "PLEG is not healthy: pleg was last seen active 3m12s ago")
_NOTHING_DETECTED = _Condition("False", "NoProblem", "no problem was found")
_DETECTED = {
    "KernelDeadlock": _Condition("True", "TaskHung", "task containerd:1841 blocked for more than 120 seconds."),
    "CperHardwareErrorFatal": _Condition("True", "CperHardwareErrorFatal", "event severity: fatal, memory error"),
}
_HEALTHY = {
    "MemoryPressure": _Condition("False", "KubeletHasSufficientMemory", "kubelet has sufficient memory available"),
    "DiskPressure": _Condition("False", "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
    "PIDPressure": _Condition("False", "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
    "Ready": _Condition("True", "KubeletReady", "kubelet is posting ready status"),
}


def node_json(machine: Machine, moment: datetime) -> bytes:
    return _encoded(machine).replace(_HEARTBEAT.encode(), moment.strftime("%Y-%m-%dT%H:%M:%SZ").encode())


def uid(*seed: object) -> str:
    return str(uuid.UUID(digest(*seed)[:32], version=4))


def seed_of(machine: Machine) -> str:
    """What the node's name, uid and other ids are made from."""
    return digest(machine.site.name, machine.pool.name, machine.slot, machine.born)


def first_ready_at(machine: Machine) -> datetime:
    return machine.born + timedelta(seconds=15 + int(30 * chance(seed_of(machine))))


@lru_cache(maxsize=1024)
def _encoded(machine: Machine) -> bytes:
    pool, system, seed = machine.pool, SYSTEMS[machine.pool.platform], seed_of(machine)
    identity = identify(machine, seed)
    subnet = f"10.244.{[each.name for each in machine.site.pools].index(pool.name) * 40 + machine.slot}.0/24"
    spec: dict[str, Any] = {"podCIDR": subnet, "podCIDRs": [subnet]}
    if identity.provider_id:
        spec["providerID"] = identity.provider_id
    if machine.cordoned_since:
        spec["unschedulable"] = True
    if taints := _taints(machine):
        spec["taints"] = taints
    status = {
        **_resources(machine),
        "conditions": _conditions(machine),
        "addresses": [{"type": "InternalIP", "address": identity.ip}, {"type": "Hostname", "address": identity.name}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
        "nodeInfo": {
            "machineID": seed[:32],
            "systemUUID": uid(seed_of(replace(machine, born=machine.first_born or machine.born)), "system"),
            "bootID": uid(seed, machine.rebooted),
            "kernelVersion": machine.kernel or system.kernel,
            "osImage": system.os_image,
            "containerRuntimeVersion": system.runtime,
            "kubeletVersion": machine.kubelet,
            "kubeProxyVersion": "",
            "operatingSystem": "linux",
            "architecture": "amd64",
        },
        "images": [_image(name.format(release=machine.release)) for name in (*pool.apps, *system.images)],
        "runtimeHandlers": [{"name": name, "features": {"recursiveReadOnlyMounts": True}} for name in ("", "runc")],
    }
    if pool.has_volumes:  # A disk outlives the machine that it is attached to.
        volume = system.volume.format(digest(machine.site.name, pool.name, machine.slot)[:17])
        status |= {"volumesInUse": [volume], "volumesAttached": [{"name": volume, "devicePath": ""}]}
    return msgspec.json.encode({"metadata": _metadata(machine, identity, seed), "spec": spec, "status": status})


def _metadata(machine: Machine, identity: Identity, seed: str) -> dict[str, Any]:
    return {
        "name": identity.name,
        "uid": uid(seed),
        "creationTimestamp": rfc3339(machine.born),
        "labels": {
            "kubernetes.io/arch": "amd64",
            "kubernetes.io/hostname": identity.name,
            "kubernetes.io/os": "linux",
            "topology.kubernetes.io/region": machine.site.region,
            "topology.kubernetes.io/zone": machine.zone,
            "node.kubernetes.io/instance-type": machine.pool.instance_type,
            **identity.labels,
        },
        "annotations": {
            "node.alpha.kubernetes.io/ttl": "0",
            "volumes.kubernetes.io/controller-managed-attach-detach": "true",
        },
    }


def _resources(machine: Machine) -> dict[str, dict[str, str]]:
    pool = machine.pool
    memory = int(pool.memory_gib * 0.97 * (1 << 20))
    capacity = {"cpu": str(pool.cpus), "memory": f"{memory}Ki", "ephemeral-storage": "104845292Ki", "pods": "110"}
    allocatable = capacity | {"cpu": f"{pool.cpus * 997 - 70}m", "memory": f"{int(memory * 0.95) - 400_000}Ki"}
    if pool.gpus:
        capacity["nvidia.com/gpu"] = allocatable["nvidia.com/gpu"] = str(pool.gpus if machine.has_gpu_driver else 0)
    return {"capacity": capacity, "allocatable": allocatable}


def _conditions(machine: Machine) -> list[dict[str, str]]:
    changes = {"True": {}, "False": {"Ready": _PLEG}, "Unknown": dict.fromkeys(_HEALTHY, _SILENT)}[machine.ready]
    healthy = _HEALTHY | ({machine.detector: _NOTHING_DETECTED} if machine.detector else {})
    if machine.detector and machine.is_detected:
        changes[machine.detector] = _DETECTED[machine.detector]
    booted = machine.rebooted or first_ready_at(machine)
    return [
        {
            "type": name,
            **condition._asdict(),
            "lastHeartbeatTime": _HEARTBEAT,
            "lastTransitionTime": rfc3339((name in ("Ready", *changes) and machine.ready_since) or booted),
        }
        for name, condition in (healthy | changes).items()
    ]


def _taints(machine: Machine) -> list[dict[str, str]]:
    taints = [
        {"key": key, "effect": effect} | ({"value": value} if value else {})
        for key, value, effect in (*machine.pool.taints, *machine.taints)
    ]
    unready = {"False": "not-ready", "Unknown": "unreachable"}.get(machine.ready)
    for key, since in (("unschedulable", machine.cordoned_since), (unready, machine.ready_since)):
        if key and since:
            taints.append({"key": f"node.kubernetes.io/{key}", "effect": "NoSchedule", "timeAdded": rfc3339(since)})
    return taints


def _image(name: str) -> dict[str, Any]:
    content = digest(name)
    size = 5_000_000 + int(content[:7], 16) * (30 if "cuda" in name else 1)
    return {"names": [f"{name.rpartition(':')[0]}@sha256:{content}", name], "sizeBytes": size}
