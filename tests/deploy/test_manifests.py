"""The manifests on a real API server. It has no kubelet, so each pod's command is run here, as the pod would run it."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from kubernetes.config import incluster_config

from nodeledger.tables import KINDS
from tests.support.apiserver import NODES, RUNTIME_CLASSES, eventually
from tests.support.nodes import node, rows

DEPLOY = Path(__file__).parents[2] / "deploy"
NAMESPACE = "/api/v1/namespaces/nodeledger"

pytestmark = pytest.mark.skipif(not shutil.which("kubectl"), reason="kubectl is not on PATH")


def kubectl(server, *arguments):
    command = ["kubectl", f"--kubeconfig={server.kubeconfig}", "--cache-dir=cache", "-n", "nodeledger", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")  # Pod Security's objections to a CronJob are warnings.
    return done.stdout


def apply(server, base, warehouse, config=None):
    """Through an overlay like that of docs/operations.md."""
    (folder := Path("overlay")).mkdir(exist_ok=True)
    maps = [{"name": "nodeledger-env", "behavior": "merge", "literals": [f"NODELEDGER_WAREHOUSE={warehouse}"]}]
    if config:
        (folder / "nodeledger.toml").write_text(config)
        maps.append({"name": "nodeledger-config", "behavior": "replace", "files": ["nodeledger.toml"]})
    overlay = {"resources": [os.path.relpath(DEPLOY / base, folder)], "configMapGenerator": maps}
    (folder / "kustomization.yaml").write_text(json.dumps(overlay))
    kubectl(server, "apply", "-k", folder)


@pytest.fixture
def run_pod(own_apiserver, cli, tmp_path_factory):
    """Have the server admit a CronJob's pod, then run its arguments with its variables, config and token."""
    server = own_apiserver

    def run(cronjob):
        job = server.get(f"/apis/batch/v1/namespaces/nodeledger/cronjobs/{cronjob}")["spec"]["jobTemplate"]["spec"]
        draft = {"metadata": {"name": cronjob}, "spec": job["template"]["spec"]}
        pod = server.create(f"{NAMESPACE}/pods?dryRun=All", draft)["spec"]
        [container], root = pod["containers"], tmp_path_factory.mktemp("pod")
        volumes = {volume["name"]: volume for volume in pod["volumes"]}
        for mount in container["volumeMounts"]:
            volume, files = volumes[mount["name"]], {}
            if "configMap" in volume:
                files = server.get(f"{NAMESPACE}/configmaps/{volume['configMap']['name']}")["data"]
            elif "projected" in volume:
                token = kubectl(server, "create", "token", pod["serviceAccountName"])
                files = {"token": token, "ca.crt": server.ca.read_text()}
            (folder := Path(f"{root}{mount['mountPath']}")).mkdir(parents=True)
            for name, content in files.items():
                (folder / name).write_text(content)
        variables = server.get(f"{NAMESPACE}/configmaps/{container['envFrom'][0]['configMapRef']['name']}")["data"]
        variables |= {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(server.port)}
        with pytest.MonkeyPatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, f"{root}{value}" if value.startswith("/") else value)
            for name in ("SERVICE_TOKEN_FILENAME", "SERVICE_CERT_FILENAME"):
                patch.setattr(incluster_config, name, f"{root}{getattr(incluster_config, name)}")
            patch.chdir(root / "tmp")
            result = cli(*container["args"])
        assert (result.exit_code, list((root / "tmp").iterdir())) == (0, []), result.stderr
        assert {json.loads(line)["level"] for line in result.stderr.splitlines()} == {"info"}, result.stderr

    return run


def rights(server, account):
    """Each (verb, resource, name) that the account has beyond what every logged-in account has."""

    def held_by(name):
        Path("review.json").write_text(json.dumps({"spec": {"namespace": "nodeledger"}}))
        user = f"--as=system:serviceaccount:nodeledger:{name}"
        path = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews"
        rules = json.loads(kubectl(server, user, "create", "--raw", path, "-f", "review.json"))["status"]
        return {
            (verb, resource, name)
            for rule in rules["resourceRules"]
            for verb in rule["verbs"]
            for resource in rule["resources"]
            for name in rule.get("resourceNames", [None])
        }

    return held_by(account) - held_by("anyone")


def test_the_cronjob_records_every_kind_with_its_service_account_and_no_right_to_spare(
    own_apiserver, run_pod, s3_warehouse
):
    server = own_apiserver
    server.create(NODES, node("a"))
    server.create(RUNTIME_CLASSES, {"metadata": {"name": "gvisor"}, "handler": "runsc"})
    for kind in (KINDS["NodePool"], KINDS["ContainerNodePool"]):
        head = {"apiVersion": kind.api_version(kind.versions[0]), "kind": kind.name}
        server.create(server.define(kind, namespaced=kind.name != "NodePool"), {**head, "metadata": {"name": "p"}})
    apply(server, "cronjob", s3_warehouse)
    needed = {(verb, kind.plural, None) for verb in ("list", "watch") for kind in KINDS.values()}
    assert eventually(lambda: rights(server, "nodeledger")) == {*needed, ("get", "namespaces", "kube-system")}
    run_pod("nodeledger")
    uid = server.get("/api/v1/namespaces/kube-system")["metadata"]["uid"]
    found = rows(s3_warehouse, "select cluster, kind, object_count, cluster_uid from snapshots order by kind")
    assert found == [("my-cluster", kind, 1, uid) for kind in sorted(KINDS)]


def test_collectors_fill_the_inbox_and_one_loader_with_no_rights_drains_it(own_apiserver, run_pod, s3_warehouse, cli):
    def status():
        found = json.loads(cli("status", "-o", "json", "--warehouse", s3_warehouse).stdout)
        return [(row["cluster"], row["waiting"], row["nodes"]) for row in found]

    server = own_apiserver
    apply(server, "loader", s3_warehouse, '[clusters.east]\ntags = { env = "prod" }')
    for cluster in ("east", "west"):
        server.create(NODES, node(cluster))
        apply(server, "collector", s3_warehouse, f"[clusters.{cluster}]\nin_cluster = true")
        eventually(lambda: rights(server, "nodeledger"))
        run_pod("nodeledger")
    assert status() == [("east", 1, 0), ("west", 1, 0)]
    assert rights(server, "nodeledger-loader") == set()
    run_pod("nodeledger-loader")
    assert status() == [("east", 0, 1), ("west", 0, 2)]
    assert rows(s3_warehouse, "from cluster_tags") == [("east", "env", "prod")]
