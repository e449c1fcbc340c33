"""A warehouse of release 0.1.0 keeps that release's rules until `rederive`."""

from tests.support.nodes import load, node, put, rows
from tests.support.releases import released_rows, unpack_format
from tests.support.views import gpus, taints


def test_accelerators_are_filled_at_once_and_the_other_rules_wait_for_rederive(cli, tmp_path):
    warehouse = unpack_format(1, tmp_path)
    for entry in (warehouse / "inbox").glob("*.zip"):
        entry.unlink()
    sliced = {"nvidia.com/gpu.count": "14", "nvidia.com/gpu.product": "A100-40GB-MIG-1g.5gb"}
    nodes = [
        node("mig", labels=sliced | {"example.com/rack": "r2"}, **gpus(14)),
        node("shared", labels={"nvidia.com/gpu.replicas": "4", "worker.gardener.cloud/pool": "g"}, **gpus(8)),
        node("tainted", spec=taints("virtual-kubelet.io/provider=mock:NoSchedule")),
        node("unknown", labels={"nvidia.com/gpu.present": "true"}),
    ]
    put(warehouse, "new", 9 * 24, nodes)
    assert "rederive" in " ".join(load(warehouse).warnings)

    old = "select accelerator_type, accelerator_count, count(*) from nodes_history where cluster <> 'new' group by all"
    new = "select node_name, gpu_count, pool, is_virtual from nodes_history where cluster = 'new' order by 1"
    filled = [("neuron", 1, len(released_rows(1)["nodes_history"]))]
    assert rows(warehouse, old) == filled
    assert rows(warehouse, new) == [
        ("mig", 14, "r2", False),
        ("shared", 2, None, False),
        ("tainted", 0, None, False),
        ("unknown", 0, None, False),
    ]

    assert cli("rederive").exit_code == 0
    assert rows(warehouse, old) == filled
    assert rows(warehouse, new) == [
        ("mig", 2, "r2", False),
        ("shared", 2, "g", False),
        ("tainted", 0, None, True),
        ("unknown", None, None, False),
    ]
    assert cli("verify").exit_code == 0
