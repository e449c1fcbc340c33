"""Nodes fail under Kubernetes' own controllers, and every answer is compared with what the cluster did."""

import json
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from nodeledger.config import Config
from nodeledger.jobs import collect
from nodeledger.times import parse_time
from tests.support.apiserver import NODES, eventually
from tests.support.nodes import load, rows
from tests.support.pods import device, resource_slice

PODS = "/api/v1/namespaces/default/pods"
DRA = "/apis/resource.k8s.io/v1"
CONFIG = """
extra_kinds = ["Pod"]
duckdb = "none"
stale_after = "1h"
[[checks]]
name = "not_ready"
threshold = "0s"
[[checks]]
name = "repeat_offender"
threshold = 2
"""
SETTINGS = Config(extra_kinds=["Pod"], duckdb="none", stale_after="1h")


def deploy(server, name, claims=()):
    """One pod, which leaves a node that is unreachable after a second."""
    spec = {
        "containers": [{"name": name, "image": "app:1"}],
        "terminationGracePeriodSeconds": 0,
        "tolerations": [{"key": "node.kubernetes.io/unreachable", "effect": "NoExecute", "tolerationSeconds": 1}],
        "resourceClaims": [{"name": each, "resourceClaimTemplateName": each} for each in claims],
    }
    template = {"metadata": {"labels": {"app": name}}, "spec": spec}
    deployment = {"selector": {"matchLabels": {"app": name}}, "template": template}
    server.create("/apis/apps/v1/namespaces/default/deployments", {"metadata": {"name": name}, "spec": deployment})
    return eventually(lambda: node_of(server, name), 90)


def node_of(server, app):
    return next((each["spec"].get("nodeName") for each in server.get(f"{PODS}?labelSelector=app={app}")["items"]), None)


def offer_two_gpus(server, name):
    server.create(
        f"{DRA}/resourceslices", resource_slice("s", name, [device(f"gpu-{n}", uuid=f"GPU-{n}") for n in "01"])
    )
    server.create(f"{DRA}/deviceclasses", {"metadata": {"name": "gpu"}, "spec": {}})
    wanted = {"devices": {"requests": [{"name": "one", "exactly": {"deviceClassName": "gpu"}}]}}
    template = {"metadata": {"name": "gpu"}, "spec": {"spec": wanted}}
    server.create(f"{DRA}/namespaces/default/resourceclaimtemplates", template)


@contextmanager
def collecting(how, server, warehouse, cli):
    """Gives a function that returns once the warehouse has the cluster as it is now."""

    def is_recorded():
        load(warehouse, SETTINGS)
        pods = sorted((each["metadata"]["name"],) for each in server.get(PODS)["items"] if "nodeName" in each["spec"])
        nodes = sorted(
            (each["metadata"]["name"], c["status"], len(each["spec"].get("taints", [])))
            for each in server.get(NODES)["items"]
            for c in each["status"]["conditions"]
            if c["type"] == "Ready"
        )
        ours = """select node_name, ready_status, count(key) from nodes left join taints using (node_name)
            group by all order by 1"""
        return (rows(warehouse, ours), rows(warehouse, "select name from pods order by 1")) == (nodes, pods)

    def snapshot():
        result = cli("snapshot", "--kubeconfig", server.kubeconfig)
        assert result.exit_code == 0, result.stderr

    if how == "snapshot":
        yield snapshot
        return
    stop = threading.Event()
    results = collect.watch(
        kubeconfig=server.kubeconfig, config=SETTINGS, stop=stop, load=False, interval=0.5, resync=5
    )
    thread = threading.Thread(target=lambda: list(results))
    thread.start()
    try:
        eventually(lambda: list(warehouse.glob("inbox/**/*.zip")))
        yield lambda: eventually(is_recorded, 90)
    finally:
        stop.set()
        thread.join()


