"""Karpenter's node classes, which say what image a new node gets. A `userData` is a script, and may hold secrets."""

from functools import partial

from nodeledger.flatten.fields import as_json, dig, leftover, take
from nodeledger.flatten.values import count, elements, text
from nodeledger.kind import Derive, Json, Kind, Rows


def _rows(kind: str, document: Json, derive: Derive) -> Rows:
    spec, status = document.get("spec"), document.get("status")
    images = [
        {"id": image_id, "requirements": elements(each.get("requirements"), dict)}
        for each in elements(dig(status, "amis") or dig(status, "images"), dict)
        if (image_id := text(each.get("id")))
    ]
    aliases = (text(term.get("alias")) for term in elements(dig(spec, "amiSelectorTerms"), dict))
    document["kind"] = kind  # It stays in `extra`, so that the document is rebuilt with it.
    row = take("node_classes", document) | {
        "kind": kind,
        "image_family": next(filter(None, aliases), text(dig(spec, "amiFamily") or dig(spec, "imageFamily"))),
        "images": as_json(images) if images else None,
        "max_pods": count(dig(spec, "kubelet", "maxPods") or dig(spec, "maxPods")),
        "extra": leftover(document),
    }
    return {"node_classes": [row]}


def _kind(name: str, group: str, versions: tuple[str, ...], spec: str, status: str) -> Kind:
    fields = (*(f"spec.{field}" for field in spec.split()), *(f"status.{field}" for field in status.split()))
    return Kind(
        name=name,
        group=group,
        versions=versions,
        plural=f"{name.lower()}es",
        is_denial_expected=True,
        allow=("metadata.creationTimestamp", "metadata.labels", *fields),
        has_nested_keys=True,
        table="node_classes",
        rows=partial(_rows, name),
    )


EC2 = _kind(
    "EC2NodeClass",
    "karpenter.k8s.aws",
    ("v1", "v1beta1"),
    spec="amiFamily amiSelectorTerms kubelet blockDeviceMappings metadataOptions role instanceProfile",
    status="amis",
)
AKS = _kind(
    "AKSNodeClass",
    "karpenter.azure.com",
    ("v1beta1", "v1alpha2"),
    spec="imageFamily maxPods kubelet osDiskSizeGB",
    status="images kubernetesVersion",
)
