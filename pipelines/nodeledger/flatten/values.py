"""Values for derived columns, read from fields that may have any shape."""

from typing import Any

from nodeledger.flatten.fields import as_json, read_text
from nodeledger.flatten.quantities import whole

_GKE_EFFECTS = {"NO_SCHEDULE": "NoSchedule", "PREFER_NO_SCHEDULE": "PreferNoSchedule", "NO_EXECUTE": "NoExecute"}


def elements(value: Any, shape: type) -> list[Any]:
    return [item for item in value if isinstance(item, shape)] if isinstance(value, list) else []


def text(value: Any) -> str | None:
    return read_text(value)[0] or None


def count(value: Any) -> int | None:
    return whole(text(value), bits=32)


def taints_json(value: Any) -> str | None:
    taints = [{field: text(item.get(field)) for field in ("key", "value", "effect")} for item in elements(value, dict)]
    for taint in taints:
        taint["effect"] = _GKE_EFFECTS.get(taint["effect"] or "", taint["effect"])
    return as_json(sorted(taints, key=as_json)) if taints else None
