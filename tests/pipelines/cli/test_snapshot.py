"""`snapshot` against a real API server."""

import json
import os
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

from nodeledger.kinds import KINDS
from tests.support.apiserver import NODES, RUNTIME_CLASSES
from tests.support.faulty import TOKEN, page, plugin, refusal, reply
from tests.support.nodes import node, rows
from tests.support.signals import SIGNALLED_ASIDE


@pytest.fixture
def snapshot(cli, apiserver):
    def run(*flags, status=0, kubeconfig=apiserver.kubeconfig):
        result = cli("snapshot", "--kubeconfig", kubeconfig, *flags)
        assert result.exit_code == status, result.stderr
        assert not any(token in result.output for token in apiserver.tokens.values())
        return result

    return run


def history(warehouse, table, columns, kind="Node"):
    """Each version, with the numbers of the snapshots that began and ended it."""
    moments = rows(warehouse, "select taken_at from snapshots where kind = ? and status = 'ok' order by 1", [kind])
    numbers = {None: None} | {moment: number for number, (moment,) in enumerate(moments)}
    found = rows(warehouse, f"select {columns}, valid_from, valid_to from {table}_history order by valid_from, 1")
    return [(*row[:-2], numbers[row[-2]], numbers[row[-1]]) for row in found]


def test_every_way_to_change_a_node_leaves_the_right_history_and_a_heartbeat_leaves_none(
    apiserver, snapshot, warehouse
):
    def ready(status, heartbeat="2026-01-01T00:00:00Z"):
        return {"status": {"conditions": [{"type": "Ready", "status": status, "lastHeartbeatTime": heartbeat}]}}

    Path("nodeledger.toml").write_text('page_size = 2\nduckdb = "none"')
    a = f"{NODES}/a"
    for step in (
        lambda: [apiserver.create(NODES, node(name)) for name in "abcde"],
        lambda: apiserver.patch(f"{a}/status", ready("True", "2026-01-01T00:05:00Z")),
        lambda: apiserver.patch(a, {"metadata": {"labels": {"x": "1"}}}),
        lambda: apiserver.patch(f"{a}/status", ready("False")),
        lambda: apiserver.replace(a, apiserver.get(a) | {"spec": {"unschedulable": True}}),
        lambda: apiserver.replace(f"{a}/status", apiserver.get(a) | ready("True")),
        lambda: apiserver.delete(f"{NODES}/b"),
        lambda: (apiserver.delete(f"{NODES}/c"), apiserver.create(NODES, node("c"))),
        lambda: apiserver.delete(NODES),
    ):
        step()
        snapshot()
    assert history(warehouse, "nodes", "node_name, labels['x'], ready, unschedulable") == [
        ("a", None, True, False, 0, 2),
        ("b", None, True, False, 0, 6),
        ("c", None, True, False, 0, 7),
        ("d", None, True, False, 0, 8),
        ("e", None, True, False, 0, 8),
        ("a", "1", True, False, 2, 3),
        ("a", "1", False, False, 3, 4),
        ("a", "1", False, True, 4, 5),
        ("a", "1", True, True, 5, 8),
        ("c", None, True, False, 7, 8),
    ]
    assert rows(warehouse, "select count(distinct node_uid) from nodes_history") == [(6,)]
    uid = apiserver.get("/api/v1/namespaces/kube-system")["metadata"]["uid"]
    facts = rows(warehouse, "select distinct server_version, cluster_uid, source from snapshots")
    assert facts == [(apiserver.get("/version")["gitVersion"], uid, "api")]


