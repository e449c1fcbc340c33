"""The order of a product's versions, and OSV's events as the ranges that they open and close."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from nodeledger.advisories.products import RPM_DISTRIBUTIONS


class Range(NamedTuple):
    """A bound that is None is not there."""

    introduced: str | None = None
    fixed: str | None = None
    last_affected: str | None = None
    below: str | None = None
    """OSV's `limit`, which ends a range without saying that anything was fixed."""

    def starts_by(self, product: str, version: str) -> bool:
        return self.introduced is None or not is_before(product, version, self.introduced)

    def lasts_until(self, product: str, version: str) -> bool:
        is_past = self.last_affected is not None and is_before(product, self.last_affected, version)
        return not is_past and all(is_before(product, version, end) for end in (self.fixed, self.below) if end)

    def holds(self, product: str, version: str) -> bool:
        return self.starts_by(product, version) and self.lasts_until(product, version)


@lru_cache(1 << 16)
def sort_key(product: str, version: str) -> Any:
    """Raises ValueError if the text is no version."""
    from univers.versions import DebianVersion, RpmVersion, SemverVersion  # Most loads compare none.

    try:
        if product.startswith(("Ubuntu", "Debian")):
            return DebianVersion(version)
        if product.startswith(RPM_DISTRIBUTIONS):
            return RpmVersion(re.sub(r"\.(azl|cm)\d+$", "", version))
        return SemverVersion(version.partition("+")[0])
    except ValueError:
        raise ValueError(f'"{version[:200]}" is not a version of {product}') from None


@lru_cache(1 << 16)
def is_before(product: str, version: str, other: str) -> bool:
    return bool(sort_key(product, version) < sort_key(product, other))


def ranges_of(product: str, events: Sequence[tuple[str, str]]) -> list[Range]:
    """Each event is its kind and its version. They may come in any order."""

    def place(version: str) -> tuple[Any, ...]:
        return (0,) if version == "0" else (1, sort_key(product, version))

    ordered = sorted((event for event in events if event != ("limit", "*")), key=lambda event: place(event[1]))
    limits = [version for kind, version in ordered if kind == "limit"]
    below = limits[-1] if limits and ("limit", "*") not in events else None
    found, opened = [], None
    for _, together in groupby(ordered, key=lambda event: place(event[1])):
        at = dict(together)
        if "introduced" in at and opened:
            continue  # One range ends where the next begins.
        if "introduced" in at:
            if "fixed" in at:
                continue  # It was never there, as Debian says with a fix at 0.
            opened = Range(None if at["introduced"] == "0" else at["introduced"], below=below)
        if opened and (end := next((kind for kind in ("fixed", "last_affected") if kind in at), None)):
            found.append(opened._replace(**{end: at[end]}))
            opened = None
    return [*found, opened] if opened else found
