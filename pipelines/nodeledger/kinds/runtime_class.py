"""RuntimeClass. Every API version is stored in the shape of v1, so an upgrade starts no version."""

from nodeledger.flatten.content import Json
from nodeledger.flatten.fields import leftover, take
from nodeledger.kind import Derive, Kind, Rows

_UNDER_SPEC_IN_V1ALPHA1 = {"runtimeHandler": "handler", "overhead": "overhead", "scheduling": "scheduling"}


def _rows(document: Json, derive: Derive) -> Rows:
    document.pop("apiVersion", None)
    if isinstance(spec := document.get("spec"), dict):
        for old, new in _UNDER_SPEC_IN_V1ALPHA1.items():
            if old in spec and new not in document:
                document[new] = spec.pop(old)
    return {"runtime_classes": [take("runtime_classes", document) | {"extra": leftover(document)}]}


KIND = Kind(
    name="RuntimeClass",
    group="node.k8s.io",
    versions=("v1", "v1beta1", "v1alpha1"),
    plural="runtimeclasses",
    stand_in_uid="{name}",
    has_nested_keys=True,
    table="runtime_classes",
    rows=_rows,
    recognise=lambda document: bool(document.get("handler")),
)
