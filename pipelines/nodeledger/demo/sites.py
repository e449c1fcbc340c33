"""The demo's clusters on an uneventful day, and what they declare."""

from typing import Any

from nodeledger.demo.documents import uid
from nodeledger.demo.machines import DAY, Pool, Site
from nodeledger.demo.platforms import PROJECT

_INGRESS = "registry.k8s.io/ingress-nginx/controller:v1.13.3"
_OLD_INGRESS = "registry.k8s.io/ingress-nginx/controller:v1.11.2"
_GPU_TAINT = (("nvidia.com/gpu", "present", "NoSchedule"),)
_CUDA = "nvcr.io/nvidia/cuda:12.8.1-runtime-ubuntu24.04"


def _app(name: str) -> str:
    return f"registry.example.com/{name}:2.{{release}}.0"


def _zones(prefix: str, endings: str) -> tuple[str, ...]:
    return tuple(prefix + ending for ending in endings)


# fmt: off
SHOP = Site("shop-eu", "eu-west-1", _zones("eu-west-1", "abc"), "prod", "shop", "v1.36.2-eks-3025e55", (
    Pool("system", "eks", "m6i.large", 2, 8, size=3, apps=(_INGRESS,)),
    Pool("web", "karpenter", "c6i.2xlarge", 8, 16, size=14, burst=10, lifetime=14 * DAY, spot=True,
         apps=(_app("shop/storefront"),)),
    Pool("jobs", "fargate", "fargate", 2, 4, size=2, lifetime=9 * DAY, apps=(_app("shop/feeds"),)),
))
PAYMENTS = Site("payments-us", "us-east-2", _zones("us-east-2", "abc"), "prod", "payments", "v1.35.6-eks-113cf36", (
    Pool("system", "eks", "m6i.large", 2, 8, size=3, apps=(_INGRESS,)),
    Pool("api", "eks", "m6i.2xlarge", 8, 32, size=9, burst=3, apps=(_app("payments/api"),)),
    Pool("ledger-db", "eks", "r6i.4xlarge", 16, 128, size=6, has_volumes=True,
         taints=(("dedicated", "database", "NoSchedule"),), apps=("ghcr.io/cloudnative-pg/postgresql:17.6",)),
), peak_hour=17)
TRAINING = Site("ml-training", "us-central1", _zones("us-central1-", "ab"), "prod", "ml", "v1.35.5-gke.1308000", (
    Pool("default", "gke", "e2-standard-8", 8, 32, size=4),
    Pool("a100", "gke", "a2-highgpu-4g", 48, 340, size=4, gpus=4, gpu_model="nvidia-tesla-a100", taints=_GPU_TAINT,
         has_volumes=True, apps=(_CUDA, _app("ml/trainer"))),
    Pool("l4", "gke", "g2-standard-8", 8, 32, size=2, burst=2, lifetime=6 * DAY, spot=True, gpus=1,
         gpu_model="nvidia-l4", taints=_GPU_TAINT, apps=(_CUDA, _app("ml/inference"))),
), peak_hour=16)
SEARCH = Site("search-eu", "westeurope", _zones("westeurope-", "123"), "prod", "search", "v1.35.4", (
    Pool("system", "aks", "Standard_D4ds_v5", 4, 16, size=3, apps=(_INGRESS,)),
    Pool("index", "aks", "Standard_E8ds_v5", 8, 64, size=12, has_volumes=True,
         apps=("docker.io/opensearchproject/opensearch:3.3.2",)),
    Pool("query", "aks", "Standard_F8s_v2", 8, 16, size=3, burst=3, apps=(_app("search/query"),)),
))
DATACENTER = Site("datacenter", "fra", _zones("rack", "123"), "prod", "platform", "v1.34.6", (
    Pool("control-plane", "kubeadm", "r650", 16, 64, size=3, apps=("registry.k8s.io/etcd:3.6.4-0",),
         taints=(("node-role.kubernetes.io/control-plane", "", "NoSchedule"),)),
    Pool("worker", "kubeadm", "r750", 32, 256, size=9, has_volumes=True, apps=(_OLD_INGRESS, _app("platform/ci"))),
))
EDGE = Site("edge-stores", "retail", ("lyon", "porto", "ghent"), "prod", "shop", "v1.35.3+k3s1", (
    Pool("till", "k3s", "k3s", 4, 8, size=6, apps=(_OLD_INGRESS, _app("shop/till"))),
))
STAGING = Site("staging", "us-central1", _zones("us-central1-", "a"), "staging", "platform", "v1.36.2-gke.1100000", (
    Pool("default", "gke", "e2-standard-4", 4, 16, size=4, lifetime=10 * DAY, spot=True,
         apps=(_app("shop/storefront"), _app("payments/api"))),
))
# fmt: on
SITES = (SHOP, PAYMENTS, TRAINING, SEARCH, DATACENTER, EDGE, STAGING)


