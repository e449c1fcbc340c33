"""Versions and ranges of them as advisories write them. The macro compare_software does the comparing."""

import re
from collections.abc import Iterable

from nodeledger.errors import UsageError
from nodeledger.warehouse.engine import literal

_VERSION = r"v?\d+(?:\.\d+)*(?:[-+~.]?[A-Za-z0-9_]+(?:[-+~.][A-Za-z0-9_]+)*)?"
_BOUND = re.compile(r"\s*(>=|<=|==|!=|>|<|=|)\s*([^\s,<>=!]+)\s*,?")
_WILDCARD = re.compile(r"\.[xX]\b")
_DASHED = re.compile(r"v?(\d+)((?:\.\d+)+)-v?(\d+)((?:\.\d+)+)")
_NUMBERS = re.compile(r"(?:^|[^\w.])v?(\d+(?:\.\d+)+(?:-\d+(?:\.\d+)*\b)?|\d+\b)")
_EXAMPLE = "Write it like '>=1.7.0,<1.7.29', and give --affected once for each branch."
_SIGNS = {"<": [-1], "<=": [-1, 0], "=": [0], "!=": [-1, 1], ">=": [0, 1], ">": [1]}
_LONGEST = 100
_MOST_BOUNDS = 200


def check_below(text: str) -> None:
    """A name may come with the version, as in `containerd://1.7.29` or `Ubuntu 22.04`."""
    if not _NUMBERS.search(text):
        raise UsageError(f'--below takes a version such as 5.15 or v1.29.3, not "{text}".')
    words = [word for word in text.split() if _NUMBERS.search(word)]
    if len(words) > 1 or re.search(r"[<>=!,;|^*\u2013]|^\s*~|\.\.", text) or _hides_a_range(words[0]):
        raise UsageError(
            f'--below takes one version, and "{text}" is a range. For ranges, use "report exposure" with '
            "--affected '>=1.7.0,<1.7.29'."
        )


def bounds_list(ranges: Iterable[str]) -> str:
    """A SQL list of the bounds, each with the number of its range and the results of a comparison that meet it."""
    branches = [_bounds(branch) for text in ranges for branch in text.split("||")]
    if sum(map(len, branches)) > _MOST_BOUNDS:
        raise UsageError(f"--affected takes {_MOST_BOUNDS} bounds at most.")
    structs = (
        f"{{branch: {number}, bound: {literal(version)}, signs: {_SIGNS[operator]}}}"
        for number, bounds in enumerate(branches)
        for operator, version in bounds
    )
    return f"[{', '.join(structs)}]::struct(branch int, bound varchar, signs int[])[]"


def _bounds(text: str) -> list[tuple[str, str]]:
    bounds = [(operator.replace("==", "=") or "=", version) for operator, version in _BOUND.findall(text)]
    is_plain = all(
        len(version) <= _LONGEST and re.fullmatch(_VERSION, version) and not _hides_a_range(version)
        for _, version in bounds
    )
    if not bounds or not is_plain or _BOUND.sub("", text).strip():
        raise UsageError(f'"{text}" is not a range of versions. {_EXAMPLE}')
    lows, highs, exact = ([version for operator, version in bounds if operator[0] == sign] for sign in "><=")
    if len(lows) > 1 or len(highs) > 1 or (exact and len(bounds) > 1):
        raise UsageError(f'"{text}" is more than one range: a comma means "and". {_EXAMPLE}')
    if lows and highs:
        low, high = _numbers(lows[0]), _numbers(highs[0])
        is_open = any(operator in "<>" for operator, _ in bounds)
        if low[: len(high)] > high or (lows == highs and is_open):
            raise UsageError(f'No version is in "{text}": it ends before it starts. {_EXAMPLE}')
    return bounds


def _numbers(version: str) -> list[int]:
    found = _NUMBERS.search(version)
    return [int(part) for part in re.split(r"[.-]", found[1])] if found else []


def _hides_a_range(version: str) -> bool:
    """`1.7.x` and `1.7.0-1.7.29` are ranges, where the kernel `5.14.0-427.13.1` is one version."""
    if dashed := _DASHED.fullmatch(version):
        return dashed[2].count(".") == dashed[4].count(".") and int(dashed[3]) - int(dashed[1]) in (0, 1)
    return bool(_WILDCARD.search(version))
