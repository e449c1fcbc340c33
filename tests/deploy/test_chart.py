"""The Helm chart: what it renders, and what real Helm installs on a real API server."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from nodeledger.config import read_config
from nodeledger.kinds import KINDS, default_kinds
from nodeledger.warehouse.sql_folder import read_folder
from tests.support.apiserver import NODES, eventually
from tests.support.browser import get
from tests.support.kube_pods import NAMESPACE, kubectl, pod_process, rights
from tests.support.nodes import node, rows
from tests.support.services import free_port, is_open, running
from tests.support.webhook import webhook

ROOT = Path(__file__).parents[2]
CHART = ROOT / "deploy/helm/nodeledger"
BUCKET = {"warehouse": {"url": "s3://fleet/nodes"}, "cluster": {"name": "east"}}
CUSTOM = """[[custom_kinds]]
name = "RackSlot"
group = "dc.example.org"
version = "v2"
plural = "rackslots"
columns = { node_name = ".spec.node", watts = { path = ".status.power.watts", type = "int" } }
"""

pytestmark = pytest.mark.skipif(not shutil.which("helm"), reason="helm is not on PATH: install kubernetes-helm")


def helm(*arguments, values=None):
    if values is not None:
        Path("values.json").write_text(json.dumps(values))
        arguments = (*arguments, CHART, "--values=values.json")
    home = {f"HELM_{name}_HOME": str(Path("helm").absolute()) for name in ("CACHE", "CONFIG", "DATA")}
    return subprocess.run(
        ["helm", "-n", "nodeledger", *arguments], capture_output=True, text=True, env=os.environ | home
    )


def rendered(**values):
    done = helm("template", "nodeledger", values=values)
    assert done.returncode == 0, done.stderr
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(done.stdout) if each}


def config_of(objects):
    Path("nodeledger.toml").write_text(objects["ConfigMap", "nodeledger"]["data"]["nodeledger.toml"])
    return read_config()


def test_the_chart_lints_and_knows_the_declared_kinds():
    assert helm("lint", "--strict", values={}).returncode == 0
    declared = {
        name: {"group": kind.group, "resource": kind.plural, "default": kind.is_default}
        | ({"comesWith": kind.comes_with} if kind.comes_with else {})
        for name, kind in KINDS.items()
    }
    assert yaml.safe_load((CHART / "kinds.yaml").read_text()) == declared


@pytest.mark.parametrize(
    ("values", "kinds"),
    [
        ({}, default_kinds()),
        ({"extraKinds": list(KINDS)}, KINDS),
        ({"kinds": ["Node", "Pod"]}, ["Node", "Pod"]),
        ({"kinds": ["Node"], "config": CUSTOM}, ["Node", "RackSlot"]),
    ],
)
def test_the_cluster_role_is_that_of_schema_rbac_for_the_charts_own_config(cli, values, kinds):
    objects = rendered(**values)
    assert sorted(config_of(objects).collected_kinds) == sorted(kinds)
    [role] = (each for each in yaml.safe_load_all(cli("schema", "rbac").stdout) if each["kind"] == "ClusterRole")
    assert objects["ClusterRole", "nodeledger:nodeledger"]["rules"] == role["rules"]


def test_no_custom_kind_makes_the_role_reach_secrets():
    for plural in ("secrets", "*"):
        done = helm("template", "nodeledger", values={"config": CUSTOM.replace("rackslots", plural)})
        assert "would grant the right to read Secrets" in done.stderr


def test_sql_files_are_mounted_where_the_config_looks_for_them():
    objects = rendered(sqlFiles={"checks/hot.sql": "-- {{ Hot }}\nselect 1"})
    pod = objects["CronJob", "nodeledger-checks"]["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    for item in pod["volumes"][0]["configMap"]["items"]:
        Path(item["path"]).parent.mkdir(parents=True, exist_ok=True)
        Path(item["path"]).write_text(objects["ConfigMap", "nodeledger"]["data"][item["key"]])
    assert read_folder(read_config()).checks["hot"].doc == "{{ Hot }}"


def test_names_and_tags_stay_text_in_the_config():
    cluster = {"name": 'arn:"a"\\b/é <x>', "tags": {"a.b": "x\ny = 1"}}
    config = config_of(rendered(cluster=cluster, config='timeout = 5\n[[checks]]\nname = "skew"\nthreshold = 1'))
    assert {name: each.tags for name, each in config.clusters.items()} == {cluster["name"]: cluster["tags"]}
    assert (config.timeout, config.checks[0].threshold) == (5, 1)


def test_with_sync_in_the_config_one_pod_follows_the_commits_and_it_alone_has_the_password():
    config = '[sync]\nurl = "postgresql://me:${PASSWORD}@db:5432/fleet"'
    objects = rendered(config=config, sync={"secret": "copy-login"})
    [container] = objects.pop(("Deployment", "nodeledger-sync"))["spec"]["template"]["spec"]["containers"]
    assert (container["args"], container["envFrom"]) == (["sync", "--follow"], [{"secretRef": {"name": "copy-login"}}])
    assert "copy-login" not in str(objects)
    assert config_of(objects).sync.url.endswith("/fleet")
    for without in (rendered(), rendered(config=config, load=False, **BUCKET)):
        assert ("Deployment", "nodeledger-sync") not in without


def test_a_collector_only_collects_and_a_loader_has_no_rights():
    def command(objects):
        pod = objects["CronJob", "nodeledger"]["spec"]["jobTemplate"]["spec"]["template"]["spec"]
        return pod["containers"][0]["args"], pod["automountServiceAccountToken"]

    collector, loader = rendered(**BUCKET, load=False), rendered(**BUCKET, mode="load")
    assert command(collector) == (["snapshot", "--allow-partial", "--no-load"], True)
    assert command(loader) == (["load"], False)
    assert {kind for kind, _ in collector.keys() - loader.keys()} == {"ClusterRole", "ClusterRoleBinding"}
    assert loader.keys() - collector.keys() == {("CronJob", "nodeledger-checks")}
    assert "PersistentVolumeClaim" not in {kind for kind, _ in loader}


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"extraKinds": ["Pods"]}, 'There is no kind "Pods"'),
        ({"kinds": ["Pod"]}, "must include Node"),
        ({"config": 'extra_kinds = ["Pod"]'}, "so that the ClusterRole follows"),
        ({"warehouse": BUCKET["warehouse"]}, "Give cluster.name"),
        ({"config": "[clusters.local]"}, "use cluster.tags"),
        ({"env": {"ACCOUNT": 123456789012}}, "ACCOUNT"),
        ({"load": False}, "need warehouse.url"),
        ({"cluster": {"enabled": False}}, "no cluster to collect"),
        ({"shedule": "* * * * *"}, "shedule"),
    ],
)
def test_values_that_would_not_work_are_refused(values, said):
    done = helm("template", "nodeledger", values=values)
    assert (done.returncode, said in done.stderr) == (1, True), done.stderr


@pytest.fixture
def server(own_apiserver):
    kubectl(own_apiserver, "apply", "-f", ROOT / "deploy/rbac/namespace.yaml")
    own_apiserver.create(NODES, node("down"))
    return own_apiserver


def install(server, **values):
    done = helm("upgrade", "--install", f"--kubeconfig={server.kubeconfig}", "nodeledger", values=values)
    assert (done.returncode, "PodSecurity" in done.stderr) == (0, False), done.stderr


@pytest.fixture
def pod(server, tmp_path_factory):
    return lambda workload: pod_process(server, workload, tmp_path_factory.mktemp("pod"))


def finish(process):
    done = subprocess.run(**process, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_release_records_checks_and_shows_its_cluster_and_its_volume_outlasts_it(server, pod):
    warehouse = Path("nodeledger/warehouse").absolute()
    values = {"checks": {"notifySecret": "notify"}, "dashboard": {"enabled": True}, "kinds": ["Node"]}
    install(server, **values)
    of_nodes = {("list", "nodes", None), ("watch", "nodes", None), ("get", "namespaces", "kube-system")}
    assert eventually(lambda: rights(server, "nodeledger")) == of_nodes
    finish(pod("cronjob/nodeledger"))  # A new node that was never seen Ready would only be booting.
    server.patch(f"{NODES}/down/status", {"status": node("down", ready="False")["status"]})
    finish(pod("cronjob/nodeledger"))
    with webhook() as hook:
        kubectl(server, "create", "secret", "generic", "notify", f"--from-literal=NODELEDGER_NOTIFY={hook.url}")
        assert '"not_ready"' in finish(pod("cronjob/nodeledger-checks"))
        assert "Started: not_ready in local: down" in hook.take()[0]
        hook.status = 500
        server.delete(f"{NODES}/down")
        finish(pod("cronjob/nodeledger"))
        assert subprocess.run(**pod("cronjob/nodeledger-checks"), capture_output=True).returncode == 1

    dashboard, port = pod("deployment/nodeledger-dashboard"), free_port()
    on_loopback = [{"0.0.0.0": "127.0.0.1", "8501": str(port)}.get(word, word) for word in dashboard.pop("args")]
    with running(*on_loopback, **dashboard):
        eventually(lambda: is_open(port), 60)
        assert b"nodeledger_notify_failing 1\n" in get(f"http://127.0.0.1:{port}/metrics").data

    install(server, **values, mode="watch", extraKinds=["Pod"])
    of_pods = {(verb, resource, None) for verb in ("list", "watch") for resource in ("pods", "namespaces")}
    eventually(lambda: rights(server, "nodeledger") == of_nodes | of_pods)
    watch = pod("deployment/nodeledger")
    with running(*watch.pop("args"), **watch) as process:
        eventually(lambda: rows(warehouse, "from snapshots where source = 'watch'"), 90)
        process.terminate()
        assert process.wait() == 0
    found = rows(warehouse, "select distinct kind, status from snapshots order by 1")
    assert found == [("Namespace", "ok"), ("Node", "ok"), ("Pod", "ok")]

    assert helm("uninstall", f"--kubeconfig={server.kubeconfig}", "nodeledger").returncode == 0
    assert "deletionTimestamp" not in server.get(f"{NAMESPACE}/persistentvolumeclaims/nodeledger")["metadata"]
    assert kubectl(server, "get", "cronjobs,deployments,services,configmaps", "-oname") == ""


def test_the_manuals_kubeconfig_lets_a_central_collector_read_a_remote_cluster(server, pod, s3_warehouse):
    manual = (ROOT / "docs/operations.md").read_text().partition("## A central collector")[2]
    recipe, secret = re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)[:2]
    server.write_kubeconfig("admin.yaml", {"prod-eu": {"token": server.tokens["admin"]}})
    Path("deploy").symlink_to(ROOT / "deploy")
    shell = {"env": os.environ | {"KUBECONFIG": "admin.yaml", "HOME": os.getcwd()}, "text": True}
    with running(
        "kube-controller-manager",
        f"--kubeconfig={server.kubeconfig}",
        f"--service-account-private-key-file={server.folder / 'signer.key'}",
        f"--root-ca-file={server.ca}",
        "--controllers=serviceaccount-token-controller",
        "--leader-elect=false",
        "--secure-port=0",
    ):
        finish({"args": ["bash", "-euo", "pipefail", "-c", recipe + secret], **shell})
    assert server.tokens["admin"] not in Path("fleet.kubeconfig").read_text()
    # Here the remote cluster is the central one too, so the recipe has already made the chart's ServiceAccount.
    account = {"create": False, "name": "nodeledger"}
    bucket = {"url": s3_warehouse}
    install(server, cluster={"enabled": False}, kubeconfigSecret="fleet", serviceAccount=account, warehouse=bucket)
    finish(pod("cronjob/nodeledger"))
    assert rows(s3_warehouse, "select cluster, node_name from nodes") == [("prod-eu", "down")]
