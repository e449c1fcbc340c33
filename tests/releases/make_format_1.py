"""Writes format_1.tar.xz, a small warehouse of release 0.1.0, and format_1.json, its rows as that release read them.

Run it with the Python of an environment that has that release installed. Both files are kept as they are: a later
release must open what the earlier one wrote, so they are never made again with newer code.
"""

import json
import subprocess
import sys
import tarfile
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from nodeledger.warehouse.inbox import Attempt
from nodeledger.warehouse.location import Warehouse

CONFIG = """
stale_after = "2d"
redact_annotations = ["example.com/password"]
pool_clusters = { main = "staging" }

[clusters.prod]
tags = { team = "payments" }

[[rules]]
column = "pool"
label = "example.com/rack"
"""


def node(name, day):
    is_ready = (name, day) != ("a", 3)
    return {
        "metadata": {
            "name": name,
            "uid": f"uid-{name}",
            "creationTimestamp": "2026-01-01T00:00:00Z",
            "generation": 7,
            "labels": {"example.com/rack": f"r{day // 3}", "node.kubernetes.io/instance-type": "m6i.large"},
            "annotations": {"example.com/password": "hunter2", "example.com/token": f"t{day}", "note": f"n{day // 2}"},
        },
        "spec": {
            "providerID": f"aws:///eu-west-1a/i-0{name}",
            "taints": [{"key": f"k{day // 2}", "effect": "NoSchedule"}],
        },
        "status": {
            "capacity": {"cpu": "2", "memory": "8Gi", "pods": str(100 + day // 2), "aws.amazon.com/neuron": "1"},
            "allocatable": {"cpu": "1930m", "memory": "7Gi"},
            "conditions": [{"type": "Ready", "status": str(is_ready), "lastTransitionTime": "2026-01-01T00:00:00Z"}],
            "addresses": [{"type": "InternalIP", "address": f"10.0.{day // 3}.{ord(name)}"}],
            "images": [{"names": [f"example.com/app:{day // 2}"], "sizeBytes": 1000}],
            "volumesInUse": [f"kubernetes.io/csi/ebs.csi.aws.com^vol-{day // 3}"],
            "runtimeHandlers": [{"name": "runc", "features": {"userNamespaces": day > 2}}],
            "nodeInfo": {"kubeletVersion": f"v1.33.{day // 3}", "bootID": "boot-1", "swap": {"capacity": 1024}},
        },
    }


def objects(day):
    runtime_class = {
        "apiVersion": "node.k8s.io/v1",
        "metadata": {"name": "kata", "uid": "uid-kata"},
        "handler": f"kata-{day // 3}",
        "scheduling": {"nodeSelector": {"kata": "true"}},
    }
    karpenter = {
        "apiVersion": "karpenter.sh/v1",
        "metadata": {"name": "default", "uid": "uid-default"},
        "spec": {"limits": {"nodes": str(10 + day // 3)}, "template": {"metadata": {"labels": {"a": "b"}}}},
    }
    kubeform = {
        "apiVersion": "google.kubeform.com/v1alpha1",
        "metadata": {"name": "gke", "namespace": "default", "uid": "uid-gke"},
        "spec": {"name": "r1", "cluster": "main", "nodeCount": 2},
    }
    nodes = [node(name, day) for name in ("ab" if day < 4 else "ac")]
    return {"Node": nodes, "RuntimeClass": [runtime_class], "NodePool": [karpenter], "ContainerNodePool": [kubeform]}


def main(folder):
    warehouse = Warehouse(folder / "warehouse")
    (folder / "nodeledger.toml").write_text(CONFIG)

    def run(*arguments):
        command = [sys.executable, "-m", "nodeledger", *arguments]
        return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout

    def put(cluster, day, kind, documents, **fields):
        attempt = Attempt(cluster, kind, datetime(2026, 1, day, tzinfo=UTC), **fields)
        warehouse.inbox.put(attempt, [json.dumps(document).encode() for document in documents])

    for day in range(1, 6):
        for kind, documents in objects(day).items():
            put("prod", day, kind, documents, server_version="v1.33.4", cluster_uid="uid-prod")
        put("old-name", day, "Node", objects(day)["Node"][:1])
        run("load")
    put("old-name", 6, "Node", [], status="failed", error_class="timeout", error="it timed out")
    run("rename", "old-name", "staging")
    run("scrub", "example.com/token")
    run("prune", "--before", "2026-01-02T12:00:00Z")
    put("prod", 7, "Node", [node("a", 5), node("d", 5)], server_version="v1.33.4", cluster_uid="uid-prod")

    from nodeledger.tables import PUBLIC  # Later releases import this file for its nodes, and have no such name.

    stored = {name: f"{name}_history" if table.role == "history" else name for name, table in PUBLIC.items()}
    rows = {view: json.loads(run("sql", f"from {view} order by all", "-o", "json")) for view in stored.values()}
    assert all(rows.values())
    tables = (f'"{view}": [\n' + ",\n".join(map(json.dumps, found)) + "\n]" for view, found in rows.items())
    Path(__file__).with_name("format_1.json").write_text("{\n" + ",\n".join(tables) + "\n}\n")
    with tarfile.open(Path(__file__).with_name("format_1.tar.xz"), "w:xz") as archive:
        archive.add(folder / "warehouse", "warehouse")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
