"""The workload: a busy EKS cluster, hour by hour, at about 12 KB and 37 images a node.

Every hour all heartbeats move, 1% of the nodes are replaced and another 1% pull an image.
"""

import random
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

from nodeledger.times import rfc3339

LIFETIME = 100
"""Hours. A node pulls its last image halfway through."""
IMAGE_COUNT = 3000
Json = dict[str, Any]

_TYPES = [
    ("m7i.xlarge", 4, 0),
    ("m7i.4xlarge", 16, 0),
    ("c7i.2xlarge", 8, 0),
    ("r7i.2xlarge", 8, 0),
    ("g6.2xlarge", 8, 1),
]
_HEALTHY = {
    "MemoryPressure": ("False", "KubeletHasSufficientMemory", "kubelet has sufficient memory available"),
    "DiskPressure": ("False", "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
    "PIDPressure": ("False", "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
    "Ready": ("True", "KubeletReady", "kubelet is posting ready status"),
}


def _hex(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def _image(number: int) -> Json:
    repository = f"registry.example.org/squad-{number % 37}/service-{number % 750}"
    names = [f"{repository}@sha256:{_hex(f'image {number}')}", f"{repository}:v2.{number // 750}.{number % 7}"]
    return {"names": names, "sizeBytes": 4_000_000 + int(_hex(f"size {number}")[:8], 16) % 900_000_000}


IMAGES = [_image(number) for number in range(IMAGE_COUNT)]


@dataclass(frozen=True)
class Fleet:
    size: int
    name: str = "bench"
    epoch: datetime = datetime(2026, 1, 1, tzinfo=UTC)
    """The time of hour 0."""

    def time(self, hour: int) -> datetime:
        return self.epoch + timedelta(hours=hour)

    def nodes(self, hour: int) -> Iterator[Json]:
        return (self._node(seat, hour) for seat in range(self.size))

    def write(self, path: Path, hour: int, *, shuffled: bool = False) -> Path:
        """Save a NodeList. Shuffled, it is indented, and its keys and conditions are in a new order every hour."""
        dice = random.Random(hour)
        with path.open("wb") as file:
            file.write(b'{"kind":"NodeList","apiVersion":"v1","metadata":{},"items":[')
            for seat, node in enumerate(self.nodes(hour)):
                if shuffled:
                    dice.shuffle(node["status"]["conditions"])
                text = msgspec.json.encode(_reordered(node, dice) if shuffled else node)
                file.write(b"," * (seat > 0) + (msgspec.json.format(text, indent=1 + hour % 2) if shuffled else text))
            file.write(b"]}")
        return path

    def _node(self, seat: int, hour: int) -> Json:
        age = (hour + seat) % LIFETIME
        secret = _hex(f"{self.name} {seat} {hour - age}")
        instance, zone = f"i-{secret[:17]}", f"us-east-2{'abc'[seat % 3]}"
        name, address = f"{instance}.us-east-2.compute.internal", f"10.{seat // 65536}.{seat // 256 % 256}.{seat % 256}"
        machine, cores, gpus = _TYPES[seat // 3 % len(_TYPES)]
        created, heartbeat = rfc3339(self.time(hour - age)), rfc3339(self.time(hour))

        current = {
            "kubernetes.io/arch": "amd64",
            "kubernetes.io/os": "linux",
            "node.kubernetes.io/instance-type": machine,
        }
        place = {"region": "us-east-2", "zone": zone}
        labels = {
            **current,
            **{"beta.kubernetes.io/" + key.partition("/")[2]: value for key, value in current.items()},
            **{
                f"{site}.kubernetes.io/{key}": place[key]
                for site in ("topology", "failure-domain.beta")
                for key in place
            },
            "eks.amazonaws.com/capacityType": "ON_DEMAND" if seat // 7 % 4 else "SPOT",
            "eks.amazonaws.com/nodegroup": f"group-{seat // 3 % 20}",
            "eks.amazonaws.com/nodegroup-image": "ami-0fedcba9876543210",
            "kubernetes.io/hostname": name,
            "squad": f"squad-{seat // 3 % 20}",
            "topology.ebs.csi.aws.com/zone": zone,
        }
        annotations = {
            "alpha.kubernetes.io/provided-node-ip": address,
            "csi.volume.kubernetes.io/nodeid": f'{{"ebs.csi.aws.com":"{instance}"}}',
            "node.alpha.kubernetes.io/ttl": "0",
            "volumes.kubernetes.io/controller-managed-attach-detach": "true",
        }
        capacity = {
            "cpu": f"{cores}",
            "memory": f"{cores * 4_017_260}Ki",
            "pods": "110",
            "ephemeral-storage": "83808236Ki",
        }
        capacity |= {"hugepages-1Gi": "0", "hugepages-2Mi": "0"} | ({"nvidia.com/gpu": f"{gpus}"} if gpus else {})
        spec: Json = {"providerID": f"aws:///{zone}/{instance}"}
        if gpus:
            spec["taints"] = [{"key": "nvidia.com/gpu", "value": "true", "effect": "NoSchedule"}]
        dice = random.Random(secret)
        images = dice.sample(IMAGES, dice.randint(25, 50))[age < LIFETIME // 2 :]
        disks = [f"kubernetes.io/csi/ebs.csi.aws.com^vol-{_hex(f'{secret} {n}')[:17]}" for n in range(seat // 11 % 3)]
        status: Json = {
            "capacity": capacity,
            "allocatable": capacity | {"cpu": f"{cores * 1000 - 80}m", "memory": f"{cores * 4_017_260 - 990_000}Ki"},
            "conditions": [
                {"type": kind, "status": state, "lastHeartbeatTime": heartbeat, "lastTransitionTime": created}
                | {"reason": reason, "message": message}
                for kind, (state, reason, message) in _HEALTHY.items()
            ],
            "addresses": [{"type": "InternalIP", "address": address}]
            + [{"type": kind, "address": name} for kind in ("InternalDNS", "Hostname")],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
            "nodeInfo": {
                "machineID": secret[:32],
                "systemUUID": str(uuid.UUID(secret[:32])),
                "bootID": str(uuid.UUID(secret[32:])),
                "kernelVersion": "6.12.40-63.114.amzn2023.x86_64",
                "osImage": "Amazon Linux 2023.8.20250818",
                "containerRuntimeVersion": "containerd://2.1.4",
                "kubeletVersion": "v1.34.1-eks-113cf36",
                "kubeProxyVersion": "",
                "operatingSystem": "linux",
                "architecture": "amd64",
            },
            "images": sorted(images, key=lambda image: image["sizeBytes"], reverse=True),
        }
        if disks:
            status |= {"volumesInUse": disks, "volumesAttached": [{"name": disk, "devicePath": ""} for disk in disks]}
        managers = {
            "kubelet": {"metadata": {"labels": labels, "annotations": annotations}, "spec": spec},
            "kube-controller-manager": {"metadata": {"annotations": annotations}},
            "node-status": {"status": status},
        }
        metadata = {
            "name": name,
            "uid": str(uuid.UUID(_hex(secret)[:32])),
            "resourceVersion": str((hour + 10_000) * 100_000 + seat),
            "creationTimestamp": created,
            "labels": labels,
            "annotations": annotations,
            "managedFields": [
                {"manager": manager, "operation": "Update", "apiVersion": "v1", "time": heartbeat}
                | {"fieldsType": "FieldsV1", "fieldsV1": _field_set(fields)}
                for manager, fields in managers.items()
            ],
        }
        return {"metadata": metadata, "spec": spec, "status": status}


def _field_set(value: Any) -> Json:
    return {"f:" + key: _field_set(inner) for key, inner in value.items()} if type(value) is dict else {}


def _reordered(value: Any, dice: random.Random) -> Any:
    if type(value) is dict:
        return {key: _reordered(value[key], dice) for key in dice.sample(list(value), len(value))}
    return [_reordered(item, dice) for item in value] if type(value) is list else value
