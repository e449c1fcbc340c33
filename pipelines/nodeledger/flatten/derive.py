"""The derived columns of `nodes`, each a pure function of its own row. schemas/providers.toml has the rules."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import get_args

from nodeledger.config import Rule, RuleColumn
from nodeledger.flatten.content import Json
from nodeledger.flatten.quantities import whole
from nodeledger.resources import schema_data

_MINOR = re.compile(r"v?\d+\.(\d{1,6})(?!\d)", re.ASCII)
_GPUS = schema_data("providers")["gpus"]
_ROLES = schema_data("providers")["roles"]

Entries = Mapping[str, str | None]


class Deriver:
    def __init__(self, rules: list[Rule]) -> None:
        compiled = [
            (rule, re.compile(pattern) if (pattern := rule.provider_id or rule.match) else None) for rule in rules
        ]

        @lru_cache(maxsize=1 << 10)  # The nodes of a pool have the same keys.
        def applicable(labels: tuple[str, ...]) -> list[tuple[Rule, re.Pattern[str] | None]]:
            return [(rule, pattern) for rule, pattern in compiled if rule.label is None or rule.label in labels]

        self._applicable = applicable

    def __call__(self, row: Json) -> Json:
        """The derived columns for a row that has labels, annotations, provider_id, capacity and kubelet_version."""
        labels = row.get("labels") or {}
        found: Json = dict.fromkeys(get_args(RuleColumn))
        for column, text in self._findings(labels, row.get("annotations") or {}, row.get("provider_id")):
            if found[column] is None:
                found[column] = whole(text, bits=32) if column == "gpu_count" else text
        if found["gpu_count"] is None:
            found["gpu_count"] = _advertised_gpus(labels, row.get("capacity") or {})
        found["is_virtual"] = found["is_virtual"] == "true"
        found["roles"] = _roles(labels)
        found["kubelet_minor"] = int(minor[1]) if (minor := _MINOR.match(row.get("kubelet_version") or "")) else None
        return found

    def _findings(self, labels: Entries, annotations: Entries, provider_id: str | None) -> Iterator[tuple[str, str]]:
        for rule, pattern in self._applicable(tuple(labels)):
            if rule.label is not None:
                text = labels.get(rule.label)
            else:
                text = provider_id if rule.annotation is None else annotations.get(rule.annotation)
            if text is None:
                continue
            match = pattern.fullmatch(text) if pattern else None
            if pattern and not match:
                continue
            if rule.value is not None:
                text = match.expand(rule.value) if match and "\\" in rule.value else rule.value
            if text:
                yield rule.column, text.lower() if rule.lower else text


def _advertised_gpus(labels: Entries, capacity: Entries) -> int:
    advertised = next(filter(None, (whole(capacity.get(name), bits=32) for name in _GPUS["resources"])), 0)
    replicas = next(filter(None, (whole(labels.get(key), bits=32) for key in _GPUS["replica_labels"])), 1)
    return -(-max(advertised, 0) // max(replicas, 1))


def _roles(labels: Entries) -> list[str]:
    prefix = _ROLES["prefix"]
    named = [key.removeprefix(prefix) for key in labels if key.startswith(prefix)] + [labels.get(_ROLES["label"])]
    return sorted({_ROLES["aliases"].get(role, role) for role in named if role and role not in _ROLES["not_roles"]})