@pytest.mark.parametrize("how", ["snapshot", "watch"])
def test_the_answers_are_what_happened(kubelets, warehouse, cli, how):
    def answer(command, columns):
        result = cli(*command.split(), "-o", "json")
        return [tuple(row[name] for name in columns.split()) for row in json.loads(result.stdout)]

    server, others = kubelets.server, ("sound", "serviced", "surplus", "booting")
    Path("nodeledger.toml").write_text(CONFIG)
    kubelets.register("lemon")
    kubelets.run("lemon")
    assert deploy(server, "web") == "lemon"
    for name in others:
        kubelets.register(name)
    for name in others[:3]:
        kubelets.run(name)
    offer_two_gpus(server, "sound")
    assert deploy(server, "trainer", claims=["gpu"]) == "sound"

    with collecting(how, server, warehouse, cli) as observe:
        observe()
        # With snapshots, the next one shows the marks and the silence at once.
        server.patch(f"{NODES}/serviced", {"spec": {"unschedulable": True}})
        mark = {"key": "ToBeDeletedByClusterAutoscaler", "value": str(int(time.time())), "effect": "NoSchedule"}
        server.patch(f"{NODES}/surplus", {"spec": {"taints": [mark]}})
        kubelets.fall_silent("lemon", "serviced", "surplus")
        failed_at = kubelets.ready_since("lemon")
        eventually(lambda: node_of(server, "web") == "sound", 90)
        server.patch(f"{NODES}/lemon", {"spec": {"unschedulable": True}})  # The answer to a fault does not excuse it.
        eventually(lambda: ("node.kubernetes.io/unschedulable", "NoSchedule") in kubelets.taints("lemon"))
        observe()
        assert answer("check not_ready", "subject") == [("lemon",)]
        assert answer("report attention --match work", "node_name") == [("serviced",), ("surplus",)]

        server.delete(f"{NODES}/surplus")
        for name in ("lemon", "serviced", "booting"):
            kubelets.run(name)
            server.patch(f"{NODES}/{name}", {"spec": {"unschedulable": None}})
        recovered_at = kubelets.ready_since("lemon")
        eventually(lambda: not kubelets.taints("lemon"))
        observe()
        assert answer("check not_ready repeat_offender", "subject") == []

        kubelets.fall_silent("lemon")
        failed_again_at = kubelets.ready_since("lemon")
        observe()

    def is_close(ours, true):
        """A change in the same second as a snapshot is timed just after that."""
        return 0 <= (parse_time(ours) - parse_time(true)).total_seconds() < 1

    incidents = answer("report incidents", "node_names type started_at ended_at")
    assert [each[:2] for each in incidents] == [(["lemon"], "Ready")] * 2
    assert is_close(incidents[0][2], failed_at) and is_close(incidents[0][3], recovered_at)
    assert is_close(incidents[1][2], failed_again_at) and incidents[1][3] is None
    assert rows(warehouse, "select node_name, planned, ended_by from node_faults where planned <> '' order by 1") == [
        ("serviced", "cordoned", "recovered"),
        ("surplus", "removal", "removed"),
    ]
    assert answer("report impact", "event workload pods node_names") == [("incident", "web", 1, ["lemon"])]
    assert answer("report departures", "cause nodes") == [("scaled_down", 1)]
    assert answer("report reliability", "faults open_faults planned") == [(2, 1, 2)]
    assert answer("report reliability --by machine", "machine faults")[0] == ("lemon", 2)
    assert answer("report suspects", "attribute") == []
    assert answer("check repeat_offender", "subject") == [("lemon",)]
    assert answer("report startup --from 1h", "nodes never_ready ready_unknown") == [(5, 0, 0)]
    uses = "select distinct total, allocated, idle from gpu_uses(now() - to_hours(1), now()) where allocated > 0"
    assert rows(warehouse, uses) == [(2, 1, 1)]
    reported = "select distinct node_name from kube_events where reason = 'NodeNotReady' order by 1"
    assert rows(warehouse, reported) == [("lemon",), ("serviced",), ("surplus",)]
