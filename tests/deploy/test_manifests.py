"""The kustomize bases on a real API server."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from nodeledger.kinds import KINDS, default_kinds
from tests.support.apiserver import NODES, RUNTIME_CLASSES, eventually
from tests.support.events import EVENTS, event
from tests.support.kube_pods import kubectl, pod_process, rights
from tests.support.nodes import node, rows
from tests.support.pods import resource_claim, resource_slice

DEPLOY = Path(__file__).parents[2] / "deploy"

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("kubectl"), reason="kubectl is not on PATH")]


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
def run_pod(own_apiserver, tmp_path_factory):
    def run(cronjob):
        process = pod_process(own_apiserver, f"cronjob/{cronjob}", tmp_path_factory.mktemp("pod"))
        done = subprocess.run(**process, capture_output=True)
        assert (done.returncode, list(process["cwd"].iterdir())) == (0, []), done.stderr
        assert {json.loads(line)["level"] for line in done.stderr.splitlines()} == {"info"}, done.stderr

    return run


def test_the_cronjob_records_every_kind_with_its_service_account_and_no_right_to_spare(
    own_apiserver, run_pod, s3_warehouse
):
    server = own_apiserver
    server.create(NODES, node("a"))
    server.create(RUNTIME_CLASSES, {"metadata": {"name": "gvisor"}, "handler": "runsc"})
    for kind in (k for k in KINDS.values() if k.is_default and k.group and not k.group.endswith(".k8s.io")):
        head = {"apiVersion": kind.api_version(kind.versions[0]), "kind": kind.api_kind}
        server.create(server.define(kind, namespaced=kind.is_namespaced), {**head, "metadata": {"name": "p"}})
    server.create(EVENTS, event("a", "Starting", 0))
    server.create(KINDS["ResourceSlice"].list_paths()[0], resource_slice("s", "a", []))
    claims, held = (
        "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims",
        resource_claim("c", "a", "d", request="r"),
    )
    wanted = {"devices": {"requests": [{"name": "r", "exactly": {"deviceClassName": "gpu"}}]}}
    server.create(claims, {"metadata": {"name": "c"}, "spec": wanted})
    server.patch(f"{claims}/c/status", {"status": held["status"]})
    apply(server, "cronjob", s3_warehouse)
    needed = {(verb, kind.plural, None) for verb in ("list", "watch") for kind in KINDS.values() if kind.is_default}
    assert eventually(lambda: rights(server, "nodeledger")) == {*needed, ("get", "namespaces", "kube-system")}
    run_pod("nodeledger")
    uid = server.get("/api/v1/namespaces/kube-system")["metadata"]["uid"]
    found = rows(s3_warehouse, "select cluster, kind, object_count, cluster_uid from snapshots order by kind")
    assert found == [("my-cluster", kind, 1, uid) for kind in sorted(default_kinds())]


def test_the_rbac_file_works_without_kustomize_and_the_base_restricts_its_namespace(own_apiserver):
    kubectl(own_apiserver, "apply", "-f", DEPLOY / "rbac/rbac.yaml")
    assert ("list", "nodes", None) in eventually(lambda: rights(own_apiserver, "nodeledger"))
    kubectl(own_apiserver, "apply", "-k", DEPLOY / "rbac")
    labels = own_apiserver.get("/api/v1/namespaces/nodeledger")["metadata"]["labels"]
    assert labels["pod-security.kubernetes.io/enforce"] == "restricted"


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
    assert status() == [("east", 1, None), ("west", 1, None)]
    assert rights(server, "nodeledger-loader") == set()
    run_pod("nodeledger-loader")
    assert status() == [("east", 0, 1), ("west", 0, 2)]
    assert rows(s3_warehouse, "from cluster_tags") == [("east", "env", "prod")]
