"""Getting back the keys and resource names whose punctuation kube-state-metrics turned into underscores."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from nodeledger.flatten.policy import REDACTED, KeyLists
from nodeledger.flatten.rules import Rule
from nodeledger.package_data import schema_data

_NOT_IN_A_NAME = re.compile(r"[^a-zA-Z0-9_]")
_GLOB_TEXT = re.compile(r"(\[[^\]]+\]|[*?])|[^[*?]+")
_CAMEL_CASE = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_STANDARD = (
    "kubernetes.io/arch",
    "kubernetes.io/hostname",
    "kubernetes.io/os",
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/os",
    "ephemeral-storage",
    *(f"hugepages-{size}" for size in ("64Ki", "2Mi", "32Mi", "1Gi")),
)
_PREFIXES = ("hugepages-", "attachable-volumes-", "nvidia.com/mig-")


class Names:
    """A name that nothing here explains stays as the metric spells it."""

    def __init__(self, known: Iterable[str]) -> None:
        """Of two known names that are spelled alike in a metric, the first is taken."""
        self._known: dict[str, str] = {}
        for name in (*known, *_STANDARD):
            for spelling in _spellings(_NOT_IN_A_NAME.sub("_", name)):
                self._known.setdefault(spelling, name)

    def __call__(self, spelled: str) -> str:
        if spelled in self._known:
            return self._known[spelled]
        for prefix in _PREFIXES:
            if spelled.startswith(_NOT_IN_A_NAME.sub("_", prefix)):
                return prefix + spelled[len(prefix) :].replace("_", "." if "mig" in prefix else "-")
        return spelled


def _spellings(plain: str) -> tuple[str, ...]:
    """Resources and older releases' keys keep their capitals, except on Azure. Newer releases split the words."""
    return plain, _CAMEL_CASE.sub("_", plain).lower(), plain.lower()


def rule_names(rules: Iterable[Rule]) -> Iterator[str]:
    """Every key and resource that a derived column can come from."""

    def texts(value: Any) -> Iterator[str]:
        if isinstance(value, str) and "/" in value:
            yield value
        for inner in (*value, *value.values()) if isinstance(value, dict) else value if isinstance(value, list) else ():
            yield from texts(inner)

    yield from (key for rule in rules for key in rule.keys)
    yield from schema_data("providers")["matched_by_globs"]
    yield from texts(schema_data("providers"))


@lru_cache(maxsize=1 << 14)
def is_spelling_of(name: str, glob: str) -> bool:
    """Whether a name is how a metric would spell a key that the glob matches."""
    plain = _GLOB_TEXT.sub(lambda part: part[1] or _NOT_IN_A_NAME.sub("_", part[0]), glob)
    return not _NOT_IN_A_NAME.search(name) and any(fnmatchcase(name, spelling) for spelling in _spellings(plain))


def hidden(entries: dict[str, str], which: str, lists: KeyLists) -> dict[str, str]:
    """Labels or annotations, less what the lists hide. A load would not know the keys that kept their underscores."""

    def is_listed(name: str, action: str) -> bool:
        return any(is_spelling_of(name, glob) for glob in getattr(lists, f"{action}_{which}"))

    return {
        name: REDACTED if is_listed(name, "redact") else value
        for name, value in entries.items()
        if not is_listed(name, "ignore")
    }
