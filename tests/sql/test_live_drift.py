"""Declared pools, read from a real API server."""

import json

from nodeledger.kinds import KINDS
from tests.support.apiserver import NODES
from tests.support.nodes import node, rows
from tests.support.views import gke_pool, labels


def test_a_pool_drifts_and_recovers(own_apiserver, cli, warehouse, tmp_path):
    server, context = own_apiserver, "gke_shop_us-east1-b_prod"
    kubeconfig = server.write_kubeconfig(tmp_path / "kubeconfig", {context: {"token": server.tokens["admin"]}})
    pools = server.define(KINDS["ContainerNodePool"], namespaced=True)

    def drift():
        assert cli("snapshot", "--kubeconfig", kubeconfig).exit_code == 0
        result = cli("report", "drift", "--fail-if-rows", "-o", "json")
        found = [(row["cluster"], row["field"], row["declared"], row["observed"]) for row in json.loads(result.stdout)]
        assert result.exit_code == (1 if found else 0)
        return found

    def add(name, machine):
        server.create(NODES, node(name, labels=labels("web", machine=machine, zone="us-east1-b")))

    server.create(pools, gke_pool("web", "prod", {"machineType": "e2"}, nodeCount=1, project="shop", zone="us-east1-b"))
    add("a", "e2")
    assert drift() == []
    add("b", "n2")
    assert drift() == [(context, "machine_type", "e2", "n2"), (context, "node_count", "1", "2")]
    server.delete(f"{NODES}/b")
    add("c", "e2")
    server.patch(f"{pools}/prod-web", {"spec": {"nodeCount": 2}})
    assert drift() == []
    assert rows(warehouse, "select nodes, declared_nodes from pool_summary") == [(2, 2)]
    assert rows(warehouse, "select node_count from node_pools_history order by valid_from") == [(1,), (2,)]


def test_kubeforms_later_api_is_told_from_karpenters_kind_of_the_same_name(own_apiserver, cli, warehouse, tmp_path):
    server = own_apiserver
    kubeconfig = server.write_kubeconfig(tmp_path / "kubeconfig", {"prod": {"token": server.tokens["admin"]}})
    declared = {
        "name": "web",
        "cluster": "prod",
        "nodeLocations": ["z1", "z2"],
        "autoscaling": {"minNodeCount": 1, "maxNodeCount": 3},
        "nodeConfig": {"machineType": "e2"},
    }
    for name, spec in (("KubeformNodePool", {"resource": declared, "state": {"key": "hunter2"}}), ("NodePool", {})):
        kind = KINDS[name]
        head = {
            "apiVersion": kind.api_version(kind.versions[0]),
            "kind": "NodePool",
            "metadata": {"name": name.lower()},
        }
        server.create(server.define(kind, namespaced=kind.is_namespaced), head | {"spec": spec})
    server.create(NODES, node("a", labels=labels("web", machine="n2", zone="z1")))
    assert cli("snapshot", "--kubeconfig", kubeconfig).exit_code == 0

    drift = rows(warehouse, "select pool, field, declared, observed from pool_drift order by all")
    assert drift == [("web", "machine_type", "e2", "n2"), ("web", "node_count", "1..3", "0")]
    pools = json.loads(cli("get", "nodepools", "--cluster", "prod", "-o", "json").stdout)["items"]
    assert [(pool["kind"], pool.get("spec")) for pool in pools] == [
        ("NodePool", {"resource": declared}),
        ("NodePool", None),
    ]
