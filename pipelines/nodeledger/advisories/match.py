"""Whether a range of an advisory holds a node's version, and whether that is certain."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from nodeledger.advisories.orders import Range, sort_key
from nodeledger.advisories.products import WHOLE_PROJECT, Reading, Software, read, series_in

VERSION = 1
"""Raise it when a change here or in products.py can alter a match, so that every version is matched again."""
_UPLOAD = re.compile(r"(?<=-)(\d+)\..*")
_MINOR_RELEASE = re.compile(r"\.el\d+(?:_\d+)?")


class Candidate(NamedTuple):
    """What any number of records say of one product."""

    product: str
    package: str
    range: Range
    operating_system: str | None


class Match(NamedTuple):
    candidate: Candidate
    reason: str | None
    """Why it is not certain."""


def matches(software: Software, candidates: Sequence[Candidate]) -> list[Match]:
    """Those of its products' candidates that may hold it. The last is the most certain, with the latest fix."""
    reading = read(software)
    if any(each.product.startswith("Ubuntu") and series_in(each.package) for each in candidates):
        candidates = [each for each in candidates if series_in(each.package)]  # The plain package has moved on.
    found = [
        Match(each, "; ".join(doubts) or None)
        for each in candidates
        if (doubts := _doubts(software, reading, each)) is not None
    ]

    def rank(match: Match) -> tuple[object, ...]:
        product, package, span, _ = match.candidate
        fix = (sort_key(product, span.fixed),) if span.fixed else ()
        return not match.reason, fix, package not in WHOLE_PROJECT, match.reason or "", span.fixed or ""

    return sorted(found, key=rank)


def _doubts(software: Software, reading: Reading, candidate: Candidate) -> list[str] | None:
    """None if it is ruled out."""
    product, package, span, system = candidate
    if system and software.platform not in (system, "unknown"):
        return None
    if product.startswith("Ubuntu"):  # A node reports 5.15.0-1068.74 without the .74.
        span = Range(*(bound and _UPLOAD.sub(r"\1", bound) for bound in span))
    low, high = reading.lowest, reading.highest
    if low and high and not (span.lasts_until(product, low) and span.starts_by(product, high)):
        return None
    is_held = low and high and span.holds(product, low) and span.holds(product, high)
    doubts = {
        "the node's version cannot be compared": not is_held,
        f"the record is for {system}, and the node's system is unknown": system and software.platform == "unknown",
        "the record is for all of Kubernetes": package in WHOLE_PROJECT,
        "the range has no fix and no last affected version": not (span.fixed or span.last_affected),
        "a provider's build may have a backport": reading.is_providers_build,
        "the fix is for another minor release, and may have a backport": product.startswith("Red Hat")
        and span.fixed
        and _MINOR_RELEASE.findall(span.fixed) != _MINOR_RELEASE.findall(software.version),
    }
    return [doubt for doubt, is_so in doubts.items() if is_so]
