"""The Events and NodeClaims in which each platform reports what happens to a machine."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from nodeledger.demo.documents import first_ready_at, seed_of, uid
from nodeledger.demo.machines import HOUR, Departure, Machine, chance
from nodeledger.demo.platforms import identify
from nodeledger.demo.sites import KARPENTER_IMAGE
from nodeledger.times import rfc3339

_SECOND = timedelta(seconds=1)
_LAUNCH = 40 * _SECOND
"""How much older a NodeClaim is than its Node."""
_DISRUPTIONS = {"consolidated": "Underutilized", "drifted": "Drifted"}
_WARNINGS = ("Rebooted", "SpotInterrupted", "TerminatingOnInterruption", "PreemptScheduled", "ScaleDownFailed")
_WITHOUT_UID = ("kubelet", "node-problem-detector")
"""These give the node's name in place of its uid."""


class Event(NamedTuple):
    machine: Machine
    at: datetime
    source: str
    reason: str
    message: str
    """`{}` stands for the node's name."""
    about: str = "Node"
    """Node, NodeClaim or ConfigMap."""


def of_arrival(machine: Machine) -> Iterator[Event]:
    born, luck = machine.born, chance(seed_of(machine))
    yield Event(machine, born - _SECOND, "kubelet", "Starting", "Starting kubelet.")
    yield _by_controller(machine, born + 3 * _SECOND, "RegisteredNode", "Registered Node {} in Controller")
    yield _status(machine, first_ready_at(machine), "NodeReady")
    # False alarms, which must not be taken for a cause.
    if machine.pool.platform == "aks" and luck < 0.1:
        timeout = "IMDS query failed, exit code: 28"
        yield Event(machine, born + 30 * _SECOND, "node-problem-detector", "PreemptScheduled", timeout)
    if machine.pool.platform == "karpenter" and machine.spot and luck < 0.2:
        risk = "Spot rebalance recommendation was triggered"
        yield Event(machine, born + 600 * _SECOND, "karpenter", "SpotRebalanceRecommendation", risk)
    if machine.pool.platform == "eks" and machine.slot >= machine.pool.size and luck < 0.1:
        yield _marked(machine, born + 900 * _SECOND)
        failure = "failed to drain the node, aborting ScaleDown"
        yield Event(machine, born + 1020 * _SECOND, "cluster-autoscaler", "ScaleDownFailed", failure)


def of_departure(departure: Departure) -> Iterator[Event]:
    machine, at, platform = departure.machine, departure.at, departure.machine.pool.platform
    notice = at - 120 * _SECOND
    match departure.cause:
        case "consolidated" | "drifted":
            for about in ("Node", "NodeClaim"):
                message = f"Disrupting {about}: {_DISRUPTIONS[departure.cause]}"
                yield Event(machine, notice, "karpenter", "DisruptionTerminating", message, about)
        case "interrupted" if platform == "karpenter":
            for about in ("Node", "NodeClaim"):
                yield Event(
                    machine, notice, "karpenter", "SpotInterrupted", "Spot interruption warning was triggered", about
                )
            message = "Interruption triggered termination for the Node"
            yield Event(machine, notice, "karpenter", "TerminatingOnInterruption", message)
        case "interrupted":  # GKE does not say why the machine stops.
            yield Event(machine, notice, "kubelet", "Shutdown", "Shutdown manager detected shutdown event")
            yield _status(machine, notice + 50 * _SECOND, "NodeNotReady", "node-controller")
            message = "Deleting node {} because it does not exist in the cloud provider"
            yield Event(machine, at - 2 * _SECOND, "cloud-node-lifecycle-controller", "DeletingNode", message)
        case "scaled_down":
            yield _marked(machine, notice)
            if chance(seed_of(machine)) < 0.5:
                message = 'Scale-down: removing empty node "{}"'
                yield Event(machine, notice, "cluster-autoscaler", "ScaleDownEmpty", message, "ConfigMap")
        case "upgraded" if platform == "aks":
            yield Event(machine, notice, "upgrader", "Drain", "Draining node: {}")
            yield Event(machine, at - 2 * _SECOND, "upgrader", "Upgrade", "Deleting node {} from API server")
        case "upgraded" | "resized":  # EKS and GKE cordon the node, and give no reason.
            yield _status(machine, notice, "NodeNotSchedulable")
    yield _by_controller(machine, at, "RemovingNode", "Removing Node {} from Controller")