def _metadata(name: str, **more: str) -> dict[str, str]:
    return {"name": name, "uid": uid(name, *more.values()), "creationTimestamp": "2025-06-02T09:00:00Z", **more}


def _runtime_class(name: str, handler: str, selector: dict[str, str], tolerates: str = "") -> dict[str, Any]:
    tolerations = [{"key": tolerates, "operator": "Exists"}] if tolerates else []
    scheduling = {"nodeSelector": selector, "tolerations": tolerations}
    return {"metadata": _metadata(name), "handler": handler, "scheduling": scheduling}


def _gke_pool(name: str, machine_type: str, size: dict[str, Any], **node_config: Any) -> dict[str, Any]:
    groups = [f"https://www.googleapis.com/compute/v1/projects/{PROJECT}/zones/{zone}/" for zone in TRAINING.zones]
    return {
        "apiVersion": "google.kubeform.com/v1alpha1",
        "kind": "ContainerNodePool",
        "metadata": _metadata(f"{TRAINING.name}-{name}", namespace="infrastructure"),
        "spec": {
            "providerRef": {"name": "google"},
            "project": PROJECT,
            "region": TRAINING.region,
            "cluster": TRAINING.name,
            "name": name,
            "instanceGroupUrls": [f"{group}instanceGroupManagers/gke-{TRAINING.name}-{name}" for group in groups],
            "nodeConfig": [{"machineType": machine_type, **node_config}],
            **size,
        },
    }


_KARPENTER_POOL = {
    "apiVersion": "karpenter.sh/v1",
    "kind": "NodePool",
    "metadata": _metadata("web"),
    "spec": {
        "limits": {"cpu": "400"},
        "template": {
            "spec": {
                "expireAfter": "336h",
                "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"},
                "requirements": [
                    {"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["spot", "on-demand"]},
                    {"key": "node.kubernetes.io/instance-type", "operator": "In", "values": ["c6i.2xlarge"]},
                ],
            }
        },
    },
}

KARPENTER_IMAGE = "ami-0c7e4d1f2a9b35860"
_NODE_CLASS = {
    "apiVersion": "karpenter.k8s.aws/v1",
    "kind": "EC2NodeClass",
    "metadata": _metadata("default"),
    "spec": {"amiSelectorTerms": [{"id": KARPENTER_IMAGE}], "amiFamily": "AL2023"},
    "status": {"amis": [{"id": KARPENTER_IMAGE, "requirements": []}]},
}

DECLARED: dict[str, dict[str, list[dict[str, Any]]]] = {
    SHOP.name: {"NodePool": [_KARPENTER_POOL], "EC2NodeClass": [_NODE_CLASS]},
    TRAINING.name: {
        "RuntimeClass": [
            _runtime_class("gpu", "runc", {"cloud.google.com/gke-nodepool": "a100"}, "nvidia.com/gpu"),
            _runtime_class("gvisor", "gvisor", {"sandbox.gke.io/runtime": "gvisor"}, "sandbox.gke.io/runtime"),
        ]
    },
    DATACENTER.name: {"RuntimeClass": [_runtime_class("ci", "runc", {"node-role.kubernetes.io/worker": ""})]},
    STAGING.name: {
        "ContainerNodePool": [
            _gke_pool("default", "e2-standard-8", {"nodeCount": 2}),
            _gke_pool(
                "a100",
                "a2-highgpu-4g",
                {"nodeCount": 2},
                guestAccelerator=[{"type": "nvidia-tesla-a100", "count": 4}],
                taint=[{"key": "nvidia.com/gpu", "value": "present", "effect": "NO_SCHEDULE"}],
            ),
            _gke_pool("l4", "g2-standard-8", {"autoscaling": [{"minNodeCount": 1, "maxNodeCount": 4}]}),
        ]
    },
}
