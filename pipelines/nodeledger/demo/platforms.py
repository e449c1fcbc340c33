"""How each platform names, labels and equips its nodes."""

from typing import NamedTuple

from nodeledger.demo.machines import Machine, Platform, digest

PROJECT = "example-fleet"


class System(NamedTuple):
    os_image: str
    kernel: str
    runtime: str
    images: tuple[str, ...]
    volume: str = ""


class Identity(NamedTuple):
    name: str
    ip: str
    provider_id: str | None
    labels: dict[str, str]


_AGENTS = ("quay.io/prometheus/node-exporter:v1.9.1", "cr.fluentbit.io/fluent/fluent-bit:4.0.3")
_AMAZON = System(
    "Amazon Linux 2023.9.20251110",
    "6.12.55-74.119.amzn2023.x86_64",
    "containerd://2.1.4",
    (
        "public.ecr.aws/eks/amazon-k8s-cni:v1.20.4",
        "public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver:v1.52.1",
        *_AGENTS,
    ),
    "kubernetes.io/csi/ebs.csi.aws.com^vol-{}",
)
SYSTEMS: dict[Platform, System] = {
    "eks": _AMAZON,
    "karpenter": _AMAZON,
    "fargate": System("Amazon Linux 2", "5.10.245-241.976.amzn2.x86_64", "containerd://1.7.27", ()),
    "gke": System(
        "Container-Optimized OS from Google",
        "6.6.105+",
        "containerd://2.0.6",
        ("gke.gcr.io/gke-metrics-agent:1.15.6-gke.0", "gke.gcr.io/pause:3.8", *_AGENTS),
        f"kubernetes.io/csi/pd.csi.storage.gke.io^projects/{PROJECT}/regions/us-central1/disks/pvc-{{}}",
    ),
    "aks": System(
        "Ubuntu 24.04.3 LTS",
        "6.8.0-1041-azure",
        "containerd://2.0.6",
        ("mcr.microsoft.com/oss/kubernetes-csi/azuredisk-csi:v1.33.5", *_AGENTS),
        "kubernetes.io/csi/disk.csi.azure.com^/subscriptions/0/providers/Microsoft.Compute/disks/pvc-{}",
    ),
    "kubeadm": System(
        "Ubuntu 22.04.5 LTS",
        "5.15.0-91-generic",
        "containerd://1.7.28",
        ("quay.io/cilium/cilium:v1.17.6", "registry.k8s.io/pause:3.10", *_AGENTS),
        "kubernetes.io/csi/rbd.csi.ceph.com^0001-0009-rook-ceph-{}",
    ),
    "k3s": System(
        "Ubuntu 22.04.5 LTS",
        "5.15.0-91-generic",
        "containerd://2.1.4-k3s2",
        ("docker.io/rancher/mirrored-pause:3.6", *_AGENTS),
    ),
}


def identify(machine: Machine, seed: str) -> Identity:
    """`seed` is hexadecimal, and differs for every machine."""
    site, pool, zone = machine.site, machine.pool, machine.zone
    ip = f"10.{int(digest(site.name)[:2], 16)}.{int(seed[:2], 16)}.{int(seed[2:4], 16) % 250 + 4}"
    host = f"ip-{ip.replace('.', '-')}.{site.region}.compute.internal"
    instance = f"aws:///{zone}/i-0{seed[4:20]}"
    match pool.platform:
        case "eks":
            labels = {
                "eks.amazonaws.com/nodegroup": pool.name,
                "eks.amazonaws.com/nodegroup-image": f"ami-0{digest(machine.kubelet)[:16]}",
                "eks.amazonaws.com/capacityType": "SPOT" if machine.spot else "ON_DEMAND",
            }
            return Identity(host, ip, instance, labels)
        case "karpenter":
            labels = {
                "karpenter.sh/nodepool": pool.name,
                "karpenter.sh/capacity-type": "spot" if machine.spot else "on-demand",
                "karpenter.sh/initialized": "true",
            }
            return Identity(host, ip, instance, labels)
        case "fargate":
            name = f"fargate-{host}"
            return Identity(
                name, ip, f"aws:///{zone}/{seed[:42]}/{name}", {"eks.amazonaws.com/compute-type": "fargate"}
            )
        case "gke":
            name = f"gke-{site.name}-{pool.name}-{digest(pool.name, zone)[:8]}-{seed[4:8]}"
            labels = {
                "cloud.google.com/gke-nodepool": pool.name,
                "cloud.google.com/gke-provisioning": "spot" if machine.spot else "standard",
            }
            labels |= {"cloud.google.com/gke-spot": "true"} if machine.spot else {}
            labels |= {"cloud.google.com/gke-accelerator": pool.gpu_model} if pool.gpus else {}
            labels |= {"nvidia.com/gpu.count": str(pool.gpus)} if pool.gpus else {}
            return Identity(name, ip, f"gce://{PROJECT}/{zone}/{name}", labels)
        case "aks":
            group, index = f"aks-{pool.name}-{int(digest(pool.name)[:6], 16):08}-vmss", int(seed[4:9], 16)
            labels = {
                "kubernetes.azure.com/agentpool": pool.name,
                "kubernetes.azure.com/priority": "spot" if machine.spot else "regular",
                "kubernetes.azure.com/node-image-version": "AKSUbuntu-2404gen2containerd-202511.07.0",
            }
            scale_set = f"resourceGroups/mc_{site.name}/providers/Microsoft.Compute/virtualMachineScaleSets/{group}"
            provider_id = f"azure:///subscriptions/00000000-0000-0000-0000-000000000000/{scale_set}"
            return Identity(f"{group}{index:06x}", ip, f"{provider_id}/virtualMachines/{index}", labels)
        case "kubeadm" | "k3s":
            name = f"{zone}-{pool.name}-{machine.slot + 1:02}"
            provider_id = f"k3s://{name}" if pool.platform == "k3s" else ""
            return Identity(name, ip, provider_id, {f"node-role.kubernetes.io/{pool.name}": ""})
