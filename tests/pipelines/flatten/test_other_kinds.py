import json

import pytest

from nodeledger import to_tables

RULES = {"overhead": {"podFixed": {"cpu": "250m"}}, "scheduling": {"nodeSelector": {"kata": "true"}}}


def only_row(kind, **document):
    [table] = to_tables([{"metadata": {"name": "it"}, **document}], kind=kind, at="2026-01-01").values()
    [row] = table.to_pylist(maps_as_pydicts="strict")
    return row


@pytest.mark.parametrize(
    ("version", "body"),
    [
        ("v1beta1", {"handler": "kata", **RULES}),
        ("v1alpha1", {"handler": "kata", **RULES}),
        ("v1alpha1", {"spec": {"runtimeHandler": "kata", **RULES}}),
    ],
)
def test_every_version_of_a_runtime_class_is_the_same_row(version, body):
    row = only_row("RuntimeClass", apiVersion=f"node.k8s.io/{version}", **body)
    assert row == only_row("RuntimeClass", apiVersion="node.k8s.io/v1", handler="kata", **RULES)
    assert (row["handler"], row["node_selector"], row["extra"]) == ("kata", {"kata": "true"}, None)


def test_a_kubeform_pool_is_read_from_its_blocks_and_its_terraform_state_is_not_kept():
    machine = {"machineType": "n2", "preemptible": True, "taint": [{"key": "k", "effect": "NO_SCHEDULE"}]}
    spec = {"cluster": "main", "nodeCount": 2, "autoscaling": [{"minNodeCount": 0, "maxNodeCount": 5}]}
    row = only_row("ContainerNodePool", spec=spec | {"nodeConfig": [machine]}, status={"state": {"key": "hunter2"}})
    columns = ("pool", "target_cluster", "node_count", "min_nodes", "max_nodes", "machine_type", "spot")
    assert [row[column] for column in columns] == ["it", "main", 2, 0, 5, "n2", True]
    assert json.loads(row["taints"]) == [{"key": "k", "value": None, "effect": "NoSchedule"}]
    assert "hunter2" not in repr(row)


@pytest.mark.parametrize(("allowed", "spot"), [(["spot"], True), (["on-demand"], False), (["spot", "on-demand"], None)])
def test_a_karpenter_pool_declares_spot_only_if_it_allows_nothing_else(allowed, spot):
    requirements = [{"key": "karpenter.sh/capacity-type", "operator": "In", "values": allowed}]
    assert only_row("NodePool", spec={"template": {"spec": {"requirements": requirements}}})["spot"] is spot
