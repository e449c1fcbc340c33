"""Model-labelled: the expected values are read from each provider's documented labels."""

import pytest

from nodeledger import Config, to_tables
from nodeledger.config import Rule
from nodeledger.extract.files.path import read_path
from tests.support.nodes import START, node

AZURE = "/subscriptions/S/resourceGroups/MC_g/providers/Microsoft.Compute/virtualMachineScaleSets/a/virtualMachines/3"


def derived(config=None, **parts):
    return to_tables([node("n", **parts)], config=config or Config())["nodes"].to_pylist()[0]


@pytest.mark.parametrize(
    ("provider_id", "provider", "instance_id"),
    [
        ("aws:///us-east-1a/i-0abc", "aws", "i-0abc"),
        ("aws:///us-east-1a/1f2e-3d4c/fargate-ip-10-0-0-1.ec2.internal", "aws", None),
        ("gce://shop/europe-west1-b/gke-main-x1", "gcp", "gke-main-x1"),
        (f"azure://{AZURE}", "azure", AZURE.lower()),
        ("ocid1.instance.oc1.phx.abc", "oci", "ocid1.instance.oc1.phx.abc"),
        ("cn-hangzhou.i-bp1abc", "alibaba", "i-bp1abc"),
        ("digitalocean://4711", "digitalocean", "4711"),
        ("openstack:///5f-6a", "openstack", "5f-6a"),
        ("kind://docker/kind/kind-worker", "kind", "kind-worker"),
        ("", None, None),
    ],
)
def test_the_provider_id_gives_the_provider_and_the_instance(provider_id, provider, instance_id):
    row = derived(spec={"providerID": provider_id})
    assert (row["provider"], row["instance_id"]) == (provider, instance_id)


@pytest.mark.parametrize(
    ("labels", "pool", "capacity_type"),
    [
        (
            "eks.amazonaws.com/nodegroup=a alpha.eksctl.io/nodegroup-name=b eks.amazonaws.com/capacityType=SPOT",
            "a",
            "spot",
        ),
        ("alpha.eksctl.io/nodegroup-name=b eks.amazonaws.com/capacityType=ON_DEMAND", "b", "on-demand"),
        ("eks.amazonaws.com/capacityType=CAPACITY_BLOCK", None, "reserved"),
        ("karpenter.sh/nodepool=a karpenter.sh/capacity-type=reserved", "a", "reserved"),
        ("karpenter.sh/provisioner-name=a karpenter.sh/capacity-type=spot", "a", "spot"),
        ("cloud.google.com/gke-nodepool=a", "a", None),
        ("cloud.google.com/gke-spot=true", None, "spot"),
        ("cloud.google.com/gke-preemptible=true", None, "spot"),
        ("cloud.google.com/gke-spot=false cloud.google.com/gke-provisioning=standard", None, "on-demand"),
        ("cloud.google.com/gke-provisioning=standard cloud.google.com/reservation-name=r", None, "reserved"),
        ("kubernetes.azure.com/agentpool=a kubernetes.azure.com/priority=regular", "a", "on-demand"),
        ("agentpool=a kubernetes.azure.com/scalesetpriority=spot", "a", "spot"),
        ("hypershift.openshift.io/nodePool=a machine.openshift.io/interruptible-instance=", "a", "spot"),
        ("kops.k8s.io/instancegroup=a node-role.kubernetes.io/spot-worker=true", "a", "spot"),
        ("cluster.x-k8s.io/interruptible=", None, "spot"),
        ("doks.digitalocean.com/node-pool=a", "a", None),
        ("lke.linode.com/pool-id=7", "7", None),
        ("oke.oraclecloud.com/pool.name=a oci.oraclecloud.com/oke-is-preemptible=true", "a", "spot"),
        ("alibabacloud.com/nodepool-id=a node.alibabacloud.com/spot-strategy=SpotAsPriceGo", "a", "spot"),
        ("node.alibabacloud.com/nodepool-id=a node.alibabacloud.com/spot-strategy=NoSpot", "a", "on-demand"),
        ("hcloud/node-group=a", "a", None),
        ("k8s.scaleway.com/pool-name=a", "a", None),
    ],
)
def test_one_pool_and_one_capacity_type_across_clouds(labels, pool, capacity_type):
    row = derived(labels=dict(pair.split("=") for pair in labels.split()))
    assert (row["pool"], row["capacity_type"]) == (pool, capacity_type)


@pytest.mark.parametrize(
    ("key", "value", "pool"),
    [
        ("machineconfiguration.openshift.io/currentConfig", "rendered-worker-gpu-0a1b2c", "worker-gpu"),
        ("cluster.x-k8s.io/owner-name", "md-0", "md-0"),
        ("oci.oraclecloud.com/node-pool-id", "ocid1.nodepool.x", "ocid1.nodepool.x"),
    ],
)
def test_a_pool_named_in_an_annotation(key, value, pool):
    assert derived(annotations={key: value})["pool"] == pool