def of_state(machine: Machine, since: datetime) -> Iterator[Event]:
    """What a machine's present state tells of the time since then."""
    if machine.cordoned_since and machine.cordoned_since > since:
        yield _status(machine, machine.cordoned_since, "NodeNotSchedulable")
    if machine.rebooted and machine.rebooted > since:
        message = f"Node {{}} has been rebooted, boot id: {uid(seed_of(machine), machine.rebooted)}"
        yield Event(machine, machine.rebooted, "kubelet", "Rebooted", message)
    if machine.ready_since and machine.ready_since > since:
        source = "node-controller" if machine.ready == "Unknown" else "kubelet"
        yield _status(machine, machine.ready_since, "NodeReady" if machine.ready == "True" else "NodeNotReady", source)


def event_document(event: Event) -> dict[str, Any]:
    seed = seed_of(event.machine)
    name, time = identify(event.machine, seed).name, rfc3339(event.at)
    about = {
        "Node": {"name": name, "uid": name if event.source in _WITHOUT_UID else uid(seed)},
        "NodeClaim": {"apiVersion": "karpenter.sh/v1", **_claim_identity(event.machine, seed)},
        "ConfigMap": {"namespace": "kube-system", "name": "cluster-autoscaler-status"},
    }[event.about]
    own = uid(seed, event.reason, event.about, time)
    namespace = about.get("namespace", "default")
    return {
        "metadata": {"name": f"{about['name']}.{own[:8]}", "namespace": namespace, "uid": own},
        "involvedObject": {"kind": event.about, **about},
        "type": "Warning" if event.reason in _WARNINGS else "Normal",
        "reason": event.reason,
        "message": event.message.replace("{}", name),
        "source": {"component": event.source},
        "firstTimestamp": time,
        "lastTimestamp": time,
        "count": 1,
    }


def claim_document(machine: Machine) -> dict[str, Any]:
    seed, pool = seed_of(machine), machine.pool
    node = identify(machine, seed)
    labels = {"node.kubernetes.io/instance-type": pool.instance_type, "topology.kubernetes.io/zone": machine.zone}
    conditions = [
        {"type": name, "status": "True", "reason": name, "lastTransitionTime": rfc3339(first_ready_at(machine))}
        for name in ("Launched", "Registered", "Initialized", "Ready")
    ]
    return {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodeClaim",
        "metadata": {
            **_claim_identity(machine, seed),
            "creationTimestamp": rfc3339(machine.born - _LAUNCH),
            "labels": labels | node.labels,
        },
        "spec": {"expireAfter": f"{pool.lifetime // HOUR}h" if pool.lifetime else "Never"},
        "status": {
            "nodeName": node.name,
            "providerID": node.provider_id,
            "imageID": KARPENTER_IMAGE,
            "conditions": conditions,
        },
    }


def _claim_identity(machine: Machine, seed: str) -> dict[str, str]:
    return {"name": f"{machine.pool.name}-{seed[20:25]}", "uid": uid(seed, "claim")}


def _status(machine: Machine, at: datetime, reason: str, source: str = "kubelet") -> Event:
    return Event(machine, at, source, reason, f"Node {{}} status is now: {reason}")


def _by_controller(machine: Machine, at: datetime, reason: str, message: str) -> Event:
    return Event(machine, at, "node-controller", reason, f"Node {{}} event: {message}")


def _marked(machine: Machine, at: datetime) -> Event:
    return Event(machine, at, "cluster-autoscaler", "ScaleDown", "marked the node as toBeDeleted/unschedulable")
