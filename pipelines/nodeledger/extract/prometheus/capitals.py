"""Getting back the capitals of label values, which Azure's managed Prometheus does not keep."""

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase, translate

from nodeledger.extract.prometheus.series import Facts, label
from nodeledger.flatten.rules import Rule
from nodeledger.package_data import schema_data

_NOT_LITERAL = re.compile(r"\\.|\[[^\]]*\]|\(\?P<\w+>")
_WORD_WITH_A_CAPITAL = re.compile(r"\w*[A-Z]\w*")
_TELLING = {
    "status_condition": ("condition", "condition type"),
    "spec_taint": ("effect", "taint effect"),
    "status_addresses": ("type", "address type"),
}
"""The metrics with a label whose values Kubernetes itself spells, with that label and its field."""


class Capitals:
    """Changes nothing until a server is seen to lose capitals, since elsewhere `Web` and `web` are two values.

    A *field* is one of the `names` in schemas/capitals.toml, a label of kube_node_info, or the key of a node's label,
    annotation or taint.
    """

    def __init__(self, seen: Iterable[tuple[str, str]], rules: Iterable[Rule], conditions: Iterable[str]) -> None:
        """`seen` has fields with their values in real nodes, and `conditions` has the config's globs of types."""
        data = schema_data("capitals")
        self._usual = {(field, name.lower()): name for field, names in data["names"].items() for name in names}
        self._known = {(field, text.lower()): text for field, text in seen} | self._usual
        self._are_lost = False
        self._patterns: list[tuple[str, list[str], Callable[[str], object]]] = []
        for pattern in (*map(translate, conditions), *data["condition_patterns"]):
            self._add("condition type", pattern)
        for rule in rules:
            for key, pattern in (*(rule.when or {}).items(), *(rule.unless or {}).items()):
                self._add(key, pattern)
            if rule.key and (pattern := rule.count or rule.match):
                self._add(rule.key, pattern, is_whole=not rule.count)

    def _add(self, fields: str, pattern: str, *, is_whole: bool = True) -> None:
        if words := _WORD_WITH_A_CAPITAL.findall(_NOT_LITERAL.sub(" ", pattern)):
            compiled = re.compile(pattern, re.DOTALL)
            self._patterns.append((fields, words, compiled.fullmatch if is_whole else compiled.search))

    def notice(self, facts: Facts) -> None:
        """Look for a sign that the server has lost capitals."""
        for metric, run in facts:
            if metric in _TELLING:
                name, field = _TELLING[metric]
                text = label(run, name)
                self._are_lost |= self._usual.get((field, text.lower()), text) != text

    def __call__(self, field: str, text: str) -> str:
        """A value keeps the first spelling that it is given, because the server's own can vary over time."""
        if not self._are_lost:
            return text
        if (key := (field, text.lower())) not in self._known:
            self._known[key] = self._by_patterns(field, text)
        return self._known[key]

    def _by_patterns(self, field: str, text: str) -> str:
        """The words that a pattern looks for get their capitals, if that makes it match."""
        for fields, words, matches in self._patterns:
            if fnmatchcase(field, fields) and not matches(text):
                spelled = text
                for word in words:
                    spelled = spelled.replace(word.lower(), word)
                text = spelled if matches(spelled) else text
        return text
