"""Model-labelled: the expected counts are read from the device plugins' and providers' docs and source."""

import pytest

from nodeledger import Config, to_tables
from nodeledger.config import Rule
from tests.support.nodes import node

SHORT = {
    "aws": "karpenter.k8s.aws",
    "nv": "nvidia.com",
    "gke": "cloud.google.com",
    "type": "node.kubernetes.io/instance-type",
}
A100, H100 = "nv/gpu.product=NVIDIA-A100-SXM4-40GB", "nv/gpu.product=NVIDIA-H100-80GB-HBM3"
CPX = "amd.com/compute-memory-partition=cpx_nps4"


def entries(text):
    found = {}
    for key, _, value in (pair.partition("=") for pair in text.split()):
        domain, slash, name = key.partition("/")
        found[SHORT.get(domain, domain) + slash + name] = value
    return found


def derived(labels, capacity="", config=None, **parts):
    document = node("n", labels=entries(labels), capacity=entries(capacity), **parts)
    return to_tables([document], config=config or Config())["nodes"].to_pylist()[0]


@pytest.mark.parametrize(
    ("labels", "capacity", "cards"),
    [
        ("", "", 0),
        ("type=g6-standard-2", "nv/gpu=0 alpha.kubernetes.io/nvidia-gpu=0", 0),
        (f"{A100} nv/gpu.count=8 nv/mig.strategy=single nv/mig.config=all-disabled", "nv/gpu=8", 8),
        (f"{A100}-MIG-1g.10gb nv/gpu.count=28", "nv/gpu=28", 7),
        (f"{H100}-MIG-1g.10gb nv/gpu.count=28", "nv/gpu=28", 4),
        (f"{H100}-MIG-2g.20gb-SHARED nv/gpu.count=6 nv/gpu.replicas=4", "nv/gpu=24", 2),
        (f"{H100}-MIG-3g.40gb nv/gpu.count=16", "nv/gpu=16", 8),
        ("nv/gpu.product=NVIDIA-A30-MIG-2g.12gb nv/gpu.count=6", "nv/gpu=6", 3),
        (f"{A100}-MIG-1g.5gb nv/gpu.count=10", "nv/gpu=10", None),
        (f"{A100}-MIG-1g.5gb nv/gpu.count=14 nv/mig.config=two-each", "nv/gpu=14", None),
        ("nv/gpu.product=Future-MIG-1g.99gb nv/gpu.count=14", "nv/gpu=14", None),
        ("nv/gpu.product=Future-MIG-1g.35gb nv/gpu.count=28", "nv/gpu=28", None),
        ("nv/gpu.product=Future-MIG-2g.48gb nv/gpu.count=6", "nv/gpu=6", None),
        (f"{A100}-MIG-1g.5gb nv/gpu.count=14 nv/mig.config=all-enabled", "nv/gpu=14", None),
        (f"{A100}-MIG-1c.3g.20gb nv/gpu.count=6", "nv/gpu=6", None),
        ("gke/gke-gpu-partition-size=1g.35gb gke/gke-accelerator=nvidia-gb300", "nv/gpu=28", 4),
        ("gke/gke-gpu-partition-size=1g.35gb gke/gke-accelerator=nvidia-h200-141gb", "nv/gpu=28", 7),
        ("gke/gke-gpu-partition-size=1g.35gb", "nv/gpu=28", None),
        (f"{A100}-MIG-INVALID nv/gpu.count=0 nv/gpu.replicas=0", "nv/gpu=0", None),
        (f"{A100} nv/gpu.count=4 nv/mig.strategy=mixed", "nv/gpu=2 nv/mig-1g.5gb=14", 4),
        ("", "nv/gpu=2 nv/mig-1g.5gb=14", None),
        ("type=p4d.24xlarge", "nv/mig-1g.5gb=56", 8),
        ("type=Standard_NC48ads_A100_v4", "nv/gpu=14", 2),
        ("gke/gke-gpu-partition-size=2g.10gb gke/gke-max-shared-clients-per-gpu=3", "nv/gpu=18", 2),
        ("type=g5.xlarge", "nv/gpu=10", 1),
        ("nv/gpu.sharing-strategy=mps nv/gpu.replicas=10", "nv/gpu=0 nv/gpu.shared=20", 2),
        ("gke/gke-gpu-sharing-strategy=mps", "nv/gpu=20", None),
        ("", "nv/gpu.shared=20", None),
        (f"{CPX} amd.com/gpu.product-name=AMD_Instinct_MI300X_OAM", "amd.com/gpu=64", 8),
        (f"{CPX} amd.com/gpu.product-name=AMD_Instinct_MI300A", "amd.com/cpx_nps4=24", 4),
        (CPX, "amd.com/gpu=24", None),
        ("amd.com/gpu.compute-memory-partition=dpx_nps2", "amd.com/gpu=16", 8),
        ("", "amd.com/spx_nps1=8", 8),
        ("", "amd.com/spx_nps1=5 amd.com/cpx_nps1=24", None),
        ("", "aliyun.com/gpu-count=4 aliyun.com/gpu-mem=64", 4),
        ("", "tencent.com/vcuda-core=200", 2),
        ("", "volcano.sh/vgpu-number=20", None),
        (
            "gpu.intel.com/device-id.0300-56a5.count=1 gpu.intel.com/device-id.0380-56c0.count=2",
            "gpu.intel.com/i915=30",
            3,
        ),
        ("gpu.intel.com/device-id.0300-9a49.count=1", "", 0),
        ("", "microsoft.com/directx=1", 1),
        ("", "example.com/gpu=3", None),
        ("type=ml.g5.8xlarge", "", None),
        ("gke/gke-accelerator=nvidia-l4", "", None),
    ],
)
def test_gpu_count_is_cards_or_unknown(labels, capacity, cards):
    assert derived(labels, capacity)["gpu_count"] == cards


