"""Machines and MachineDeployments, which explain the nodes of other clusters."""

import json
from pathlib import Path

import msgspec
import pytest

import nodeledger
from nodeledger.config import Config
from nodeledger.kinds import KINDS
from nodeledger.warehouse.engine import scan
from nodeledger.warehouse.location import Warehouse
from tests.support.apiserver import NODES
from tests.support.cluster_api import OUTDATED, REMEDIATED, UNHEALTHY, deployment, machine, member
from tests.support.nodes import hour, load, put, rows

pytestmark = pytest.mark.slow

NO_COPY = Config(duckdb="none")
CAUSES = "select node_name, cause from node_departures"
DRIFT = "select cluster, pool, field, declared, observed, node_names, declared_in from pool_drift order by all"


def manage(warehouse, at, machines, deployments=(), cluster="management"):
    put(warehouse, cluster, at, [])
    for kind, documents in (("Machine", machines), ("MachineDeployment", deployments)):
        kept = (KINDS[kind].extract(msgspec.Raw(json.dumps(each))) for each in documents)
        put(warehouse, cluster, at, [json.loads(bytes(each)) for each in kept], kind)


def taint(key):
    return {"taints": [{"key": key, "effect": "PreferNoSchedule"}]}


def test_both_versions_give_the_same_rows_and_no_bootstrap_field():
    for kind, make in (("Machine", lambda **api: machine("a", REMEDIATED, **api)), ("MachineDeployment", None)):
        documents = [make(api=api) if make else deployment(3, api=api) for api in ("v1beta1", "v1beta2")]
        old, new = (nodeledger.to_tables([each], kind=kind, at=hour(0))[KINDS[kind].table] for each in documents)
        assert (old.to_pylist(), "hunter2" in str(new.to_pylist())) == (new.to_pylist(), False)
    before_1_9 = machine("a", REMEDIATED) | {"apiVersion": "cluster.x-k8s.io/v1beta1"}
    mixed = before_1_9 | {"status": before_1_9["status"] | machine("a", api="v1beta1")["status"]}
    for document in (before_1_9, mixed):
        assert nodeledger.to_tables([document], kind="Machine")["machines"]["is_being_remediated"][0].as_py()


def test_each_cause(warehouse):
    seen_with = {
        "remediated": (REMEDIATED, "repaired"),
        "by-another": (UNHEALTHY | {"ExternallyRemediated": "WaitingForRemediation"}, "repaired"),
        "only-unhealthy": (UNHEALTHY, "unknown"),
        "outdated": (OUTDATED, "upgraded"),
        "both": (REMEDIATED | OUTDATED, "repaired"),
        "left-to-rollout": (UNHEALTHY | OUTDATED | {"OwnerRemediated": "CannotBeRemediated"}, "upgraded"),
        "vanished": (REMEDIATED | OUTDATED | {"HealthCheckSucceeded": "NodeDeleted"}, "repaired"),
        "scaled": (OUTDATED, "scaled_down"),
        "tainted": ({}, "upgraded"),
        "plain": ({}, "unknown"),
    }
    taints = {"scaled": "ToBeDeletedByClusterAutoscaler", "tainted": "node.cluster.x-k8s.io/outdated-revision"}
    others = ["recovered", "reused", "no-machine"]
    nodes = [member(name, **taint(taints[name]) if name in taints else {}) for name in (*seen_with, *others)]
    manage(warehouse, 0, [machine("recovered", REMEDIATED), machine("old", REMEDIATED, node_name="reused")])
    machines = [machine(name, false) for name, (false, _) in seen_with.items()]
    manage(warehouse, 0.5, [*machines, machine("recovered"), machine("reused", created=0.4)], [deployment(12)])
    manage(warehouse, 2, [machine("next", OUTDATED, created=1.5, node_name="plain")], [deployment(0)])
    for at, present in ((1, nodes), (2, [])):
        put(warehouse, "east", at, present)
    load(warehouse, NO_COPY)
    expected = {name: cause for name, (_, cause) in seen_with.items()} | dict.fromkeys(others, "unknown")
    assert dict(rows(warehouse, CAUSES)) == expected


