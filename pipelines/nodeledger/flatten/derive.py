"""The derived columns of `nodes`, each a pure function of its node. schemas/providers.toml has the rules."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple, get_args

from nodeledger.flatten.content import Json
from nodeledger.flatten.quantities import whole
from nodeledger.flatten.rules import COUNTS, Rule, RuleColumn
from nodeledger.package_data import schema_data

_MINOR = re.compile(r"v?1\.(\d{1,6})(?!\d)", re.ASCII)  # As the macro kubernetes_minor.
_COLUMNS = get_args(RuleColumn)
_ROLES = schema_data("providers")["roles"]

INPUTS = ["labels", "annotations", "capacity", "provider_id", "kubelet_version"]
"""The columns that the derived ones are found from. A row may also have "taints", a map of key to value."""

Keys = tuple[str, ...]
Entries = Mapping[str, str | None]
Test = tuple[Keys, re.Pattern[str]]
"""Passed if the value of any of the keys matches."""


class _Fitted(NamedTuple):
    """A rule, with the keys that its globs find on some node."""

    rule: Rule
    source: str
    keys: Keys
    pattern: re.Pattern[str] | None
    when: list[Test]
    unless: list[Test]


class Deriver:
    def __init__(self, rules: list[Rule]) -> None:
        @lru_cache(maxsize=1 << 10)  # The nodes of a pool have the same keys.
        def applicable(labels: Keys, annotations: Keys, resources: Keys, taints: Keys) -> list[_Fitted]:
            keys = {"label": labels, "annotation": annotations, "resource": resources, "taint": taints}
            return [fitted for rule in rules if (fitted := _fit(rule, keys))]

        self._applicable = applicable

    def __call__(self, row: Json) -> Json:
        """The derived columns for a row that has the INPUTS."""
        labels, annotations, taints = row.get("labels") or {}, row.get("annotations") or {}, row.get("taints") or {}
        resources = {name: text for name, text in (row.get("capacity") or {}).items() if (whole(text) or 0) > 0}
        sources = {"label": labels, "annotation": annotations, "resource": resources, "taint": taints, "column": row}
        found: Json = {}
        for rule, source, keys, pattern, when, unless in self._applicable(
            *map(tuple, (labels, annotations, resources, taints))
        ):
            if rule.column in found:
                continue
            if when or unless:
                entries = annotations | labels | resources
                if not all(_passes(test, entries) for test in when) or any(_passes(test, entries) for test in unless):
                    continue
            texts = [text for key in keys if (text := _read(rule, pattern, sources[source].get(key))) is not None]
            if texts and rule.unknown:
                found[rule.column] = None
            elif rule.column in COUNTS:
                if (count := _count(rule, texts, labels)) is not None:
                    found[rule.column] = count
            elif any(texts):
                found[rule.column] = next(filter(None, texts))
        found.setdefault("gpu_count", 0)
        found.setdefault("accelerator_count", None if found.get("accelerator_type") else 0)
        found["is_virtual"] = found.get("is_virtual") == "true"
        found["roles"] = _roles(labels)
        found["kubelet_minor"] = int(minor[1]) if (minor := _MINOR.match(row.get("kubelet_version") or "")) else None
        return dict.fromkeys(_COLUMNS) | found


def _fit(rule: Rule, keys: Mapping[str, Keys]) -> _Fitted | None:
    """None if the rule cannot apply to a node with these keys."""
    source = next((source for source in keys if getattr(rule, source) is not None), "column")
    column = "kubelet_version" if rule.provider_id is None else "provider_id"
    if not (read := (column,) if rule.key is None else _matching(rule.key, keys[source])):
        return None
    others = (*keys["label"], *keys["annotation"], *keys["resource"])
    when, unless = (
        [(_matching(glob, others), re.compile(pattern, re.DOTALL)) for glob, pattern in (tests or {}).items()]
        for tests in (rule.when, rule.unless)
    )
    if not all(found for found, _ in when):
        return None
    return _Fitted(rule, source, read, re.compile(rule.pattern) if rule.pattern else None, when, unless)


def _matching(glob: str, keys: Iterable[str]) -> Keys:
    if not any(mark in glob for mark in "*?["):
        return (glob,) if glob in keys else ()
    return tuple(sorted(key for key in keys if fnmatchcase(key, glob)))


def _passes(test: Test, entries: Entries) -> bool:
    keys, pattern = test
    return any(pattern.fullmatch(entries[key] or "") for key in keys)


def _read(rule: Rule, pattern: re.Pattern[str] | None, text: str | None) -> str | None:
    match = pattern.fullmatch(text) if pattern and text is not None else None
    if text is None or (pattern and not match):
        return None
    if match and rule.value == r"\1":  # The usual case, and `expand` is slow.
        text = match[1] or ""
    elif rule.value is not None:
        text = match.expand(rule.value) if match and "\\" in rule.value else rule.value
    return text.lower() if rule.lower else text


def _count(rule: Rule, texts: list[str], labels: Entries) -> int | None:
    amounts = [len(re.findall(rule.count, text)) or None if rule.count else whole(text, bits=32) for text in texts]
    if not amounts or None in amounts:
        return None
    total = sum(filter(None, amounts if rule.value is None else amounts[:1]))
    replicas = next(filter(None, (whole(labels.get(key), bits=32) for key in rule.shared_by)), 1)
    cards, remainder = divmod(-(-total // max(replicas, 1)), rule.per)
    return None if remainder or not 0 <= cards < 1 << 31 else cards


def _roles(labels: Entries) -> list[str]:
    prefix = _ROLES["prefix"]
    named = [key.removeprefix(prefix) for key in labels if key.startswith(prefix)] + [labels.get(_ROLES["label"])]
    return sorted({_ROLES["aliases"].get(role, role) for role in named if role and role not in _ROLES["not_roles"]})
