"""Cluster API's objects, in either version, and the nodes that they stand for."""

from nodeledger.times import rfc3339
from tests.support.nodes import hour, node

UNHEALTHY = {"HealthCheckSucceeded": "UnhealthyNode"}
REMEDIATED = UNHEALTHY | {"OwnerRemediated": "WaitingForRemediation"}
OUTDATED = {"UpToDate": "NotUpToDate"}


def member(name, pool="md-0", version="v1.33.3", **spec):
    owner = {"cluster.x-k8s.io/owner-kind": "MachineSet", "cluster.x-k8s.io/owner-name": f"{pool}-x7k2p"}
    spec = {"providerID": f"metal3://{name}", **spec}
    return node(name, annotations=owner if pool else {}, spec=spec, info={"kubeletVersion": version})


def _conditions(api, statuses, at):
    listed = [
        {"type": name, "status": status, "reason": reason, "message": "", "lastTransitionTime": rfc3339(hour(at))}
        for name, (status, reason) in statuses.items()
    ]
    return {"conditions": listed} if api == "v1beta2" else {"v1beta2": {"conditions": listed}}


def _machine_spec(api, version):
    group = {"apiGroup": "infrastructure.cluster.x-k8s.io"} if api == "v1beta2" else {}
    infrastructure = {"kind": "Metal3Machine", "name": "host", **group}
    bootstrap = {"dataSecretName": "hunter2"}
    return {"clusterName": "shop", "version": version, "bootstrap": bootstrap, "infrastructureRef": infrastructure}


def machine(name, false=None, *, api="v1beta2", version="v1.33.3", created=0, since=0, node_name=None):
    """`false` has the conditions that are False, each with its reason."""
    statuses = {"UpToDate": ("True", "UpToDate")} | {key: ("False", why) for key, why in (false or {}).items()}
    metadata = {"name": name, "namespace": "default", "creationTimestamp": rfc3339(hour(created))}
    return {
        "apiVersion": f"cluster.x-k8s.io/{api}",
        "kind": "Machine",
        "metadata": metadata | {"labels": {"cluster.x-k8s.io/deployment-name": "md-0"}},
        "spec": _machine_spec(api, version) | {"providerID": f"metal3://{node_name or name}"},
        "status": {"phase": "Running", "nodeRef": {"name": node_name or name}, **_conditions(api, statuses, since)},
    }


def deployment(replicas, *, api="v1beta2", version="v1.33.3", rolling_since=None):
    rollout = ("False", "NotRollingOut") if rolling_since is None else ("True", "RollingOut")
    labels = {"pool": "md-0"}
    return {
        "apiVersion": f"cluster.x-k8s.io/{api}",
        "kind": "MachineDeployment",
        "metadata": {"name": "md-0", "namespace": "default"},
        "spec": {
            "clusterName": "shop",
            "replicas": replicas,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": _machine_spec(api, version)},
        },
        "status": _conditions(api, {"RollingOut": rollout}, rolling_since or 0),
    }
