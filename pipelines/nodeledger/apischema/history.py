"""The Node's fields in each Kubernetes version, from the catalog that scripts/generate_node_api.py writes."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Literal, NamedTuple

import msgspec

from nodeledger.errors import UsageError
from nodeledger.package_data import schema_text


class Field(msgspec.Struct, frozen=True):
    type: str
    digest: str | None
    """Of the description. None where the client has none, as for every nested object from 1.15."""


class Catalog(msgspec.Struct, frozen=True):
    releases: dict[str, str]
    """Each Kubernetes version, oldest first, with the release of the client that mirrors it."""
    fields: dict[str, dict[str, Field | None]]
    """Each path, as it became in every version that changed it. None is its removal."""


class Change(NamedTuple):
    version: str
    change: Literal["added", "removed", "described"]
    path: str


@cache
def catalog() -> Catalog:
    return msgspec.json.decode(schema_text("node_api.json"), type=Catalog)


def changes(first: str | None = None, last: str | None = None) -> list[Change]:
    """What each version from `first` to `last`, both included, changed. A subtree counts once, at its root."""
    oldest, *versions = catalog().releases
    low, high = _number(first or oldest), _number(last or versions[-1])
    if first and last and low > high:
        raise UsageError(f"--from {first} is after --to {last}.")
    wanted = {version for version in versions if low <= _number(version) <= high}
    if not wanted:
        raise UsageError(f"no version is in that range. The catalog has {versions[0]} to {versions[-1]}.")
    found = []
    for (_, before), (version, after) in pairwise(_states()):
        if version in wanted:
            found += [Change(version, "added", path) for path in _roots(after.keys() - before.keys())]
            found += [Change(version, "removed", path) for path in _roots(before.keys() - after.keys())]
            for path in sorted(before.keys() & after.keys()):
                old, new = before[path].digest, after[path].digest
                if old and new and old != new:
                    found.append(Change(version, "described", path))
    return found


def _states() -> Iterator[tuple[str, dict[str, Field]]]:
    state: dict[str, Field | None] = {}
    for version in catalog().releases:
        state |= {path: history[version] for path, history in catalog().fields.items() if version in history}
        yield version, {path: field for path, field in state.items() if field}


def _roots(paths: set[str]) -> list[str]:
    return sorted(path for path in paths if path.rpartition(".")[0] not in paths)


def _number(version: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"v?(\d{1,4})\.(\d{1,4})(?:[-+.].*)?", version.strip())):
        raise UsageError(f'"{version}" is not a Kubernetes version. Write it like 1.29.')
    return int(match[1]), int(match[2])
