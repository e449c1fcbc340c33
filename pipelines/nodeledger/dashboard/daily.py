"""Charts with a figure for each UTC day. A day takes the part of the window that it has, however small that is."""

from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import altair as alt
from markupsafe import Markup

from nodeledger.dashboard import charts
from nodeledger.dashboard.colours import NOT_OBSERVED
from nodeledger.dashboard.markup import text
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row

_DAY = timedelta(days=1)


def midnight(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)


def days(scope: Scope) -> list[date]:
    """Those of the window since the record began."""
    first = max(scope.start, scope.first_ok_at or scope.start).date()
    return [first + _DAY * number for number in range((scope.stop.date() - first).days + 1)]


def bars(scope: Scope, parts: list[Row], legend: Mapping[str, str], summary: str) -> Markup:
    """Each part of a bar has its `day`, `colour` and `tip`, and reaches from `base` to `nodes`."""
    marks = charts.layer("bars").mark_rect(clip=True, **charts.TIP)
    marks = marks.encode(charts.window_axis(scope), charts.count_axis("nodes"), charts.COLOUR, x2="to:T", y2="base:Q")
    rows = [{name: row[name] for name in row if name != "day"} | _edges(scope, row["day"]) for row in parts]
    return _figure(scope, [marks], {"bars": rows}, legend, summary)


def lines(
    scope: Scope,
    series: Mapping[str, Mapping[date, float | None]],
    legend: Mapping[str, str],
    summary: str,
    y: alt.Y,
    written: Callable[[Any], str] = text,
) -> Markup:
    """A line for each series, broken where a day has no figure. `y` is the axis of the column `value`."""
    points, tips = [], []
    for day in days(scope):
        edges, figures = _edges(scope, day), {name: own.get(day) for name, own in series.items()}
        middle = (edges["from"] + edges["to"]) // 2
        points += [
            {"from": middle, "value": value, "line": place, "colour": legend[name]}
            for place, (name, value) in enumerate(figures.items())
        ]
        said = (
            [text(name), "unknown" if value is None else written(value), legend[name]]
            for name, value in figures.items()
        )
        tips.append(edges | {"tip": [[str(day)], *said]})
    x = charts.window_axis(scope)
    layers = [
        charts.layer("points").mark_line(clip=True, aria=False).encode(x, y, charts.COLOUR, detail="line:N"),
        charts.layer("points")
        .mark_circle(size=22 if len(tips) < 100 else 6, opacity=1, aria=False)
        .encode(x, y, charts.COLOUR),
        charts.layer("days").mark_rect(color="transparent", clip=True, **charts.TIP).encode(x, x2="to:T"),
    ]
    return _figure(scope, layers, {"points": points, "days": tips}, legend, summary)


def _edges(scope: Scope, day: date) -> dict[str, int]:
    start, stop = max(midnight(day), scope.start), min(midnight(day) + _DAY, charts.axis_end(scope))
    stop = max(stop, start + min(_DAY, (scope.stop - scope.start) / 100))
    margin = (stop - start) / 12
    return {"from": charts.milliseconds(start + margin), "to": charts.milliseconds(stop - margin)}


def _figure(
    scope: Scope, layers: list[alt.Chart], data: dict[str, list[Row]], legend: Mapping[str, str], summary: str
) -> Markup:
    shade, gaps = charts.shaded_gaps(scope)
    legend = {**legend, **({"not observed": NOT_OBSERVED} if gaps else {})}
    return charts.figure([shade, *layers], data | {"gaps": gaps}, legend, 236, summary)
