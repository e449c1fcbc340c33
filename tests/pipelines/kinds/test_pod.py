import json
import re
from collections import Counter
from pathlib import Path

import pytest
import yaml

import nodeledger
from nodeledger.kinds import KINDS
from nodeledger.warehouse.location import Warehouse
from tests.support.nodes import node, rows
from tests.support.pods import container, pod

SECRET = "hunter2"
PODS = "/api/v1/namespaces/default/pods"


def flattened(*pods):
    return nodeledger.to_tables(pods, kind="Pod")["pods"].to_pylist()


def kept(document):
    return bytes(KINDS["Pod"].extract(json.dumps(document).encode()))


def sidecar(name, cpu):
    return container(name, cpu, restartPolicy="Always")


def holding(cpu, allocated=None):
    held = {"name": "main", "resources": {"requests": {"cpu": cpu}}, "allocatedResources": {"cpu": allocated or cpu}}
    return {"containerStatuses": [held]}


INFEASIBLE = {"conditions": [{"type": "PodResizePending", "reason": "Infeasible", "message": SECRET}]}


@pytest.mark.parametrize(
    ("spec", "status", "cpu"),
    [
        ({"containers": [container(cpu="100m"), container("b", "200m"), container("c")]}, {}, 0.3),
        ({"containers": [container()]}, {}, 0),
        ({"containers": [container(limits={"cpu": "2"})]}, {}, 2),
        ({"containers": [container(cpu="lots"), container("b", "1")]}, {}, None),
        ({"initContainers": [container("i", "3"), container("j", "2")]}, {}, 3),
        ({"initContainers": [container("i", "500m")]}, {}, 1),
        ({"initContainers": [sidecar("s", "2")]}, {}, 3),
        ({"initContainers": [sidecar("s", "2"), container("i", "4")]}, {}, 6),
        ({"initContainers": [container("i", "4"), sidecar("s", "2")]}, {}, 4),
        ({"overhead": {"cpu": "250m"}}, {}, 1.25),
        ({"resources": {"requests": {"cpu": "5"}}, "overhead": {"cpu": "250m"}}, {}, 5.25),
        ({"resources": {"requests": {"memory": "1Gi"}}}, {}, 1),
        ({}, holding("2"), 2),
        ({}, holding("500m", allocated="3"), 3),
        ({}, holding("500m"), 1),
        ({}, holding("500m") | INFEASIBLE, 0.5),
        ({}, holding("500m") | {"resize": "Infeasible"}, 0.5),
    ],
)
def test_requests_follow_the_schedulers_formula(spec, status, cpu):
    document = pod("p", cpu="1", spec=spec, status=status)
    assert [row["cpu_request"] for row in flattened(document)] == [cpu]
    assert kept(json.loads(kept(document))) == kept(document)
    assert SECRET.encode() not in kept(document)


def test_a_pod_has_a_limit_only_if_each_running_container_has():
    both = [container(limits={"cpu": "1", "memory": "1Gi"}), container("b", limits={"memory": "1Gi"})]
    shared = [container(gpu="1"), container("b", limits={"nvidia.com/mig-1g.5gb": "2"})]
    found = flattened(
        pod("a", spec={"containers": both, "overhead": {"cpu": "1", "memory": "1Gi"}}),
        pod("b", spec={"containers": shared, "resources": {"limits": {"cpu": "4"}}}),
    )
    assert [(r["cpu_limit"], r["memory_limit_bytes"], r["gpu_request"]) for r in found] == [
        (None, 3 << 30, 0),
        (4, None, 3),
    ]
    assert found[0]["images"] == ["b:1", "main:1"]


@pytest.mark.parametrize(
    ("owner", "labels", "workload"),
    [
        ("ReplicaSet/web-7d76", {"pod-template-hash": "7d76"}, ("Deployment", "web")),
        ("ReplicaSet/web-7d76", {"rollouts-pod-template-hash": "7d76"}, ("Rollout", "web")),
        ("ReplicaSet/web-7d76", {}, ("ReplicaSet", "web-7d76")),
        ("Job/report-29453759", {}, ("CronJob", "report")),
        ("Job/backup-20260101", {}, ("Job", "backup-20260101")),
        ("Node/a", {}, ("StaticPod", "etcd")),
        ("SparkApplication/etl", {}, ("SparkApplication", "etl")),
        (None, {}, ("Pod", "etcd-a")),
    ],
)
def test_the_workload_is_the_controller_or_what_made_it(owner, labels, workload):
    [row] = flattened(pod("etcd-a", owner=owner, labels=labels))
    assert (row["workload_kind"], row["workload"]) == workload


