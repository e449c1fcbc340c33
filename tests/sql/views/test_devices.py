"""GPUs that are offered through DRA."""

import nodeledger
from tests.support.nodes import node, put
from tests.support.pods import container, device, pod, resource_slice

DRA = {"nvidia.com/dra-kubelet-plugin": "true", "nvidia.com/gpu.present": "true"}


def card(number):
    return device(f"gpu-{number}", type="gpu", uuid=f"GPU-{number}", productName="H100")


def partition(number, of):
    return device(f"mig-{of}-{number}", type="mig", uuid=f"MIG-{of}-{number}", parentUUID=f"GPU-{of}")


def record(w):
    names = ("whole", "mig", "renewed", "partial", "tainted", "amd", "nic")
    put(w, "c", 0, [*map(node, names), node("silent", labels=DRA)])
    put(w, "denied", 0, [node("labelled", labels=DRA)])
    slices = [
        resource_slice("whole-1", "whole", [card(0)], slices=2),
        resource_slice("whole-2", "whole", [card(1)], slices=2),
        resource_slice("mig", "mig", [card(0), partition(0, 0), partition(1, 0), partition(0, 1)]),
        resource_slice("old", "renewed", [card(0), card(1), card(2)]),
        resource_slice("new", "renewed", [card(0)], generation=2),
        resource_slice("partial", "partial", [card(0)], slices=2),
        resource_slice("tainted", "tainted", [card(0), card(1) | {"taints": [{"key": "xid", "effect": "NoSchedule"}]}]),
        resource_slice(
            "amd", "amd", [device(f"gpu-{n}", type="amdgpu-partition") for n in (0, 1)], driver="gpu.amd.com"
        ),
        resource_slice("nic", "nic", [device("eth0")], driver="dra.net"),
    ]
    put(w, "c", 0, slices, kind="ResourceSlice")


def test_a_card_counts_once_and_only_in_a_pools_whole_latest_generation(ask):
    assert ask(
        "select node_name, gpu_model, physical, advertised, allocatable, status from gpu_inventory order by 1"
    ) == [
        ("amd", "unknown", None, 2, 2, "dra"),
        ("labelled", "unknown", None, 0, 0, "dra"),
        ("mig", "H100", 2, 2, 2, "dra"),
        ("partial", "H100", None, 1, 1, "dra"),
        ("renewed", "H100", 1, 1, 1, "dra"),
        ("silent", "unknown", None, 0, 0, "none_advertised"),
        ("tainted", "H100", 2, 2, 1, "not_allocatable"),
        ("whole", "H100", 2, 2, 2, "dra"),
    ]


def test_pods_request_gpus_by_the_names_that_nodes_offer_them_by(ask):
    names = [
        *(
            "nvidia.com/" + name
            for name in ("gpu", "gpu.shared", "mig-1g.5gb", "gpumem", "gpucores", "GA100_A100", "hostdev")
        ),
        *("amd.com/gpu", "amd.com/cpx_nps4", "gpu.intel.com/i915", "volcano.sh/vgpu-number", "tencent.com/vcuda-core"),
        *("alpha.kubernetes.io/nvidia-gpu", "microsoft.com/directx", "google.com/tpu", "memory"),
    ]
    pods = [pod(name, spec={"containers": [container(limits={name: "1"})]}) for name in names]
    requested = nodeledger.to_tables(pods, kind="Pod")["pods"]["gpu_request"].to_pylist()
    offered = ask(f"select unnest([coalesce(gpu_resource(name) = 'device', false)::int for name in {names}])")
    assert [(count,) for count in requested] == offered
    assert sum(requested) == 10
