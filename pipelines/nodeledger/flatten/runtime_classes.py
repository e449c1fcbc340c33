"""A RuntimeClass's row. Every API version is stored in the shape of v1, so an upgrade starts no version."""

from nodeledger.flatten.content import Json
from nodeledger.flatten.fields import leftover, take

_UNDER_SPEC_IN_V1ALPHA1 = {"runtimeHandler": "handler", "overhead": "overhead", "scheduling": "scheduling"}


def runtime_class_row(document: Json) -> Json:
    document.pop("apiVersion", None)
    if isinstance(spec := document.get("spec"), dict):
        for old, new in _UNDER_SPEC_IN_V1ALPHA1.items():
            if old in spec and new not in document:
                document[new] = spec.pop(old)
    return take("runtime_classes", document) | {"extra": leftover(document)}
