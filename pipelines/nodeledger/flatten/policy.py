"""What flattening is told to do: which keys to ignore or redact, and the rules for derived columns."""

import re
from collections.abc import Callable, Iterable
from fnmatch import translate
from functools import lru_cache
from typing import Any

import msgspec
import xxhash

from nodeledger.config import Config, Rule
from nodeledger.resources import schema_data
from nodeledger.warehouse.manifest import KeyLists

FLATTEN_VERSION = 1
"""Raise it whenever the same document would give other rows, so that no fingerprint hides the difference."""
REDACTED = "<redacted>"


def key_lists(config: Config) -> KeyLists:
    return KeyLists(**{name: tuple(getattr(config, name)) for name in KeyLists.__struct_fields__})


def rules_for(config: Config) -> list[Rule]:
    """The user's rules, then the built-in ones."""
    return [*config.rules, *msgspec.convert(schema_data("providers")["rules"], list[Rule])]


class KeyFilter:
    """Applies ignore and redact lists to a map of labels or of annotations."""

    def __init__(self, lists: KeyLists) -> None:
        self.lists = lists
        self._verdicts = {
            "labels": _judge(lists.ignore_labels, lists.redact_labels),
            "annotations": _judge(lists.ignore_annotations, lists.redact_annotations),
        }

    def apply(self, which: str, entries: dict[str, Any]) -> None:
        verdict = self._verdicts[which]
        for key in list(filter(verdict, entries)):
            if verdict(key) == "ignore":
                del entries[key]
            else:
                entries[key] = REDACTED

    def apply_within(self, value: Any) -> None:
        """To every map called labels or annotations, at any depth. A pool declares those of its nodes."""
        for key, inner in value.items() if type(value) is dict else enumerate(value) if type(value) is list else ():
            if key in self._verdicts and type(inner) is dict:
                self.apply(key, inner)
            else:
                self.apply_within(inner)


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
            )
        )
        self.rules = rules
        self.seed = xxhash.xxh3_64_intdigest(msgspec.json.encode([FLATTEN_VERSION, self.keys.lists]))
        """Makes fingerprints from another version or other lists miss."""


def _matcher(globs: Iterable[str]) -> Callable[[str], object]:
    return re.compile("|".join(map(translate, globs)) or "(?!)").match


def _judge(ignore: Iterable[str], redact: Iterable[str]) -> Callable[[str], str | None]:
    ignored, redacted = _matcher(ignore), _matcher(redact)
    return lru_cache(maxsize=1 << 14)(lambda key: "ignore" if ignored(key) else "redact" if redacted(key) else None)
