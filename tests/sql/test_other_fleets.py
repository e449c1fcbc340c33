"""The views over tests/cases, whose inputs are made up after faults that people reported in other tools."""

import json
from pathlib import Path

from tests.support.nodes import node, put
from tests.support.views import condition, gke_pool, gpus, labels

CASES = Path(__file__).parents[1] / "cases"
SETTINGS = {"bad_conditions": {"FabricUp": False, "example.com/*": "never", "example.com/Hot": "True", "Re*": "never"}}


def karpenter(name, **spec):
    return {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": name}, "spec": spec}


def record(w):
    for path in CASES.glob("*.json"):
        put(w, path.stem, 59 * 24, json.loads(path.read_text())["items"])

    def offering(name, pool, resource, amount, **more):
        amounts = {resource: str(amount)}
        return node(name, labels=labels(pool) | more, capacity=amounts, allocatable=amounts)

    nodes = [
        node("unreachable", ready="Unknown", labels=labels("part"), **gpus(8)),
        offering("mixed", "part", "nvidia.com/mig-1g.5gb", 14),
        offering("volcano", "none", "volcano.sh/vgpu-number", 20),
        offering("windows", "whole", "microsoft.com/directx", 1, accelerator="nvidia"),
        offering("renamed", "whole", "nvidia.com/a100", 2, **{"nvidia.com/gpu.count": "2"}),
        offering("vcuda", "whole", "tencent.com/vcuda-core", 100),
        offering("network-card", "whole", "nvidia.com/hostdev", 2),
    ]
    statuses = {
        "fabric-up": ("FabricUp", "True"),
        "fabric-down": ("FabricUp", "False"),
        "noted": ("example.com/Note", "True"),
        "hot": ("example.com/Hot", "True"),
    }
    put(w, "odd", 1, nodes)
    put(
        w,
        "own",
        1,
        [node(name, conditions=[condition("Ready", "True"), condition(*pair)]) for name, pair in statuses.items()],
    )
    put(w, "idle", 0, [])
    put(
        w,
        "idle",
        0,
        [karpenter("any"), karpenter("capped", limits={"nodes": "9"}), karpenter("fixed", replicas=2)],
        kind="NodePool",
    )
    scaling = [gke_pool(f"from-{n}", "idle", autoscaling=[{"minNodeCount": n, "maxNodeCount": 3}]) for n in (0, 1)]
    put(w, "idle", 0, scaling, kind="ContainerNodePool")


def of(ask, cluster, columns, view="nodes"):
    return ask(f"select {columns} from {view} where cluster = '{cluster}' order by all")


def test_the_derived_columns(ask):
    assert of(ask, "mig-single", "node_name, gpu_count") == [("a-p4d", 8), ("b-onprem", 2), ("c-gke", 1)]
    assert of(ask, "gke-tpu", "gpu_count, accelerator_type, accelerator_count") == [(0, "tpu", 4)]
    assert of(ask, "hyperpod", "provider, instance_id, pool") == [("aws", "i-0123456789abcdef0", "train")]
    assert [row[1] for row in of(ask, "spot-other-labels", "node_name, capacity_type")] == [
        "spot",
        "on-demand",
        "spot",
        "spot",
    ]


def test_only_what_is_wrong_is_a_finding(ask):
    assert ask("select node_name, finding from attention order by 1") == [
        ("fabric-down", "condition"),
        ("hot", "condition"),
        ("hyperpod-i-0123456789abcdef0", "gpus_not_allocatable"),
        ("out-of-ips", "condition"),
        ("unreachable", "not_ready"),
    ]


def test_each_gpu_machines_status(ask):
    assert ask(
        "select node_name, physical, advertised, status from gpu_inventory where cluster <> 'mig-single' order by 1"
    ) == [
        ("dra-1", 1, 0, "dra"),
        ("hyperpod-i-0123456789abcdef0", None, 0, "none_advertised"),
        ("mixed", None, 14, "ok"),
        ("renamed", 2, 2, "ok"),
        ("unreachable", 8, 8, "not_ready"),
        ("vcuda", 1, 100, "ok"),
        ("volcano", None, 20, "ok"),
        ("windows", 1, 1, "ok"),
    ]


def test_a_pools_gpus_leave_out_virtual_nodes_and_own_up_to_unknown_counts(ask):
    assert of(ask, "liqo-virtual", "nodes, virtual_nodes, cpu_capacity, gpus", "pool_summary") == [(1, 2, 4, 0)]
    assert of(ask, "gke-tpu", "gpus, accelerators", "pool_summary") == [(0, 4)]
    assert of(ask, "odd", "pool, gpus, unknown_gpu_nodes", "pool_summary") == [
        ("none", None, 1),
        ("part", 8, 1),
        ("whole", 4, 0),
    ]


def test_a_pool_that_may_be_empty_has_not_drifted(ask):
    assert of(ask, "idle", "pool, declared, observed", "pool_drift") == [("fixed", "2", "0"), ("from-1", "1..3", "0")]


def test_episodes_follow_the_configs_conditions_too(ask):
    assert of(ask, "own", "node_name, type", "condition_episodes") == [
        ("fabric-down", "FabricUp"),
        ("hot", "example.com/Hot"),
    ]


def test_an_unknown_count_is_shown_as_that(cli, recorded):
    header, row = cli("report", "gpus", "--cluster", "hyperpod", "--warehouse", str(recorded)).stdout.splitlines()
    assert dict(zip(header.split(), row.split(), strict=False))["physical"] == "unknown"
    assert "an unknown number of GPUs" in cli("node", "mixed", "--warehouse", str(recorded)).stdout
