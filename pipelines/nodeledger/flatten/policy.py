"""What flattening is told to do: which keys to ignore or redact, and the rules for derived columns."""

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase, translate
from functools import lru_cache
from typing import Any

import msgspec
import xxhash

from nodeledger.flatten.rules import Rule
from nodeledger.package_data import schema_data

FLATTEN_VERSION = 3
"""Raise it whenever the same document would give other rows, so that no fingerprint hides the difference."""
REDACTED = "<redacted>"
_KEYED_LISTS = ("requirements", "matchExpressions", "taints", "taint", "startupTaints", "tolerations")
"""Each of their elements has a `key`, and a `value` or `values`."""


class KeyLists(msgspec.Struct, frozen=True):
    """Globs over label and annotation keys."""

    ignore_labels: tuple[str, ...] = ()
    ignore_annotations: tuple[str, ...] = ()
    redact_labels: tuple[str, ...] = ()
    redact_annotations: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()


class KeyFilter:
    """Applies ignore and redact lists to a map of labels or of annotations, to a selector over labels, or to taints.

    A selector that loses a key selects more, and so does a node that loses a taint. So those lose only the keys of
    `scrubbed`, and keep the ones that are noise.
    """

    def __init__(self, lists: KeyLists, scrubbed: Iterable[str] = ()) -> None:
        self.lists, self.scrubbed = lists, tuple(scrubbed)
        self._verdicts = {
            "labels": _judge(lists.ignore_labels, lists.redact_labels),
            "annotations": _judge(lists.ignore_annotations, lists.redact_annotations),
            **dict.fromkeys(("nodeSelector", "matchLabels", "taints"), _judge(self.scrubbed, lists.redact_labels)),
        }

    def apply(self, which: str, entries: dict[str, Any]) -> None:
        verdict = self._verdicts[which]
        for key in list(filter(verdict, entries)):
            if verdict(key) == "ignore":
                del entries[key]
            elif entries[key] or which != "taints":
                entries[key] = REDACTED

    def apply_within(self, value: Any) -> None:
        """To every map of labels or annotations, selector and taint, at any depth. A pool declares its nodes'."""
        for key, inner in value.items() if type(value) is dict else enumerate(value) if type(value) is list else ():
            if key in self._verdicts and type(inner) is dict and type(inner.get("nodeSelectorTerms")) is not list:
                self.apply(key, inner)
            elif key in _KEYED_LISTS and type(inner) is list:
                self._apply_to_list(inner)
            else:
                self.apply_within(inner)

    def _apply_to_list(self, elements: list[Any]) -> None:
        for each in list(elements):
            is_keyed = type(each) is dict and type(each.get("key")) is str
            verdict = self._verdicts["taints"](each["key"]) if is_keyed else None
            if verdict == "ignore":
                elements.remove(each)
            elif verdict:
                hidden = {"value": REDACTED, "values": [REDACTED]}
                each.update({field: hidden[field] for field in hidden if each.get(field)})


class Policy:
    def __init__(self, keys: KeyLists, rules: list[Rule], scrubbed: KeyLists | None = None) -> None:
        self.keys = _key_filter(schema_data("providers")["keys"], keys, scrubbed or KeyLists())
        self.rules = rules
        self.seed = xxhash.xxh3_64_intdigest(
            msgspec.json.encode([FLATTEN_VERSION, self.keys.lists, self.keys.scrubbed])
        )
        """Makes fingerprints from another version or other lists miss."""


def secret_keys(keys: KeyLists, scrubbed: KeyLists) -> KeyFilter:
    """What must not be written anywhere. Keys that are only noise are left to the load, which may keep them."""
    defaults = {name: globs for name, globs in schema_data("providers")["keys"].items() if name.startswith("redact")}
    return _key_filter(defaults, msgspec.structs.replace(keys, ignore_labels=(), ignore_annotations=()), scrubbed)


def still_redacting(had: KeyLists, given: KeyLists) -> KeyLists:
    """A stored secret cannot be taken back, so only `keep` ends a redaction, and a config that omits it does not."""

    def merged(before: tuple[str, ...], named: tuple[str, ...]) -> tuple[str, ...]:
        left = (glob for glob in before if glob in named or not any(fnmatchcase(glob, kept) for kept in given.keep))
        return tuple(dict.fromkeys([*left, *named]))

    return msgspec.structs.replace(
        given,
        redact_labels=merged(had.redact_labels, given.redact_labels),
        redact_annotations=merged(had.redact_annotations, given.redact_annotations),
    )


def _key_filter(defaults: dict[str, list[str]], keys: KeyLists, scrubbed: KeyLists) -> KeyFilter:
    kept = _matcher(keys.keep)

    def globs(name: str) -> tuple[str, ...]:
        unasked = (*defaults.get(name, ()), *getattr(scrubbed, name))
        return (*(glob for glob in unasked if not kept(glob)), *getattr(keys, name))

    lists = KeyLists(**{name: globs(name) for name in KeyLists.__struct_fields__ if name != "keep"})
    return KeyFilter(lists, scrubbed=(glob for glob in scrubbed.ignore_labels if not kept(glob)))


def _matcher(globs: Iterable[str]) -> Callable[[str], object]:
    return re.compile("|".join(map(translate, globs)) or "(?!)").match


def _judge(ignore: Iterable[str], redact: Iterable[str]) -> Callable[[str], str | None]:
    ignored, redacted = _matcher(ignore), _matcher(redact)
    return lru_cache(maxsize=1 << 14)(lambda key: "ignore" if ignored(key) else "redact" if redacted(key) else None)