@pytest.mark.parametrize(
    ("labels", "column", "value"),
    [
        ({"node.kubernetes.io/instance-type": "k3s"}, "instance_type", None),
        ({"beta.kubernetes.io/instance-type": "Standard_NC24ads"}, "instance_type", "standard_nc24ads"),
        ({"topology.kubernetes.io/zone": "0"}, "zone", None),
        ({"failure-domain.beta.kubernetes.io/zone": "us-east-1a"}, "region", None),
        ({"node-role.kubernetes.io/master": "", "kubernetes.io/role": "controlplane"}, "roles", ["control-plane"]),
        ({"node-role.kubernetes.io/spot-worker": "true"}, "roles", []),
        ({"eks.amazonaws.com/compute-type": "fargate"}, "is_virtual", True),
        ({"eks.amazonaws.com/compute-type": "auto"}, "is_virtual", False),
        ({"nvidia.com/gpu.product": "Tesla-T4-SHARED"}, "gpu_model", "Tesla-T4"),
        ({"accelerator": "nvidia"}, "gpu_model", None),
        ({"eks.amazonaws.com/nodegroup-image": "ami-1"}, "node_image", "ami-1"),
    ],
)
def test_labels_that_mislead(labels, column, value):
    assert derived(labels=labels)[column] == value


@pytest.mark.parametrize(
    ("labels", "physical"), [({}, 32), ({"nvidia.com/gpu.replicas": "4"}, 8), ({"nvidia.com/gpu.count": "2"}, 2)]
)
def test_time_slicing_does_not_multiply_gpus(labels, physical):
    assert derived(labels=labels, capacity={"nvidia.com/gpu": "32"})["gpu_count"] == physical


@pytest.mark.parametrize(
    ("version", "minor"), [("v1.25.8-eks-ec5523e", 25), ("v1.34.1+k3s1", 34), ("", None), ("v0.0.0-master+abc", None)]
)
def test_the_kubelets_minor(version, minor):
    assert derived(info={"kubeletVersion": version})["kubelet_minor"] == minor


def test_a_users_rule_comes_first_and_the_built_in_ones_remain():
    config = Config(rules=[Rule("pool", label="rack", match=r"r(\d+)", value=r"rack-\1")])
    assert derived(config, labels={"rack": "r12", "agentpool": "a"})["pool"] == "rack-12"
    assert derived(config, labels={"rack": "none", "agentpool": "a"})["pool"] == "a"


def test_every_real_node_has_the_provider_pool_and_gpus_that_it_implies(corpus):
    """The rules that these files need, written out a second time."""
    seen = set()
    for path in (path for path in corpus.glob("*.[jy]*") if "runtimeclass" not in path.name):
        documents = map(bytes, read_path(str(path), START).documents["Node"])
        for row in to_tables(documents)["nodes"].to_pylist(maps_as_pydicts="strict"):
            scheme, has_scheme, _ = (row["provider_id"] or "").partition("://")
            keys = {key.rpartition("/")[2]: text for key, text in (row["labels"] or {}).items()}
            rendered = (row["annotations"] or {}).get("machineconfiguration.openshift.io/currentConfig", "-")
            pool = keys.get("nodegroup") or keys.get("gke-nodepool") or keys.get("agentpool") or rendered.split("-")[1]
            gpus = sum(int(count) for name, count in (row["capacity"] or {}).items() if name.endswith("gpu"))
            expected = (scheme.replace("gce", "gcp") if has_scheme else None, pool or None, gpus)
            assert (row["provider"], row["pool"], row["gpu_count"]) == expected, path.name
            seen.add(expected)
    assert {("azure", "nodepool1", 8), ("aws", "workers", 8), ("gcp", "default-pool", 4), (None, "worker", 0)} <= seen


@pytest.mark.parametrize(
    ("parts", "column", "value"),
    [
        ({"labels": {"worker.gardener.cloud/pool": "cpu"}}, "pool", "cpu"),
        (
            {"annotations": {"cluster.x-k8s.io/owner-kind": "MachineSet", "cluster.x-k8s.io/owner-name": "md-0-p7m2b"}},
            "pool",
            "md-0",
        ),
        (
            {
                "annotations": {
                    "cluster.x-k8s.io/owner-kind": "KubeadmControlPlane",
                    "cluster.x-k8s.io/owner-name": "control-plane",
                }
            },
            "pool",
            "control-plane",
        ),
        ({"labels": {"scheduling.cast.ai/spot": "true"}}, "capacity_type", "spot"),
        (
            {"labels": {"scheduling.cast.ai/spot": "true", "scheduling.cast.ai/spot-fallback": "true"}},
            "capacity_type",
            "on-demand",
        ),
        (
            {"labels": {"lifecycle": "Ec2Spot", "eks.amazonaws.com/capacityType": "ON_DEMAND"}},
            "capacity_type",
            "on-demand",
        ),
        ({"labels": {"example.com/lifecycle": "normal"}}, "capacity_type", None),
        ({"spec": {"providerID": "ibm://account///cluster/kube-worker-1"}}, "instance_id", "kube-worker-1"),
        ({"spec": {"providerID": "qcloud:///100003/ins-3ven36lk"}}, "instance_id", "ins-3ven36lk"),
        ({"spec": {"providerID": f"azure:/{AZURE}"}}, "instance_id", AZURE.lower()),
        ({"spec": {"taints": [{"key": "virtual-kubelet.io/provider", "effect": "NoSchedule"}]}}, "is_virtual", True),
        ({"annotations": {"virtual-kubelet.io/last-applied-object-meta": "{}"}}, "is_virtual", True),
        ({"info": {"kubeletVersion": "v1.19.10-vk-azure-aci-1.4.8"}}, "is_virtual", True),
        ({"labels": {"node.kubernetes.io/instance-type": "eklet"}}, "is_virtual", True),
    ],
)
def test_other_makers(parts, column, value):
    assert derived(**parts)[column] == value
