"""An OSV record as rows of advisory_records and advisory_ranges."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Raw, Struct

from nodeledger.advisories.orders import Range, ranges_of, sort_key
from nodeledger.advisories.products import component_of, product_of, with_series
from nodeledger.advisories.severity import Rating, from_ratings, from_word, worst
from nodeledger.flatten.fields import dig
from nodeledger.times import parse_time

_NULL = Raw(b"null")
_EVENTS = ("introduced", "fixed", "last_affected", "limit")
_ON_WINDOWS = re.compile(r"\bon Windows\b|\bWindows (?:worker )?(?:node|container|host)s?\b")
_ELSEWHERE_TOO = re.compile(
    r"linux|unix|non-windows|except|other than|\bnot on\b|(?:and|or|including) (?:on )?windows", re.I
)


class _Package(Struct):
    ecosystem: str
    name: str


class _Events(Struct):
    type: str
    events: list[dict[str, str]]


class _Affected(Struct):
    """What is raw is read only for a package that is kept."""

    package: _Package | None = None
    severity: list[Rating] | None = None
    ranges: Raw = _NULL
    versions: Raw = _NULL
    ecosystem_specific: Raw = _NULL
    database_specific: Raw = _NULL


class _Record(Struct):
    id: Annotated[str, Meta(pattern=r"^\S+$", max_length=200)]
    modified: datetime
    published: datetime | None = None
    withdrawn: datetime | None = None
    aliases: list[str] | None = None
    upstream: list[str] | None = None
    summary: str | None = None
    severity: list[Rating] | None = None
    affected: list[_Affected] | None = None
    database_specific: Raw = _NULL


class _Import(Struct):
    goos: list[str] | None = None


class _OfGo(Struct):
    imports: list[_Import] | None = None


class _Cve(Struct):
    id: str
    severity: list[Rating] | None = None


class _Cves(Struct):
    cves: list[_Cve] | None = None


class _OfUbuntu(Struct):
    cves_map: _Cves | None = None


class Record(NamedTuple):
    """A row of advisory_records, less what only the warehouse can say."""

    record_id: str
    aliases: list[str]
    upstream: list[str]
    summary: str | None
    severity: str | None
    published_at: datetime | None
    modified_at: datetime
    withdrawn_at: datetime | None


class Affected(NamedTuple):
    """A row of advisory_ranges."""

    record_id: str
    component: str
    product: str
    package: str
    introduced: str | None
    fixed: str | None
    last_affected: str | None
    below: str | None
    operating_system: str | None
    severity: str | None


def read_record(text: bytes | Raw) -> tuple[Record, list[Affected]] | None:
    """None if it names no package and is not withdrawn, as a line of an index does. Raises ValueError if it is bad."""
    record = msgspec.json.decode(text, type=_Record)
    if not (record.affected or record.withdrawn):
        return None
    kept = [
        (product, each.package.name, each)
        for each in (() if record.withdrawn else record.affected or ())
        if each.package and (product := product_of(each.package.ecosystem, each.package.name))
    ]
    severity = None
    if kept:
        word = dig(msgspec.json.decode(record.database_specific), "severity")
        severity = from_ratings(record.severity or ()) or from_word(word)
    summary = (record.summary or "").strip()
    is_for_windows = bool(_ON_WINDOWS.search(summary)) and not _ELSEWHERE_TOO.search(summary)
    rows, upstream = list[Affected](), set(record.upstream or ())
    for product, package, entry in kept:
        cves, fixed_severity = _cves_fixed(bytes(entry.database_specific))
        upstream.update(cves)
        own = from_ratings(entry.severity or ()) or severity or fixed_severity
        component = component_of(product)
        systems = {None} if component == "kernel" else _systems(entry) or {"windows" if is_for_windows else None}
        if systems := systems & {"linux", "windows", None}:
            system = None if len(systems) > 1 else systems.pop()
            for name, each in _ranges(product, package, bytes(entry.ranges), bytes(entry.versions)):
                rows.append(Affected(record.id, component, name, package, *each, system, own))
    aliases = set(record.aliases or ())
    # Older notices of distributions list as aliases the many flaws that one update fixes.
    if any(row.component == "kernel" for row in rows) and sum(name.startswith("CVE-") for name in aliases) > 1:
        aliases, upstream = set(), upstream | aliases
    times = record.published, record.modified, record.withdrawn
    published, modified, withdrawn = (time and parse_time(time) for time in times)
    assert modified
    return Record(
        record.id,
        sorted(aliases - {record.id, ""}),
        sorted(upstream),
        summary or None,
        worst(row.severity for row in rows),
        if_known(published),
        modified,
        withdrawn,
    ), list(dict.fromkeys(rows))


def if_known(time: datetime | None) -> datetime | None:
    """Go writes the year 1 for none."""
    return time if time and time.year > 1970 else None


def _systems(entry: _Affected) -> set[str | None]:
    """Empty if the entry is for any."""
    given = msgspec.json.decode(entry.ecosystem_specific, type=_OfGo | None)
    lists: list[Any] = [each.goos for each in (given and given.imports) or ()]
    return set().union(*lists) if all(lists) else set()


@lru_cache(16)
def _cves_fixed(details: bytes) -> tuple[tuple[str, ...], str | None]:
    """An Ubuntu notice has no severity of its own. It repeats this list for each package."""
    given = msgspec.json.decode(details, type=_OfUbuntu | None)
    cves = (given and given.cves_map and given.cves_map.cves) or []
    return tuple(cve.id for cve in cves), worst(from_ratings(cve.severity or ()) for cve in cves)


@lru_cache(1 << 15)
def _ranges(product: str, package: str, ranges: bytes, versions: bytes) -> tuple[tuple[str, Range], ...]:
    """With each product that they are of. Thousands of a distribution's records have the same."""
    given = msgspec.json.decode(ranges, type=list[_Events] | None) or []
    listed = [_as_released(package, each) for each in msgspec.json.decode(versions, type=list[str] | None) or []]
    found = [span for each in given if each.type != "GIT" for span in ranges_of(product, [*_events(package, each)])]
    if given and not listed and all(each.type == "GIT" for each in given):
        found = [Range()]  # Commits say nothing of versions, so none is ruled out.
    for version in listed:
        sort_key(product, version)
    found += [
        Range(each, last_affected=each) for each in listed if not any(span.holds(product, each) for span in found)
    ]
    named = [*listed, *(end for span in found for end in (span.fixed, span.last_affected) if end)]
    return tuple((name, span) for name in with_series(product, package, named) for span in found)


def _events(package: str, given: _Events) -> Iterator[tuple[str, str]]:
    if not any("introduced" in event for event in given.events):
        raise ValueError(f"a range of {package} has no event introduced")
    for kind, version in (pair for event in given.events for pair in event.items()):
        if kind not in _EVENTS:
            raise ValueError(f'a range of {package} has the event "{kind[:200]}", which OSV does not know')
        yield kind, _as_released(package, version)


def _as_released(package: str, version: str) -> str:
    """As a Go module, the kubelet 1.28.3 is 0.28.3."""
    version = version.strip().removeprefix("v").removesuffix("+incompatible")
    return re.sub(r"^0\.(?=[1-9])", "1.", version) if package == "k8s.io/kubelet" else version
