"""Karpenter's node classes, and the nodes whose image they no longer select."""

import json
from pathlib import Path

import pytest

from tests.support.custom import save
from tests.support.nodes import node, rows

LABELS = {"karpenter.sh/nodepool": "web", "kubernetes.io/arch": "amd64"}
CLASSES = {
    "EC2NodeClass": ("karpenter.k8s.aws/v1", {"amiSelectorTerms": [{"alias": "al2023@latest"}]}, "amis"),
    "AKSNodeClass": ("karpenter.azure.com/v1beta1", {"imageFamily": "Ubuntu2204"}, "images"),
}


def node_class(kind, **by_architecture):
    version, spec, field = CLASSES[kind]
    images = [
        {"id": image, "requirements": [{"key": "kubernetes.io/arch", "operator": "In", "values": [architecture]}]}
        for architecture, image in by_architecture.items()
    ]
    metadata = {"name": "default", "annotations": {"copy": "hunter2"}}
    spec = spec | {"userData": "hunter2"}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec, "status": {field: images}}


def fleet(kind, **images):
    reference = {"nodeClassRef": {"kind": kind, "name": "default"}}
    head = {"apiVersion": "karpenter.sh/v1"}
    claims = [
        head
        | {"kind": "NodeClaim", "metadata": {"name": n}, "spec": reference, "status": {"nodeName": n, "imageID": i}}
        for n, i in images.items()
    ]
    pool = head | {"kind": "NodePool", "metadata": {"name": "web"}, "spec": {"template": {"spec": reference}}}
    return [pool, *claims, *(node(name, labels=LABELS) for name in images)]


@pytest.mark.parametrize("kind", CLASSES)
def test_drift_names_the_nodes_whose_image_is_no_longer_selected(warehouse, run, kind):
    Path("nodeledger.toml").write_text('duckdb = "none"')
    launched = fleet(kind, a="old", b="old", c="new")
    run(*save([*launched, node_class(kind)], 0))
    assert "the image of some Karpenter nodes, or of their class, is unknown: prod" in run("report", "drift").stderr
    run(*save([*launched, node_class(kind, amd64="new", arm64="new-arm")], 1))
    result = run("report", "drift", "-o", "json")
    [row] = json.loads(result.stdout)
    shown = [row[name] for name in ("pool", "field", "declared", "observed", "nodes", "node_names")]
    assert (shown, "unknown" in result.stderr) == (["web", "image", "new", "old", 2, "a b"], False)
    document = json.loads(run("get", f"{kind.lower()}es", "default", "-o", "json").stdout)
    assert (document["kind"], document["apiVersion"], document["spec"]) == (kind, *CLASSES[kind][:2])
    assert "hunter2" not in str(rows(warehouse, "from node_classes_history"))
