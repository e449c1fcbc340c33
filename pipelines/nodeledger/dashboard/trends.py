"""Nodes over time, as stacked bands."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup

from nodeledger.dashboard import charts
from nodeledger.dashboard.colours import NOT_OBSERVED, TONES
from nodeledger.dashboard.markup import part, text
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row

Palette = Callable[[list[str]], Mapping[str, str]]
"""Gives the series' colours, from the bottom to the top."""
_MOST_SERIES = 10


class _Band(NamedTuple):
    place: int
    label: str
    colour: str


_Counts = dict[datetime, Counter[_Band]]


def stacked(
    scope: Scope,
    rows: list[Row],
    series: Callable[[Row], str],
    palette: Palette,
    *,
    is_whole: bool = True,
    always: Collection[str] = (),
) -> Markup:
    """Draw `nodes` at each `ts`, from rows that also have `cluster` and `is_stale`.

    Nodes that nobody observed at the time are grey, and in no series. If the rows hold all of the clusters' nodes, a
    stale cluster's last known count goes on in grey, so that the chart's top is the page's total. The small series
    are joined into "other", but for those in `always`.
    """
    times = [scope.start + scope.step * number for number in range((scope.stop - scope.start) // scope.step + 1)]
    times = [ts for ts in times if ts >= (scope.first_ok_at or ts)]  # The window's start is rounded down.
    counts = _counts(scope, rows, series, palette, always)
    last_known = _Band(2 * _MOST_SERIES + 2, "not observed", NOT_OBSERVED)
    for cluster in (scope.clusters[name] for name in scope.in_state("stale") if is_whole):
        for ts in (ts for ts in times if cluster["stale_at"] and ts > cluster["stale_at"]):
            counts[ts][last_known] += cluster["nodes"]
    if not (bands := sorted({band for point in counts.values() for band in +point})):
        return part("empty", message="No such node was seen in the window.")
    if len(counts) < 2 or len(times) < 2:
        return part("empty", message="A trend needs two snapshots with such nodes in the window.")

    x = charts.window_axis(scope)
    area = charts.layer("areas").mark_area(interpolate="step-after", clip=True, aria=False)
    area = area.encode(x, charts.count_axis("high"), charts.COLOUR, y2="low:Q", detail="band:N")
    pointer = charts.layer("points").mark_rect(color="transparent", clip=True, **charts.TIP).encode(x, x2="to:T")
    shade, gaps = charts.shaded_gaps(scope)
    counts[end := charts.axis_end(scope)] = counts[times[-1]]
    data = {"areas": [*_areas(counts, [*times, end], bands)], "points": [*_tips(counts, times, end)], "gaps": gaps}
    legend = {band.label: band.colour for band in bands if band.colour != NOT_OBSERVED}
    if gaps or any(band.colour == NOT_OBSERVED for band in bands):
        legend["not observed"] = NOT_OBSERVED
    summary = f"Nodes over time, from {text(counts[times[0]].total())} to {text(counts[times[-1]].total())}"
    return charts.figure([shade, area, pointer], data, legend, 236, summary)


def _counts(
    scope: Scope, rows: list[Row], series: Callable[[Row], str], palette: Palette, always: Collection[str]
) -> _Counts:
    """Each series has a grey band of its own just above it, so that a gap does not move the others."""
    totals: Counter[str] = Counter()
    for row in rows:
        totals[series(row)] += row["nodes"]
    largest = sorted(+totals, key=lambda name: (name not in always, -totals[name]))[:_MOST_SERIES]
    named = {
        name: _Band(2 * place, scope.short_names.get(name, name), colour)
        for place, (name, colour) in enumerate(palette([name for name in totals if name in largest]).items())
    }
    other = _Band(2 * _MOST_SERIES, "other", TONES["neutral"])
    counts: _Counts = defaultdict(Counter)
    for row in rows:
        band = named.get(series(row), other)
        counts[row["ts"]][_Band(band.place + 1, "not observed", NOT_OBSERVED) if row["is_stale"] else band] += row[
            "nodes"
        ]
    return counts


def _areas(counts: _Counts, times: list[datetime], bands: list[_Band]) -> Iterator[Row]:
    """A point wherever a band's edges move."""
    floor = dict.fromkeys(times, 0)
    for band in bands:
        last = None
        for ts in times:
            nodes = counts[ts].get(band, 0)
            edges = {"low": floor[ts], "high": floor[ts] + nodes} if nodes else {"low": 0, "high": 0}
            if edges != last or ts == times[-1]:
                yield {"from": charts.milliseconds(ts), "band": band.place, "colour": band.colour, **edges}
            last = edges
            floor[ts] += nodes


def _tips(counts: _Counts, times: list[datetime], end: datetime) -> Iterator[Row]:
    """One tooltip for each stretch in which no count changes."""
    half_step = (times[1] - times[0]) / 2
    for point, group in groupby(times, lambda ts: +counts[ts]):
        same = list(group)
        merged: Counter[tuple[str, str]] = Counter()
        for band in sorted(point, reverse=True):
            merged[band.label, band.colour] += point[band]
        lines = [[text(label), text(nodes), colour] for (label, colour), nodes in merged.items()]
        lines += [["total", text(point.total())]] if len(lines) > 1 else []
        title = " to ".join(dict.fromkeys(map(text, (same[0], same[-1]))))
        last = end if same[-1] == times[-1] else same[-1] + half_step
        ends = {"from": charts.milliseconds(same[0] - half_step), "to": charts.milliseconds(last)}
        yield ends | {"tip": [[title], *lines]}