def test_the_samples_requests_are_those_of_its_kube_state_metrics(corpus):
    samples = corpus.parent / "samples"
    documents = yaml.load((samples / "minikube-1.35-pods.yaml").read_bytes(), yaml.CSafeLoader)["items"]
    metrics, expected = (samples / "minikube-1.35-kube-state-metrics.txt").read_text(), Counter()
    series = r'^kube_pod_container_resource_requests\{.*?uid="(.+?)".*?resource="(\w+)".*\} (\S+)'
    for uid, resource, value in re.findall(series, metrics, re.MULTILINE):
        expected[uid, resource] += float(value)
    # Those series are of containers. This Deployment's two pods ask for more than theirs, at the level of the pod.
    for uid in (one["metadata"]["uid"] for one in documents if one["metadata"]["name"].startswith("e2e-deployment")):
        assert (expected[uid, "cpu"], expected[uid, "memory"]) == (0.04, 15 << 20)
        expected[uid, "cpu"], expected[uid, "memory"] = 0.05, 20 << 20
    found = flattened(*documents)
    assert (len(documents), len(found)) == (25, 18)
    assert all(row["uid"] in metrics for row in found)
    for row in found:
        wanted = expected[row["uid"], "cpu"], expected[row["uid"], "memory"]
        assert (row["cpu_request"], row["memory_request_bytes"]) == pytest.approx(wanted), row["name"]


def test_a_live_cluster_gives_its_bound_unfinished_pods_and_none_of_their_secrets(apiserver, warehouse, cli):
    probe = {"httpGet": {"port": 80, "httpHeaders": [{"name": "Authorization", "value": SECRET}]}}
    leaky = {"command": [SECRET], "args": [SECRET], "env": [{"name": "A", "value": SECRET}], "livenessProbe": probe}
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}
    apiserver.apply("/api/v1/namespaces/default/serviceaccounts/default", account)
    apiserver.create("/api/v1/nodes", node("a"))
    for name, on in (("runs", "a"), ("ends", "a"), ("waits", "")):
        document = pod(name, on, namespace="default", cpu="100m", **leaky)
        document["metadata"]["annotations"] = {"note": SECRET}
        apiserver.create(PODS, document)
    snapshot = ("snapshot", "--kubeconfig", apiserver.kubeconfig)
    try:
        assert cli(*snapshot).exit_code == 0
        assert rows(warehouse, "from snapshots where kind = 'Pod'") == []

        Path("nodeledger.toml").write_text('extra_kinds = ["Pod"]')
        assert cli(*snapshot, "--no-load").exit_code == 0
        inbox = Warehouse(warehouse).inbox
        waiting = b"".join(document for name in inbox.waiting() for document in inbox.documents(name))
        assert b'"runs"' in waiting
        assert SECRET.encode() not in waiting

        running = {"phase": "Running", "podIP": "10.0.0.1", "message": SECRET, **holding("100m")}
        apiserver.patch(f"{PODS}/runs/status", {"status": running})
        apiserver.patch(f"{PODS}/ends/status", {"status": {"phase": "Succeeded"}})
        assert cli(*snapshot).exit_code == 0
    finally:
        apiserver.delete(f"{PODS}?gracePeriodSeconds=0")
    versions = "select name, node_name, cpu_request, qos_class, valid_to is null from pods_history order by name"
    assert rows(warehouse, versions) == [("ends", "a", 0.1, "Burstable", False), ("runs", "a", 0.1, "Burstable", True)]
    [rebuilt] = json.loads(cli("get", "pods", "-o", "json").stdout)["items"]
    assert rebuilt["spec"]["containers"] == [
        {"name": "main", "image": "main:1", "resources": {"requests": {"cpu": "100m"}}}
    ]
    assert nodeledger.verify(warehouse) == []