SLICES_IN_A_CARD = {
    "A30": "1g.6gb=4 1g.6gb.me=1 2g.12gb=2 2g.12gb.me=1 4g.24gb=1",
    "A100-SXM4-40GB A100-PCIE-40GB A800-40GB-Active": "1g.5gb=7 1g.5gb.me=1 1g.10gb=4 2g.10gb=3 3g.20gb=2 7g.40gb=1",
    "A100-SXM4-80GB A100-80GB-PCIe A800-SXM4-80GB H100-80GB-HBM3 H100-PCIe H800": (
        "1g.10gb=7 1g.10gb.me=1 1g.20gb=4 2g.20gb=3 3g.40gb=2 4g.40gb=1 7g.80gb=1"
    ),
    "H100-NVL H800-NVL GH200-480GB H20 PG506-232": "1g.12gb=7 1g.24gb=4 2g.24gb=3 3g.47gb=2 3g.48gb=2 7g.96gb=1",
    "H200 H200-NVL": "1g.18gb=7 1g.35gb=4 2g.35gb=3 3g.71gb=2 4g.71gb=1 7g.141gb=1",
    "GH200-144G-HBM3e": "1g.18gb=7 1g.36gb=4 2g.36gb=3 3g.72gb=2 7g.144gb=1",
    "B200": "1g.23gb=7 1g.45gb=4 2g.45gb=3 3g.90gb=2 7g.180gb=1",
    "GB200": "1g.23gb=7 1g.47gb=4 2g.47gb=3 3g.93gb=2 7g.186gb=1",
    "B300-SXM6-AC": "1g.34gb=7 1g.67gb=4 2g.67gb=3 3g.135gb=2 7g.269gb=1",
    "GB300": "1g.31gb=7 1g.35gb=7 1g.35gb.me=1 1g.70gb=4 2g.70gb=3 3g.139gb=2 4g.139gb=1 7g.278gb=1",
    "RTX-PRO-6000-Blackwell-Server-Edition": (
        "1g.24gb=4 1g.24gb.gfx=4 1g.24gb-me=4 1g.24gb.me=1 1g.24gb.me.all=1 "
        "2g.48gb=2 2g.48gb.gfx=2 2g.48gb-me=2 2g.48gb.me.all=1 4g.96gb=1 4g.96gb.gfx=1"
    ),
    "RTX-PRO-5000-Blackwell": "1g.24gb=2 2g.48gb=1",
    "RTX-PRO-4500-Blackwell-Server-Edition": "1g.16gb=2 2g.32gb=1",
}