def test_every_way_to_change_a_runtime_class_leaves_the_right_history(apiserver, snapshot, warehouse):
    def runtime_class(name, **selector):
        metadata, scheduling = {"name": name}, {"nodeSelector": selector}
        head = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass"}
        return {**head, "metadata": metadata, "handler": "runsc", "scheduling": scheduling}

    Path("nodeledger.toml").write_text('duckdb = "none"')
    a = f"{RUNTIME_CLASSES}/a"
    for step in (
        lambda: [apiserver.create(RUNTIME_CLASSES, runtime_class(name, x="created")) for name in "ab"],
        lambda: apiserver.apply(a, runtime_class("a", x="applied")),
        lambda: apiserver.patch(a, {"scheduling": {"nodeSelector": {"x": "patched"}}}),
        lambda: apiserver.replace(a, apiserver.get(a) | {"scheduling": {"nodeSelector": {"x": "updated"}}}),
        lambda: apiserver.delete(a),
        lambda: apiserver.delete(RUNTIME_CLASSES),
    ):
        step()
        snapshot()
    assert history(warehouse, "runtime_classes", "name, node_selector['x']", "RuntimeClass") == [
        ("a", "created", 0, 1),
        ("b", "created", 0, 5),
        ("a", "applied", 1, 2),
        ("a", "patched", 2, 3),
        ("a", "updated", 3, 4),
    ]


def test_a_forbidden_context_beside_a_good_one_exits_3_and_ends_nothing(apiserver, snapshot, warehouse):
    apiserver.create(NODES, node("a"))
    as_admin = apiserver.write_kubeconfig("k", {"nobody": {"token": apiserver.tokens["admin"]}})
    snapshot(kubeconfig=as_admin)
    result = snapshot("--all-contexts", status=3)
    assert "nobody: forbidden" in result.stderr
    failed = rows(warehouse, "select cluster, kind, error_class from snapshots where status = 'failed'")
    assert failed == [("nobody", "Node", "forbidden")]
    assert rows(warehouse, "select cluster, valid_to from nodes_history order by 1") == [
        ("admin", None),
        ("nobody", None),
    ]
    snapshot("--all-contexts", "--allow-partial", "--no-load")
    snapshot("--context", "nobody", "--allow-partial", "--no-load", status=1)
    stored = b"".join(path.read_bytes() for path in warehouse.rglob("*") if path.is_file())
    assert not any(token.encode() in stored for token in apiserver.tokens.values())


def test_a_denied_or_absent_kind_leaves_the_node_snapshot_whole(cli, own_apiserver, warehouse):
    server = own_apiserver
    server.create(NODES, node("a"))
    pools = server.define(KINDS["NodePool"], version="v1beta1")
    server.create(pools, {"apiVersion": "karpenter.sh/v1beta1", "kind": "NodePool", "metadata": {"name": "spot"}})
    resources = ["nodes", "events", "nodepools", "resourceslices", "resourceclaims"]
    server.grant("reader", {"apiGroups": ["*"], "resources": resources, "verbs": ["list"]})
    result = cli("snapshot", "--kubeconfig", server.write_kubeconfig("k", {"c": {"token": server.tokens["reader"]}}))
    assert result.exit_code == 0
    assert result.stderr.count("warning: ") == result.stderr.count("but not RuntimeClass: forbidden") == 1
    assert rows(warehouse, "select kind, status, object_count, cluster_uid from snapshots order by kind") == [
        ("AKSNodeClass", "ok", 0, None),
        ("ContainerNodePool", "ok", 0, None),
        ("EC2NodeClass", "ok", 0, None),
        ("Event", "ok", 0, None),
        ("KubeformNodePool", "ok", 0, None),
        ("Machine", "ok", 0, None),
        ("MachineDeployment", "ok", 0, None),
        ("Node", "ok", 1, None),
        ("NodeClaim", "ok", 0, None),
        ("NodePool", "ok", 1, None),
        ("ResourceClaim", "ok", 0, None),
        ("ResourceSlice", "ok", 0, None),
        ("RuntimeClass", "failed", None, None),
    ]
    assert rows(warehouse, "select node_name from nodes union all select name from node_pools") == [("a",), ("spot",)]


def test_two_names_for_one_cluster_get_a_warning(apiserver, snapshot):
    kubeconfig = apiserver.write_kubeconfig("k", {name: {"token": apiserver.tokens["admin"]} for name in "ab"})
    assert "a and b are the same cluster" in snapshot("--all-contexts", "--no-load", kubeconfig=kubeconfig).stderr