@pytest.mark.parametrize(
    ("after", "cause"),
    [({"version": "v1.34.0"}, "upgraded"), ({"rolling_since": 1.5}, "upgraded"), ({"rolling_since": -1}, "unknown")],
)
def test_a_rollout_between_two_lists(warehouse, after, cause):
    manage(warehouse, 1, [machine("a")], [deployment(1)])
    manage(warehouse, 2, [], [deployment(1, **after)])
    for at, present in ((1, [member("a")]), (2, [])):
        put(warehouse, "east", at, present)
    load(warehouse, NO_COPY)
    assert rows(warehouse, CAUSES) == [("a", cause)]


def test_stored_departures_follow_the_management_cluster_and_old_evidence_does_not_count(warehouse):
    def stored():
        assert nodeledger.verify(warehouse) == []
        store = Warehouse(warehouse)
        files = scan(store.storage.url(file.name) for file in store.manifest().files["node_departures"])
        return dict(rows(warehouse, f"select node_name, cause from ({files})"))

    for at, names in ((0, "ab"), (23, "ab"), (23.9, "b"), (40, "b"), (41, ""), (72, "")):
        put(warehouse, "east", at, map(member, names))
    manage(warehouse, 0, [machine("a"), machine("b")])
    load(warehouse, NO_COPY)
    assert stored() == {"a": "unknown", "b": "unknown"}
    manage(warehouse, 24.1, [machine("a", REMEDIATED), machine("b", REMEDIATED)])
    load(warehouse, NO_COPY)
    assert stored() == {"a": "repaired", "b": "unknown"}
    manage(warehouse, 40.5, [machine("b", REMEDIATED)])
    load(warehouse, NO_COPY)
    assert stored() == {"a": "repaired", "b": "repaired"}
    nodeledger.rename(warehouse, "management", "hub", NO_COPY)
    assert stored() == {"a": "repaired", "b": "repaired"}
    nodeledger.forget(warehouse, "hub", hour(24.1), NO_COPY)
    assert stored() == {"a": "unknown", "b": "repaired"}


def test_a_deployment_is_a_pool_of_the_cluster_that_has_its_machines_nodes(warehouse):
    manage(warehouse, 0, [machine("a"), machine("b")], [deployment(3, version="v1.34.0")])
    put(warehouse, "shop", 0, [member("namesake")])
    load(warehouse, NO_COPY)
    assert rows(warehouse, DRIFT) == [("default/shop", "md-0", "cluster", "default/shop", "absent", None, "management")]
    put(warehouse, "east", 0, [member("a", version="v1.34.0"), member("b", pool=None)])
    load(warehouse, NO_COPY)
    assert rows(warehouse, DRIFT) == [
        ("east", "md-0", "node_count", "3", "2", None, "management"),
        ("east", "md-0", "version", "v1.34.0", "v1.33.3", ["b"], "management"),
    ]
    assert rows(warehouse, "select cluster, declared_nodes from pool_summary where declared_nodes > 0") == [("east", 3)]


@pytest.mark.parametrize("api", ["v1beta1", "v1beta2"])
def test_on_a_real_server(own_apiserver, warehouse, run, monkeypatch, api):
    server, kinds = own_apiserver, (KINDS["Machine"], KINDS["MachineDeployment"])
    monkeypatch.setenv("KUBECONFIG", str(server.kubeconfig))
    machines, deployments = (server.define(kind, namespaced=True, version=api) for kind in kinds)
    Path("nodeledger.toml").write_text('duckdb = "none"\n[clusters.hub]\ncontext = "admin"')
    seen_with = {"a": REMEDIATED, "b": OUTDATED, "c": {}}
    server.create(deployments, deployment(3, api=api))
    for name, false in seen_with.items():
        server.create(machines, machine(name, false, api=api))
    run("snapshot")
    east = ("snapshot", "--config", "east.toml")
    Path("east.toml").write_text('duckdb = "none"\nkinds = ["Node"]\n[clusters.east]\ncontext = "admin"')
    for name in seen_with:
        server.create(NODES, member(name))
    run(*east)
    for name in "ab":
        server.delete(f"{NODES}/{name}")
    run(*east)
    assert sorted(rows(warehouse, CAUSES)) == [("a", "repaired"), ("b", "upgraded")]
    assert rows(warehouse, DRIFT) == [("east", "md-0", "node_count", "3", "1", None, "hub")]
