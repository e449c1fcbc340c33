"""The charts that pages share. Every time is drawn in UTC, whatever the browser's zone."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import altair as alt
import pandas as pd  # type: ignore[import-untyped,unused-ignore]
import streamlit as st

from nodeledger.dashboard.colours import TONES
from nodeledger.dashboard.scope import Scope
from nodeledger.dashboard.source import Row

Side = Literal["top", "right"]
_TICKS = {"seconds": "%H:%M:%S", "minutes": "%H:%M", "hours": "%H:%M"} | dict.fromkeys(
    ("date", "week", "month"), "%b %d"
)
_QUIET: dict[str, Any] = {"fontSize": 11, "fontWeight": "normal", "color": TONES["neutral"], "offset": 0}


def chart(rows: Sequence[Row], *times: str) -> alt.Chart:
    """Each of `times` is also there as text for `when`."""
    words = {f"{name}_text": f"utcFormat(datum.{name}, '%Y-%m-%d %H:%M')" for name in times}
    return alt.Chart(pd.DataFrame(rows)).transform_calculate(**words) if times else alt.Chart(pd.DataFrame(rows))


def when(name: str, title: str = "time (UTC)") -> alt.Tooltip:
    return alt.Tooltip(f"{name}_text:N", title=title)


def widened(scope: Scope, rows: list[Row]) -> list[Row]:
    """Stretches with a `drawn_from` that keeps the shortest visible. That of the last snapshot has no length yet."""
    least = (scope.stop - scope.start) / 400
    return [row | {"drawn_from": min(row["started_at"], row["ended_at"] - least)} for row in rows]


def time_axis(scope: Scope, name: str) -> alt.X:
    window = [moment.timestamp() * 1000 for moment in (scope.start, scope.stop)]
    axis = alt.Axis(format=_TICKS, tickCount=8, labelOverlap=True, grid=False)
    return alt.X(f"{name}:T", title="time (UTC)", axis=axis, scale=alt.Scale(type="utc", domain=window))


def names_axis(name: str, names: Sequence[str], letters: int = 28) -> alt.Y:
    axis = alt.Axis(labelExpr=_shortened(letters), labelLimit=0, labelOverlap=False, labelFlush=False, maxExtent=500)
    return alt.Y(f"{name}:N", title=None, scale=alt.Scale(domain=list(dict.fromkeys(names))), axis=axis)


def _shortened(letters: int) -> str:
    """Long names lose their middle, since ARNs differ only at the end."""
    short = f"slice(datum.label, 0, 7) + '…' + slice(datum.label, {8 - letters})"
    return f"length(datum.label) > {letters} ? {short} : datum.label"


def amount_axis(name: str, title: str) -> alt.X:
    return alt.X(name, title=title, axis=alt.Axis(labelExpr="format(datum.value, '~s')", tickCount=4))


def colour(name: str, colours: Mapping[str, str], legend: Side | None = "top") -> alt.Color:
    scale = alt.Scale(domain=list(colours), range=list(colours.values()))
    key = alt.Legend(
        orient=legend or "none",
        title=None,
        labelExpr=_shortened(30),
        labelLimit=0,
        symbolOpacity=1,
        symbolType="square",
        offset=8,
    )
    return alt.Color(f"{name}:N", scale=scale, legend=key if legend else None)


def over_time(scope: Scope, *layers: alt.Chart, clickable: bool = False) -> Any:
    """The layers, with the stretches shaded in which any of the clusters was not observed.

    Whatever is on top takes the pointer, so the shade goes behind `clickable` layers.
    """
    gaps = scope.rows("gaps")
    if not gaps:
        return alt.layer(*layers)
    tooltip = [
        alt.Tooltip("clusters:Q", title="clusters not observed"),
        when("started_at", "from"),
        when("ended_at", "to"),
    ]
    shade = chart(gaps, "started_at", "ended_at").mark_rect(color=TONES["neutral"], clip=True)
    # In a large fleet some cluster is nearly always missing, which must not grey out the whole chart.
    depth = alt.Opacity("clusters:Q", scale=alt.Scale(domain=[0, len(scope.clusters)], range=[0.17, 0.6]), legend=None)
    shade = shade.encode(time_axis(scope, "started_at"), depth, x2="ended_at:T", tooltip=tooltip)
    return alt.layer(*((shade, *layers) if clickable else (*layers, shade))).properties(
        title=alt.Title("shaded: a cluster was not observed", orient="bottom", anchor="end", dy=-18, **_QUIET)
    )


def stacked(
    scope: Scope, rows: list[Row], series: str, colours: Mapping[str, str], height: int = 260, legend: Side = "right"
) -> None:
    """Draw `nodes` at each `ts`, with the first of the colours at the bottom."""
    if len({row["ts"] for row in rows}) < 2:
        st.text("A trend needs two snapshots with such nodes in the window.")
        return
    places = {name: place for place, name in enumerate(colours)}
    counts = {(row["ts"], row[series]): row["nodes"] for row in rows}
    filled = [
        {"ts": ts, series: name, "nodes": counts.get((ts, name), 0), "place": place}
        for ts in {row["ts"] for row in rows}
        for name, place in places.items()
    ]
    area = chart(filled, "ts").mark_area(interpolate="step-after", clip=True, opacity=0.92)
    area = area.encode(
        time_axis(scope, "ts"),
        alt.Y("nodes:Q", title="nodes", axis=alt.Axis(tickMinStep=1, labelFlush=False), impute=None),
        colour(series, dict(reversed(list(colours.items()))) if legend == "right" else colours, legend),
        order="place:Q",
        tooltip=[alt.Tooltip(f"{series}:N"), alt.Tooltip("nodes:Q", format=","), when("ts")],
    )
    draw(over_time(scope, area), height)


def draw(figure: Any, height: int) -> None:
    st.altair_chart(figure.properties(background="transparent"), width="stretch", height=height)
