"""Small Pod, ResourceSlice and ResourceClaim documents."""

import json

from nodeledger.kinds import KINDS
from tests.support.nodes import put


def container(name="main", cpu=None, memory=None, gpu=None, limits=None, **fields):
    asked = {key: value for key, value in {"cpu": cpu, "memory": memory, "nvidia.com/gpu": gpu}.items() if value}
    return {"name": name, "image": f"{name}:1", "resources": {"requests": asked, "limits": limits or {}}, **fields}


def pod(name, on="a", *, namespace="shop", owner=None, labels=None, status=None, spec=None, **requests):
    """`owner` is as `DaemonSet/logs`. Other keywords are for its one container."""
    owners = [dict(zip(("kind", "name"), owner.split("/"), strict=True), controller=True)] if owner else []
    metadata = {"name": name, "namespace": namespace, "uid": f"uid-{namespace}-{name}", "labels": labels or {}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata | {"creationTimestamp": "2026-01-01T00:00:00Z", "ownerReferences": owners},
        "spec": {"nodeName": on, "containers": [container(**requests)], **(spec or {})},
        "status": {"phase": "Running", **(status or {})},
    }


def put_pods(warehouse, cluster, at, pods):
    kept = (KINDS["Pod"].extract(json.dumps(document).encode()) for document in pods)
    put(warehouse, cluster, at, [json.loads(bytes(document)) for document in kept if document], kind="Pod")


def namespace(name, **labels):
    metadata = {"name": name, "uid": f"uid-{name}", "labels": labels}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}


def device(name, **attributes):
    return {"name": name, "attributes": {key: {"string": value} for key, value in attributes.items()}}


def resource_slice(name, on, devices, *, driver="gpu.nvidia.com", generation=1, slices=1):
    pool = {"name": f"pool-of-{on}", "generation": generation, "resourceSliceCount": slices}
    return {
        "apiVersion": "resource.k8s.io/v1",
        "kind": "ResourceSlice",
        "metadata": {"name": name, "uid": f"uid-{name}"},
        "spec": {"driver": driver, "nodeName": on, "pool": pool, "devices": devices},
    }


def resource_claim(name, on, held, **fields):
    result = {"driver": "gpu.nvidia.com", "pool": f"pool-of-{on}", "device": held, **fields}
    return {
        "apiVersion": "resource.k8s.io/v1",
        "kind": "ResourceClaim",
        "metadata": {"name": name, "namespace": "ml", "uid": f"uid-{name}"},
        "status": {"allocation": {"devices": {"results": [result]}}},
    }
