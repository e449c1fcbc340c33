"""What flattening is told to do: which keys to ignore or redact, and the rules for derived columns."""

import re
from collections.abc import Callable, Iterable
from fnmatch import translate
from functools import lru_cache
from typing import Any

import msgspec
import xxhash

from nodeledger.flatten.rules import Rule
from nodeledger.package_data import schema_data

FLATTEN_VERSION = 2
"""Raise it whenever the same document would give other rows, so that no fingerprint hides the difference."""
REDACTED = "<redacted>"


class KeyLists(msgspec.Struct, frozen=True):
    """Globs over label and annotation keys."""

    ignore_labels: tuple[str, ...] = ()
    ignore_annotations: tuple[str, ...] = ()
    redact_labels: tuple[str, ...] = ()
    redact_annotations: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()


class KeyFilter:
    """Applies ignore and redact lists to a map of labels or of annotations, or to a selector over labels.

    A selector that loses a key selects more. So it loses only those of `scrubbed`, and keeps the ones that are noise.
    """

    def __init__(self, lists: KeyLists, scrubbed: Iterable[str] = ()) -> None:
        self.lists = lists
        self._verdicts = {
            "labels": _judge(lists.ignore_labels, lists.redact_labels),
            "annotations": _judge(lists.ignore_annotations, lists.redact_annotations),
            "nodeSelector": _judge(scrubbed, lists.redact_labels),
        }

    def apply(self, which: str, entries: dict[str, Any]) -> None:
        verdict = self._verdicts[which]
        for key in list(filter(verdict, entries)):
            if verdict(key) == "ignore":
                del entries[key]
            else:
                entries[key] = REDACTED

    def apply_within(self, value: Any) -> None:
        """To every map of labels or annotations and every selector, at any depth. A pool declares its nodes'."""
        for key, inner in value.items() if type(value) is dict else enumerate(value) if type(value) is list else ():
            if key in self._verdicts and type(inner) is dict:
                self.apply(key, inner)
            elif key == "requirements" and type(inner) is list:
                self._apply_to_requirements(inner)
            else:
                self.apply_within(inner)

    def _apply_to_requirements(self, requirements: list[Any]) -> None:
        for each in list(requirements):
            is_keyed = type(each) is dict and type(each.get("key")) is str
            verdict = self._verdicts["nodeSelector"](each["key"]) if is_keyed else None
            if verdict == "ignore":
                requirements.remove(each)
            elif verdict and each.get("values"):
                each["values"] = [REDACTED]


class Policy:
    def __init__(self, keys: KeyLists, rules: list[Rule], scrubbed: KeyLists | None = None) -> None:
        defaults, kept = schema_data("providers")["keys"], _matcher(keys.keep)
        self.keys = KeyFilter(
            KeyLists(
                **{
                    name: (
                        *(key for key in (*defaults.get(name, ()), *getattr(scrubbed, name, ())) if not kept(key)),
                        *getattr(keys, name),
                    )
                    for name in KeyLists.__struct_fields__
                    if name != "keep"
                }
            ),
            scrubbed=(key for key in (scrubbed.ignore_labels if scrubbed else ()) if not kept(key)),
        )
        self.rules = rules
        self.seed = xxhash.xxh3_64_intdigest(msgspec.json.encode([FLATTEN_VERSION, self.keys.lists]))
        """Makes fingerprints from another version or other lists miss."""


def _matcher(globs: Iterable[str]) -> Callable[[str], object]:
    return re.compile("|".join(map(translate, globs)) or "(?!)").match


def _judge(ignore: Iterable[str], redact: Iterable[str]) -> Callable[[str], str | None]:
    ignored, redacted = _matcher(ignore), _matcher(redact)
    return lru_cache(maxsize=1 << 14)(lambda key: "ignore" if ignored(key) else "redact" if redacted(key) else None)
