"""One cluster of 5,000 nodes and 150,000 pods. Every hour 5% of the pods are replaced, and those of each new node."""

import uuid
from collections.abc import Callable, Iterator
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

import msgspec

from benchmarks.fleet import IMAGES, LIFETIME, Fleet, Json
from benchmarks.measure import NODELEDGER, check_warehouse, judge, run, show
from nodeledger.demo.server import SimulatedCluster, SimulatedFleet
from nodeledger.kinds import KINDS
from nodeledger.times import rfc3339
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.location import Warehouse

_FLEET, _PODS_PER_NODE, _POD_HOURS, _WORKLOADS = Fleet(5_000), 30, 20, 3_000
_MOST_MEGABYTES = 1500


def large_cluster(folder: Path) -> None:
    warehouse, config = Warehouse(folder / "warehouse"), folder / "nodeledger.toml"
    config.write_text('extra_kinds = ["Pod"]\ntimeout = 600\nprices = "prices.csv"\n')
    (folder / "prices.csv").write_text("instance_type,price,currency\nm7i.xlarge,0.2,USD\nm7i.4xlarge,0.8,USD\n")
    where, peaks = ("--warehouse", warehouse, "--config", config), []

    def measure(work: str, *command: object) -> None:
        cost = run(*NODELEDGER, *command)
        show(work, cost)
        peaks.append(cost.megabytes)

    cluster = SimulatedCluster()
    with SimulatedFleet({"live": cluster}) as simulated:
        login = ("--kubeconfig", simulated.write_kubeconfig(folder / "kubeconfig"))
        for hour, work in enumerate(("first snapshot of 5,000 nodes and 150,000 pods", "next snapshot of them")):
            cluster.nodes, cluster.kinds = list(map(msgspec.json.encode, _FLEET.nodes(hour))), {}
            cluster.kinds = {"Pod": list(_pods(hour, _whole))}
            measure(work, "snapshot", *login, "--warehouse", folder / "live", "--config", config)
        cluster.kinds = {}

    _put(warehouse, 0)
    run(*NODELEDGER, "load", *where)
    before = _megabytes(warehouse)
    for hour in range(1, 25):
        _put(warehouse, hour)
    measure("loading a day of hourly snapshots of them", "load", *where)
    judge("peak memory, MB", max(peaks), most=_MOST_MEGABYTES)
    show("  Parquet of pods, MB", f"{before:,.1f} at first, and {_megabytes(warehouse) - before:,.1f} more in the day")
    check_warehouse(warehouse, "select count(*), count(distinct node_name) from pods", (150_000, 5_000))
    for report in (("utilisation",), ("cost", "--by", "namespace"), ("impact",)):
        show(f"report {' '.join(report)}", run(*NODELEDGER, "report", *report, "-o", "csv", *where))


def write(fleet: Fleet, path: Path, hour: int) -> Path:
    """Save a PodList."""
    with path.open("wb") as file:
        file.write(b'{"kind":"PodList","apiVersion":"v1","metadata":{},"items":[')
        file.writelines(b"," * bool(number) + pod for number, pod in enumerate(_pods(hour, _whole, fleet)))
        file.write(b"]}")
    return path


def _put(warehouse: Warehouse, hour: int) -> None:
    for kind, documents in (("Node", map(msgspec.json.encode, _FLEET.nodes(hour))), ("Pod", _pods(hour, _extracted))):
        warehouse.inbox.put(Attempt(_FLEET.name, kind, _FLEET.time(hour)), documents)


def _megabytes(warehouse: Warehouse) -> float:
    return sum(file.size for file in warehouse.manifest().files["pods"]) / 1e6


def _pods(hour: int, encoded: Callable[[str, int, int], bytes], fleet: Fleet = _FLEET) -> Iterator[bytes]:
    for seat, node in enumerate(fleet.nodes(hour)):
        for number in range(seat * _PODS_PER_NODE, (seat + 1) * _PODS_PER_NODE):
            age = min((hour + number) % _POD_HOURS, (hour + seat) % LIFETIME)
            yield encoded(node["metadata"]["name"], number, hour - age)


@lru_cache(maxsize=200_000)
def _extracted(node: str, number: int, born: int) -> bytes:
    return bytes(KINDS["Pod"].extract(msgspec.Raw(_whole(node, number, born))) or b"")


def _whole(node: str, number: int, born: int) -> bytes:
    """About 6 KB, as the API server sends it."""
    secret, app = sha256(f"{number} {born}".encode()).hexdigest(), number * 7 % _WORKLOADS
    created, template = rfc3339(_FLEET.time(born)), f"{app * 2654435761:010x}"[:10]
    containers: list[Json] = [
        {
            "name": name,
            "image": IMAGES[image]["names"][1],
            "env": [{"name": f"SETTING_{n}", "value": f"value-{n}-of-service-{app}"} for n in range(8)],
            "resources": {"requests": {"cpu": cpu, "memory": memory}, "limits": {"memory": memory}},
            "volumeMounts": [
                {"name": f"kube-api-access-{secret[:5]}", "mountPath": "/var/run/secrets", "readOnly": True}
            ],
            "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080, "scheme": "HTTP"}, "periodSeconds": 10},
        }
        for name, image, cpu, memory in (
            ("app", app, f"{50 + app % 6 * 10}m", f"{128 << app % 3}Mi"),
            ("proxy", 0, "20m", "64Mi"),
        )
    ]
    spec = {"nodeName": node, "containers": containers, "serviceAccountName": f"service-{app}", "priority": 0}
    status = {
        "phase": "Running",
        "qosClass": "Burstable",
        "conditions": [
            {"type": kind, "status": "True", "lastProbeTime": None, "lastTransitionTime": created}
            for kind in ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
        ],
        "containerStatuses": [
            {key: one[key] for key in ("name", "image", "resources", "volumeMounts")}
            | {"allocatedResources": one["resources"]["requests"], "containerID": f"containerd://{secret}"}
            | {"imageID": IMAGES[app]["names"][0], "state": {"running": {"startedAt": created}}, "restartCount": 0}
            for one in containers
        ],
    }
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"service-{app}-{template}", "controller": True}
    metadata = {
        "name": f"{owner['name']}-{secret[:5]}",
        "namespace": f"squad-{app % 100}",
        "uid": str(uuid.UUID(secret[:32])),
        "creationTimestamp": created,
        "labels": {"app": f"service-{app}", "team": f"team-{app % 40}", "pod-template-hash": template}
        | {"app.kubernetes.io/managed-by": "Helm", "app.kubernetes.io/version": f"1.{app % 30}.{app % 7}"},
        "ownerReferences": [owner],
        "managedFields": [{"manager": "kubelet", "fieldsType": "FieldsV1", "fieldsV1": _MANAGED}],
    }
    return msgspec.json.encode({"metadata": metadata, "spec": spec, "status": status})


_MANAGED = {f"f:field{outer}": {f"f:setting{inner}": {} for inner in range(12)} for outer in range(10)}
