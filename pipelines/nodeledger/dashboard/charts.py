"""The charts that pages share. Every time is drawn in UTC, whatever the browser's zone.

A row of a chart's data has its own `colour`, and a `tip` whose lines are a label, a value and perhaps a colour. Text
from clusters is only ever data, never part of an expression. Legends are HTML, so that they wrap.
"""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import altair as alt
from markupsafe import Markup

from nodeledger.dashboard.colours import TONES
from nodeledger.dashboard.markup import part, shortened, text
from nodeledger.dashboard.queries import sql
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row
from nodeledger.formatting import count

# Altair would check each object against Vega-Lite's schema as it is made, which takes longer than the queries.
alt.utils.schemapi.disable_debug_mode()  # type: ignore[no-untyped-call,unused-ignore]

TIP: dict[str, Any] = {"tooltip": {"expr": "datum.tip"}, "aria": False}
COLOUR = alt.Color("colour:N", scale=None)
_TICKS = dict.fromkeys(("milliseconds", "seconds"), "%H:%M:%S") | dict.fromkeys(("minutes", "hours"), "%H:%M")
_TICKS |= dict.fromkeys(("date", "week", "month", "quarter"), "%b %d")
_LANE_HEIGHT = 20


def milliseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)


def layer(data: str) -> alt.Chart:
    """A layer over one of the lists of rows that `figure` is given."""
    return alt.Chart(alt.NamedData(data))


def time_axis(start: datetime, stop: datetime, name: str = "from") -> alt.X:
    ticks: Any = {"expr": "max(4, width / 110)"}
    axis = alt.Axis(format=_TICKS, tickCount=ticks, labelOverlap=True, labelFlush=True, grid=False, title=None)
    first, last = (alt.ExprRef(str(milliseconds(moment))) for moment in (start, stop))
    return alt.X(f"{name}:T", axis=axis, scale=alt.Scale(type="utc", domainMin=first, domainMax=last))


def axis_end(scope: Scope) -> datetime:
    """A little after the window's end, so that the last state has room to show."""
    return scope.stop + (scope.stop - scope.start) / 50


def window_axis(scope: Scope) -> alt.X:
    return time_axis(scope.start, axis_end(scope))


def count_axis(name: str) -> alt.Y:
    labels = "datum.value % 1 ? '' : format(abs(datum.value), ',')"
    axis = alt.Axis(labelExpr=labels, tickMinStep=1, tickCount=5, domain=False, ticks=False, title=None)
    return alt.Y(f"{name}:Q", axis=axis)


def figure(
    layers: Sequence[alt.Chart], data: Mapping[str, list[Row]], legend: Mapping[str, str], height: int, summary: str
) -> Markup:
    """`summary` stands for the chart where it cannot be seen."""
    spec = alt.layer(*layers).to_dict(validate=False)
    spec |= {"datasets": data, "width": "container", "height": height, "padding": 2, "background": "transparent"}
    spec["config"] = {"view": {"stroke": None}, "axis": {"labelFontSize": 11, "labelPadding": 6}, "aria": False}
    spec["params"] = [{"name": "labels", "value": data.get("labels", [])}]
    return part("figure", spec=spec, legend=legend, height=height + 28, summary=summary)


def shaded_gaps(scope: Scope) -> tuple[alt.Chart, list[Row]]:
    """A layer over the data `gaps`, and that data: the stretches in which any of the clusters was not observed."""
    rows = [
        {
            "from": milliseconds(gap["started_at"]),
            "to": milliseconds(gap["ended_at"]),
            # In a large fleet some cluster is nearly always missing, which must not grey out the whole chart.
            "depth": 0.14 + 0.2 * gap["clusters"] / len(scope.clusters),
            "tip": [[f"{count(gap['clusters'], 'cluster')} not observed"], *period(gap)],
        }
        for gap in scope.reader.rows(sql(scope, "gaps").sql)
    ]
    shade = layer("gaps").mark_rect(color=TONES["neutral"], clip=True, **TIP)
    return shade.encode(window_axis(scope), alt.Opacity("depth:Q", scale=None), x2="to:T"), rows


def period(row: Row) -> list[list[str]]:
    return [["from", text(row["started_at"])], ["to", text(row["ended_at"])]]


def lanes(
    start: datetime,
    stop: datetime,
    labels: Sequence[str],
    stretches: list[Row],
    legend: Mapping[str, str],
    marks: Sequence[Row] = (),
) -> Markup:
    """A line for each label. A stretch has its `lane`, `state`, `started_at`, `ended_at`, `tip` and perhaps `link`."""
    least = (stop - start) / 400  # That of the last snapshot has no length yet, and must still show.
    bars = [
        {name: row[name] for name in ("lane", "tip", "link") if name in row}
        | {
            "from": milliseconds(max(start, min(row["started_at"], row["ended_at"] - least))),
            "to": milliseconds(max(row["ended_at"], start + least)),
            "colour": legend[row["state"]],
        }
        for row in stretches
    ]
    names = "labels[datum.value][containerSize()[0] < 560 ? 'short' : 'long']"
    axis = alt.Axis(labelExpr=names, labelLimit=0, maxExtent=500, domain=False, ticks=False, title=None)
    y = alt.Y("lane:O", scale=alt.Scale(domain=list(range(len(labels)))), axis=axis if any(labels) else None)
    link: dict[str, Any] = {"href": "link:N"} if "link" in bars[0] else {}
    x = time_axis(start, stop)
    layers = [layer("bars").mark_bar(height=12, clip=True, **TIP).encode(x, y, COLOUR, x2="to:T", **link)]
    if marks:
        style: dict[str, Any] = {"shape": "diamond", "size": 46, "filled": True, "opacity": 1, "yOffset": -7}
        layers.append(
            layer("marks").mark_point(color="white", stroke="#333", strokeWidth=1, **style, **TIP).encode(x, y, **link)
        )
    data = {
        "bars": bars,
        "marks": list(marks),
        "labels": [{"long": shortened(text(label), 56), "short": _on_a_phone(text(label))} for label in labels],
    }
    used = {state: colour for state, colour in legend.items() if any(row["state"] == state for row in stretches)}
    return figure(layers, data, used, _LANE_HEIGHT * len(labels), f"States over time, on {count(len(labels), 'line')}")


def _on_a_phone(label: str) -> str:
    """A node goes without its cluster and its domain."""
    return shortened(re.sub(r"^.* / |(\.[a-z][\w-]*){2,}$", "", label), 20)
