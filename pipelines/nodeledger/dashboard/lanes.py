"""Nodes' states over time, and their events: what the Timeline and a node's own page share."""

from datetime import datetime
from functools import partial
from itertools import groupby

from markupsafe import Markup

from nodeledger.analytics.stories import cause_in_words
from nodeledger.analytics.unobserved import left_of
from nodeledger.dashboard import charts, colours
from nodeledger.dashboard.markup import html, joined, quiet, text, words
from nodeledger.dashboard.queries import sql
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row

_STATES = colours.by_meaning(["Ready", "cordoned", "not Ready", "not observed"])
_FACTS = {"pool": "pool", "zone": "zone", "kubelet_version": "kubelet", "kernel_version": "kernel"}


def draw(scope: Scope, rows: list[Row], start: datetime, stop: datetime, *, is_alone: bool = False) -> Markup:
    """Draw the rows of `lanes.sql`. Nodes that reuse a name have a lane each."""
    coverage = scope.reader.rows(sql(scope, "coverage", start=start, stop=stop).sql)
    gaps = {name: [row for row in own if row["is_gap"]] for name, own in groupby(coverage, lambda row: row["cluster"])}
    has_several = len({row["cluster"] for row in rows}) > 1
    labels, stretches, reboots = [], [], []
    for lane, ((cluster, uid), group) in enumerate(groupby(rows, lambda row: (row["cluster"], row["node_uid"]))):
        own = list(group)
        name = own[-1]["node_name"]
        labels.append("" if is_alone else f"{scope.short_names[cluster]} / {name}" if has_several else name)
        link = partial(scope.links.node, cluster, uid)
        unseen = _unseen(gaps.get(cluster, []), own)
        for first, last in unseen:
            gap = {"lane": lane, "link": link(), "state": "not observed", "started_at": first, "ended_at": last}
            stretches.append(gap | {"tip": [[text(name)], ["state", "not observed"], *charts.period(gap)]})
        for row in own:
            facts = [[label, text(row[column])] for column, label in _FACTS.items() if row[column]]
            place = {"lane": lane, "link": link(at=None if row["state"] == "Ready" else row["started_at"])}
            seen = left_of(row["started_at"], row["ended_at"], unseen)
            if not seen and (is_alone or row["started_at"] > start):  # One observation has no length.
                seen = [(row["started_at"], row["started_at"])]
            for part in (row | {"started_at": first, "ended_at": last} for first, last in seen):
                tip = [[text(name)], ["state", row["state"]], *charts.period(part), *facts]
                stretches.append(part | place | {"tip": tip})
            reboots += [
                place | {"from": charts.milliseconds(at), "tip": [[text(name)], ["reboot seen", text(at)]]}
                for at in row["reboots"]
            ]
    return charts.lanes(start, stop, labels, stretches, _STATES, reboots)


def _unseen(gaps: list[Row], stretches: list[Row]) -> list[tuple[datetime, datetime]]:
    """The parts of a node's lane in its cluster's gaps, and after the last observation of one that has gone."""
    start, stop = stretches[0]["started_at"], stretches[-1]["ended_at"]
    last_seen_at = max(start, min(stop, stretches[-1]["unseen_from"] or stop))
    periods = [(max(gap["started_at"], start), min(gap["ended_at"], last_seen_at)) for gap in gaps]
    return [(first, last) for first, last in (*periods, (last_seen_at, stop)) if first < last]


def change(event: Row) -> Markup:
    """The cell that says what an event changed."""
    old, new = event["old_value"], event["new_value"]
    if event.get("cause"):
        return joined(quiet("cause"), words(cause_in_words(event)))
    if event["event"] in ("tainted", "untainted") or not event["field"]:
        return html(new or old)
    if event["event"] in ("flapped", "not_observed", "reported", "object_linked", "object_unlinked"):
        return joined(quiet(event["field"]), new)
    sides = (Markup("<i>absent</i>") if value is None else html(value) for value in (old, new))
    return Markup("{} {} → {}").format(quiet(event["field"]), *sides)
