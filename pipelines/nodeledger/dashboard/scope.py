"""The filters that every page has, kept in the URL, and the line that says how fresh the clusters are."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from html import escape
from urllib.parse import urlencode

import streamlit as st

from nodeledger.analytics.connection import Reader
from nodeledger.dashboard import markup
from nodeledger.dashboard.source import Row, Value, fetch, panel_sql
from nodeledger.errors import UsageError
from nodeledger.times import format_age, now, parse_age, parse_time

_WINDOWS = ("24h", "7d", "30d", "90d", "365d")
_SHARED = ("cluster", "tag", "window", "until")
_POINTS = 360


@dataclass(frozen=True)
class Scope:
    reader: Reader
    clusters: list[str]
    stale: set[str]
    tag_keys: set[str]
    start: datetime
    stop: datetime

    def sql(self, panel: str, **values: Value) -> str:
        step = timedelta(seconds=math.ceil((self.stop - self.start).total_seconds() / _POINTS))
        shared: dict[str, Value] = {"clusters": self.clusters, "start": self.start, "stop": self.stop, "step": step}
        return panel_sql(panel, **(shared | values))

    def rows(self, panel: str, **values: Value) -> list[Row]:
        return fetch(self.reader, self.sql(panel, **values))


def link(page: str, **parameters: str) -> str:
    """The address of a page, with the filters as they are."""
    kept = {name: st.query_params.get_all(name) for name in _SHARED}
    return f"./{page}?{urlencode(kept | parameters, doseq=True)}"


def node_link(row: Row, **parameters: str) -> str:
    return link("timeline", show=row["cluster"], node=row["node_uid"], **parameters)


def read_filters(reader: Reader, known: list[Row]) -> Scope:
    """Draw the filters over the `known` clusters. A UsageError says that they leave nothing to show."""
    tags = {row["cluster"]: {f"{key}={value}" for key, value in row["tags"].items()} for row in known}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        named = st.multiselect("Clusters", list(tags), placeholder="All", key="cluster", bind="query-params")
        wanted = st.multiselect(
            "Tags", sorted(set().union(*tags.values())), placeholder="Any", key="tag", bind="query-params"
        )
        window = st.segmented_control(
            "Window", _WINDOWS, default="30d", required=True, key="window", bind="query-params"
        )
        until = st.text_input(
            "Until (UTC)", placeholder="the last snapshot", width=190, key="until", bind="query-params"
        )
        chosen = [row for row in known if (not named or row["cluster"] in named) and _has(tags[row["cluster"]], wanted)]
        st.html(_freshness(chosen, reader.warehouse.is_demo()), width=230)
    if not chosen:
        raise UsageError("No cluster has those names and tags. Clear one of the filters.")
    stop = min(parse_time(until), now()) if until.strip() else _latest(known) or now()
    first = min((row["first_ok_at"] for row in chosen if row["first_ok_at"]), default=None)
    if first and stop < first:
        raise UsageError(f"These clusters' record starts at {markup.time(first)} UTC. Choose a later time.")
    length = parse_age(window or "30d")
    if first:  # A young record fills the chart. Whole steps, so that the last point is the window's end.
        length = min(length, timedelta(seconds=_POINTS * max(1, math.ceil((stop - first).total_seconds() / _POINTS))))
    keys = {key for row in chosen for key in row["tags"]}
    stale = {row["cluster"] for row in chosen if row["state"] == "stale"}
    return Scope(reader, [row["cluster"] for row in chosen], stale, keys, stop - length, stop)


def _has(tags: set[str], wanted: list[str]) -> bool:
    """Values of one key are alternatives, and different keys must all match."""
    return {tag.partition("=")[0] for tag in wanted} == {tag.partition("=")[0] for tag in tags.intersection(wanted)}


def _latest(clusters: list[Row]) -> datetime | None:
    return max((row["last_attempt_at"] for row in clusters if row["last_attempt_at"]), default=None)


def _freshness(clusters: list[Row], is_demo: bool) -> str:
    states = [row["state"] for row in clusters if row["state"] != "retired"]
    fresh = sum(state in ("ok", "failing") for state in states)
    tone = "bad" if fresh < len(states) else "warning" if "failing" in states else "good"
    latest = _latest(clusters)
    notes = [f"last attempt {format_age(now() - latest)} ago" if latest else "no attempt yet"]
    notes += [f"{states.count('failing')} failing"] * ("failing" in states) + ["simulated"] * is_demo
    count = markup.badge(f"{fresh} of {len(states)} clusters fresh", tone)
    return f'<div class="nl-fresh">{count}<br><small>{escape(" · ".join(notes))}</small></div>'