@pytest.mark.parametrize(
    ("name", "slices"), [(name, slices) for names, slices in SLICES_IN_A_CARD.items() for name in names.split()]
)
def test_four_cards_in_slices_count_as_four(name, slices):
    def counted(profile, each):
        labels = f"nv/gpu.product=NVIDIA-{name}-MIG-{profile} nv/gpu.count={4 * int(each)} nv/mig.config=all-{profile}"
        return derived(labels, f"nv/gpu={4 * int(each)}")["gpu_count"]

    profiles = entries(slices)
    assert {profile: counted(profile, each) for profile, each in profiles.items()} == dict.fromkeys(profiles, 4)


@pytest.mark.parametrize(
    ("register", "cards"),
    [
        ("GPU-0a,10,32768,100,NVIDIA-Tesla V100,0,true:GPU-0f,10,32768,100,NVIDIA-Tesla V100,0,true:", 2),
        ('[{"id":"GPU-0a","count":10},{"id": "GPU-0f","count":10}]', 2),
        ("<redacted>", None),
    ],
)
def test_hami_lists_the_cards_that_it_multiplies(register, cards):
    assert derived("", "nv/gpu=20", annotations={"hami.io/node-nvidia-register": register})["gpu_count"] == cards


@pytest.mark.parametrize(
    ("labels", "capacity", "family", "count"),
    [
        ("", "", None, 0),
        ("gke/gke-tpu-accelerator=tpu-v6e-slice gke/gke-accelerator-count=4", "", "tpu", 4),
        (
            "type=inf2.24xlarge",
            "aws.amazon.com/neuron=6 aws.amazon.com/neurondevice=6 aws.amazon.com/neuroncore=12",
            "inferentia",
            6,
        ),
        (
            "type=trn1.32xlarge aws/instance-accelerator-name=inferentia aws/instance-accelerator-count=16",
            "",
            "trainium",
            16,
        ),
        ("type=ml.trn1.32xlarge", "", "trainium", None),
        ("", "aws.amazon.com/neuroncore=4", "neuron", None),
        ("", "habana.ai/gaudi=8", "gaudi", 8),
        (
            "aws/instance-gpu-manufacturer=habana aws/instance-gpu-name=gaudi-hl-205 aws/instance-gpu-count=8",
            "",
            "gaudi",
            8,
        ),
        ("", "huawei.com/Ascend910=8", "ascend", 8),
    ],
)
def test_other_accelerators_are_not_gpus(labels, capacity, family, count):
    row = derived(labels, capacity)
    assert [row[name] for name in ("accelerator_type", "accelerator_count", "gpu_count", "gpu_model")] == [
        family,
        count,
        0,
        None,
    ]


def test_the_model_is_the_cards_and_not_the_slices():
    assert derived(f"{A100}-MIG-1g.5gb-SHARED")["gpu_model"] == "NVIDIA-A100-SXM4-40GB"


def test_a_user_can_say_how_a_pool_shares_its_cards():
    config = Config(rules=[Rule("gpu_count", resource="nvidia.com/gpu", per=4, when={"pool": "shared-.*"})])
    assert [derived(f"pool={pool}", "nv/gpu=8", config)["gpu_count"] for pool in ("shared-a", "whole")] == [2, 8]
