"""The derived columns of `nodes`, each a pure function of its own row. schemas/providers.toml has the rules."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import get_args

from nodeledger.config import Rule, RuleColumn
from nodeledger.flatten.content import Json
from nodeledger.flatten.quantities import whole
from nodeledger.resources import schema_data

_MINOR = re.compile(r"v?\d+\.(\d{1,6})(?!\d)", re.ASCII)
_COLUMNS = get_args(RuleColumn)
_GPUS = schema_data("providers")["gpus"]
_ROLES = schema_data("providers")["roles"]

Keys = tuple[str, ...]
Entries = Mapping[str, str | None]


class Deriver:
    def __init__(self, rules: list[Rule]) -> None:
        compiled = [
            (rule, re.compile(pattern) if (pattern := rule.provider_id or rule.match) else None) for rule in rules
        ]

        @lru_cache(maxsize=1 << 10)  # The nodes of a pool have the same keys.
        def applicable(labels: Keys, annotations: Keys) -> list[tuple[Rule, re.Pattern[str] | None]]:
            return [(r, p) for r, p in compiled if r.label in (None, *labels) and r.annotation in (None, *annotations)]

        self._applicable = applicable

    def __call__(self, row: Json) -> Json:
        """The derived columns for a row that has labels, annotations, provider_id, capacity and kubelet_version."""
        labels, annotations = row.get("labels") or {}, row.get("annotations") or {}
        found: Json = dict.fromkeys(_COLUMNS)
        for rule, pattern in self._applicable(tuple(labels), tuple(annotations)):
            if found[rule.column] is not None:
                continue
            if rule.label is not None:
                text = labels[rule.label]
            else:
                text = row.get("provider_id") if rule.annotation is None else annotations[rule.annotation]
            if text is not None and (value := _apply(rule, pattern, text)):
                found[rule.column] = whole(value, bits=32) if rule.column == "gpu_count" else value
        if found["gpu_count"] is None:
            found["gpu_count"] = _advertised_gpus(labels, row.get("capacity") or {})
        found["is_virtual"] = found["is_virtual"] == "true"
        found["roles"] = _roles(labels)
        found["kubelet_minor"] = int(minor[1]) if (minor := _MINOR.match(row.get("kubelet_version") or "")) else None
        return found


def _apply(rule: Rule, pattern: re.Pattern[str] | None, text: str) -> str | None:
    match = pattern.fullmatch(text) if pattern else None
    if pattern and not match:
        return None
    if match and rule.value == r"\1":  # The usual case, and `expand` is slow.
        text = match[1] or ""
    elif rule.value is not None:
        text = match.expand(rule.value) if match and "\\" in rule.value else rule.value
    return text.lower() if rule.lower else text


def _advertised_gpus(labels: Entries, capacity: Entries) -> int:
    advertised = next(filter(None, (whole(capacity.get(name), bits=32) for name in _GPUS["resources"])), 0)
    replicas = next(filter(None, (whole(labels.get(key), bits=32) for key in _GPUS["replica_labels"])), 1)
    return -(-max(advertised, 0) // max(replicas, 1))


def _roles(labels: Entries) -> list[str]:
    prefix = _ROLES["prefix"]
    named = [key.removeprefix(prefix) for key in labels if key.startswith(prefix)] + [labels.get(_ROLES["label"])]
    return sorted({_ROLES["aliases"].get(role, role) for role in named if role and role not in _ROLES["not_roles"]})
