"""Nodes' states over time, and their events: what the Timeline and a node's own page share."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby

from markupsafe import Markup

from nodeledger.dashboard import charts, colours
from nodeledger.dashboard.markup import html, joined, quiet, text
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
        name, link = own[-1]["node_name"], scope.links.node(cluster, uid)
        labels.append("" if is_alone else f"{scope.short_names[cluster]} / {name}" if has_several else name)
        place = {"lane": lane} | ({} if is_alone else {"link": link})
        for row in own:
            facts = [[label, text(row[column])] for column, label in _FACTS.items() if row[column]]
            tip = [[text(name)], ["state", row["state"]], *charts.period(row), *facts]
            stretches.append(row | place | {"tip": tip})
            reboots += [
                place | {"from": charts.milliseconds(at), "tip": [[text(name)], ["reboot seen", text(at)]]}
                for at in row["reboots"]
            ]
        for gap in _within(gaps.get(cluster, []), own[0]["started_at"], own[-1]["ended_at"]):
            stretches.append(gap | place | {"state": "not observed", "tip": [["not observed"], *charts.period(gap)]})
    return charts.lanes(start, stop, labels, stretches, _STATES, reboots)


def _within(gaps: list[Row], start: datetime, stop: datetime) -> Iterator[Row]:
    for gap in (gap for gap in gaps if gap["started_at"] < stop and gap["ended_at"] > start):
        yield {"started_at": max(gap["started_at"], start), "ended_at": min(gap["ended_at"], stop)}


def change(event: Row) -> Markup:
    """The cell that says what an event changed."""
    old, new = event["old_value"], event["new_value"]
    if event["event"] in ("tainted", "untainted") or not event["field"]:
        return html(new or old)
    if event["event"] in ("flapped", "not_observed", "reported", "object_linked", "object_unlinked"):
        return joined(quiet(event["field"]), new)
    sides = (Markup("<i>absent</i>") if value is None else html(value) for value in (old, new))
    return Markup("{} {} → {}").format(quiet(event["field"]), *sides)
