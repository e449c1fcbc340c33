import json

import nodeledger
from tests.support.nodes import node, rows
from tests.support.pods import device, resource_slice

SLICES = "/apis/resource.k8s.io/v1/resourceslices"
GPU = device("gpu-0", type="gpu", uuid="GPU-0") | {"capacity": {"memory": {"value": "80Gi"}}}


def test_every_api_version_gives_the_same_rows():
    def tables(version, listed):
        document = resource_slice("s", "a", [listed]) | {"apiVersion": f"resource.k8s.io/{version}"}
        found = nodeledger.to_tables([document], kind="ResourceSlice", at="2026-01-01")
        return {name: table.to_pylist() for name, table in found.items()}

    basic = {key: GPU[key] for key in ("attributes", "capacity")}
    expected = tables("v1", GPU)
    assert expected["devices"][0]["attributes"] == [("type", "gpu"), ("uuid", "GPU-0")]
    assert tables("v1beta1", {"name": "gpu-0", "basic": basic}) == expected
    assert tables("v1alpha3", {"name": "gpu-0", "basic": basic | {"capacity": {"memory": "80Gi"}}}) == expected


def test_a_live_clusters_slices_are_collected_by_default_and_rebuilt(apiserver, warehouse, cli):
    second = {"name": "gpu-1", "attributes": {"gpu.nvidia.com/index": {"int": 0}, "healthy": {"bool": False}}}
    apiserver.create("/api/v1/nodes", node("a"))
    made = apiserver.create(SLICES, resource_slice("s", "a", [GPU, second]))
    try:
        assert cli("snapshot", "--kubeconfig", apiserver.kubeconfig).exit_code == 0
        apiserver.patch(f"{SLICES}/s", {"spec": {"devices": [second, GPU]}})
        assert cli("snapshot", "--kubeconfig", apiserver.kubeconfig).exit_code == 0
    finally:
        apiserver.delete(SLICES)
    assert rows(warehouse, "select node_name, name, attributes, capacity from devices_history order by name") == [
        ("a", "gpu-0", {"type": "gpu", "uuid": "GPU-0"}, {"memory": "80Gi"}),
        ("a", "gpu-1", {"healthy": "false", "index": "0"}, None),
    ]
    assert rows(warehouse, "select count(*) from resource_slices_history") == [(1,)]
    [rebuilt] = json.loads(cli("get", "resourceslices", "-o", "json").stdout)["items"]
    rebuilt["spec"]["devices"].sort(key=lambda listed: listed["name"])
    assert rebuilt["spec"] == made["spec"]
    assert nodeledger.verify(warehouse) == []