def test_no_load_leaves_the_snapshots_for_load(cli, faulty, warehouse):
    faulty.add("c", page("a"))
    assert cli("snapshot", "--no-load").exit_code == 0
    assert [path.name for path in warehouse.iterdir()] == ["inbox"]
    assert cli("load").exit_code == 0
    assert rows(warehouse, "select node_name from nodes") == [("a",)]


def test_a_snapshot_that_the_load_sets_aside_counts_as_a_failure(cli, faulty):
    faulty.add("good", page("a"))
    faulty.add("bad", reply(b'{"kind": "NodeList", "items": [{"metadata": {"name": "a"}, "spec": {"x": "\xff"}}]}'))
    assert cli("snapshot", "--all-contexts").exit_code == 3


def test_json_logs_name_every_cluster_of_a_cause(cli, faulty):
    for number in range(10):
        faulty.add(f"c{number}", refusal(403))
    result = cli("snapshot", "--all-contexts", "--no-load", "--log-format", "json")
    line = json.loads(result.stderr)
    assert (result.exit_code, line["error_class"], line["clusters"]) == (1, "forbidden", list(faulty.contexts))


@pytest.mark.parametrize("command", ["snapshot", "watch"])
@pytest.mark.parametrize(
    ("content", "flags", "status", "message"),
    [
        (None, [], 1, "there is no kubeconfig here"),
        (f'users:\n- user: {{token: "{TOKEN}\n', [], 1, "not valid YAML"),
        ("[1]", [], 1, "not a kubeconfig"),
        ("", ["--all-contexts"], 1, "has no contexts"),
        ("contexts: [{name: prod}]", [], 2, "no current context"),
        ("contexts: [{name: prod}]", ["--context", "prod", "--context", "prd"], 2, 'Did you mean "prod"?'),
        ("contexts: [{name: prod}]", ["--all-contexts", "--timeout", "nan"], 2, "the timeout"),
    ],
)
def test_a_wrong_request_gets_one_message_and_changes_nothing(cli, warehouse, command, content, flags, status, message):
    if content is not None:
        Path("k").write_text(content)
    result = cli(command, "--kubeconfig", "k", *flags)
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, warehouse.exists()) == (status, False)
    assert message in line
    assert TOKEN not in line


def test_a_declared_pool_drifts_and_recovers(cli, own_apiserver, warehouse):
    def drift():
        assert cli("snapshot", "--kubeconfig", server.kubeconfig).exit_code == 0
        return rows(warehouse, "select pool, field, declared, observed from pool_drift")

    def machine(name):
        return {"cloud.google.com/gke-nodepool": "web", "node.kubernetes.io/instance-type": name}

    server = own_apiserver
    Path("nodeledger.toml").write_text('duckdb = "none"')
    server.create(NODES, node("a", labels=machine("e2-small")))
    head = {"apiVersion": "google.kubeform.com/v1alpha1", "kind": "ContainerNodePool", "metadata": {"name": "web"}}
    pools = server.define(KINDS["ContainerNodePool"], namespaced=True)
    server.create(pools, {**head, "spec": {"cluster": "admin", "nodeConfig": [{"machineType": "e2-small"}]}})
    assert drift() == []
    server.patch(f"{pools}/web", {"spec": {"nodeConfig": [{"machineType": "e2-medium"}]}})
    assert drift() == [("web", "machine_type", "e2-medium", "e2-small")]
    server.delete(f"{NODES}/a")
    server.create(NODES, node("b", labels=machine("e2-medium")))
    assert drift() == []


@pytest.mark.parametrize(("command", "status"), [("snapshot", 128 + signal.SIGTERM), ("watch", 1)])
def test_sigterm_ends_a_hung_login_command_too(faulty, command, status):
    os.mkfifo("alive")
    faulty.add("c", page("a"), user=plugin("exec > alive; echo; sleep 60"))
    with subprocess.Popen([*SIGNALLED_ASIDE, command, "--no-load"]) as process:
        with open("alive", "rb", buffering=0) as pipe:
            pipe.read(1)
            time.sleep(0.5)  # For the main thread to fall asleep.
            process.terminate()
            assert select.select([pipe], [], [], 20)[0]  # The pipe ends when its last writer does.
        assert process.wait() == status
