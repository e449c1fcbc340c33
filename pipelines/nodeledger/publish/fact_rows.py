"""The queries that give a fact's rows as its files hold them. The catch-up writes them, and `verify` compares them."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from itertools import pairwise
from math import ceil
from typing import NamedTuple

from nodeledger.kinds import default_kinds
from nodeledger.publish.fact_windows import Record, Window
from nodeledger.times import utc_midnight
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import timestamp
from nodeledger.warehouse.facts import END, Fact, grouped, is_among, narrowed
from nodeledger.warehouse.manifest import Manifest

_ROWS_AT_ONCE = 1_500_000
"""Of the history that a fact reads. A longer window is worked out in parts, which bounds the memory."""


class Part(NamedTuple):
    query: str
    condition: str
    """That a stored row is one that the query stands for."""


def parts(
    manifest: Manifest, fact: Fact, windows: Mapping[str, Window], records: Mapping[str, Record]
) -> Iterator[Part]:
    if not fact.time:
        yield Part(f"select {fact.stored} from {fact.name}", "true")
        return
    if fact.joins and not manifest.has_rows(fact.joins):
        return
    windows = {name: each for name, each in windows.items() if name in records and _has_time(fact, each, records[name])}
    for since, clusters in grouped({name: window.since for name, window in windows.items()}):
        own = {name: windows[name] for name in clusters}
        stop = END if fact.begins else max(min(window.stop, window.until) for window in own.values())
        cuts = _cuts(manifest, fact, max(since, min(records[name].first_at for name in clusters)), stop)
        for low, high in pairwise([since, *cuts, stop]):
            query = f"from computed_{fact.name}({timestamp(low)}, {timestamp(high)})"
            if len(clusters) < len(records):
                query = narrowed(query, catalog.histories_of(fact), {*clusters, *manifest.facts.linked})
            condition = is_within(fact, own) + ("" if fact.begins else f" and {_between(fact, low, high)}")
            yield Part(f"select {fact.stored} from ({_as_stored(fact, query, own)}) where {condition}", condition)


def _has_time(fact: Fact, window: Window, record: Record) -> bool:
    """Only Events tell of a time before a cluster's first attempt."""
    reaches_back = record.has_events and fact.follows("Event")
    has_rows = window.since < window.until or bool(fact.begins)  # An open period is in every window.
    return has_rows and (record.first_at < window.until or reaches_back)


def is_within(fact: Fact, windows: Mapping[str, Window]) -> str:
    """The condition that a row is in its cluster's window, as every open period is."""
    tests = (
        f"({is_among(names)} and coalesce({_between(fact, window.since, window.stop)}, true))"
        for window, names in _alike(windows).items()
    )
    return f"({' or '.join(tests) or 'false'})"


def _as_stored(fact: Fact, query: str, windows: Mapping[str, Window]) -> str:
    """What lies beyond a cluster's last finished day is left out, so a period that ends there is still open."""
    if fact.is_summary:
        return query
    cases = " ".join(
        f"when {is_among(names)} then {timestamp(window.until)}" for window, names in _alike(windows).items()
    )
    until = f"case {cases} end"
    query = f"from ({query}) where {fact.begins or fact.time} < {until}"
    if not fact.begins:
        return query
    pairs = (each.rsplit(" as ", 1) for each in [f"null as {fact.time}", *filter(None, fact.open.split(", "))])
    opened = (
        f"case when {fact.time} < {until} then rows.{column} else {value} end as {column}" for value, column in pairs
    )
    return f"select * replace ({', '.join(opened)}) from ({query}) as rows"


def _alike(windows: Mapping[str, Window]) -> dict[Window, list[str]]:
    found: dict[Window, list[str]] = {}
    for name, window in windows.items():
        found.setdefault(window, []).append(name)
    return found


def _between(fact: Fact, low: datetime, high: datetime) -> str:
    return f"{fact.time} >= {timestamp(low)} and {fact.time} < {timestamp(high)}"


def _cuts(manifest: Manifest, fact: Fact, first: datetime, stop: datetime) -> list[datetime]:
    """The midnights at which a long window is divided."""
    if fact.begins or fact.is_summary:
        return []
    tables = catalog.tables_of(fact)
    counts = {name: sum(file.rows for file in manifest.select(name, current=False, since=first)) for name in tables}
    if not fact.follows("snapshots"):  # It reads the ledger of one kind at a time.
        counts["snapshots"] = counts.get("snapshots", 0) // len(default_kinds())
    rows = sum(counts.values())
    first, days = utc_midnight(first), max((stop - first).days, 0)
    if fact.is_daily:  # What is there on each day gives a row for that day, and a node's is wide.
        rows += days * sum(f.rows * (4 if name == "nodes" else 1) for name in tables for f in manifest.current(name))
    step = max(ceil(days / ceil((rows + 1) / _ROWS_AT_ONCE)), 1)
    return [first + timedelta(days=day) for day in range(step, days, step)]
