"""Values as HTML. Streamlit reads most strings as Markdown, so text from clusters and users reaches a page only here,
in a chart's data, or in a widget's options."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from html import escape
from typing import Any

from nodeledger.cells import as_text, printable
from nodeledger.dashboard.colours import TONE_OF, TONES
from nodeledger.dashboard.source import Row
from nodeledger.times import format_age

Cell = Callable[[Row], str]
"""Gives a row's cell as HTML."""

STYLE = """<style>
[data-testid="stMainBlockContainer"] { padding: 3.9rem 2rem 2rem }
[data-testid="stToolbar"]::before { content: "nodeledger"; padding-left: 2rem; font-size: 1.2rem; font-weight: 700 }
[class*="st-key-panel-"] button[kind="tertiary"] { min-height: 0; opacity: .7 }
[class*="st-key-panel-"] [data-testid="stHeading"] div { margin-bottom: 0 }
[data-testid="stButtonGroup"] button { height: 2.5rem }
[data-testid="stMainBlockContainer"] h3 { font-size: 1.15rem; padding: 0 }
.nl-fresh { text-align: right; line-height: 1.35 }
.nl-fresh small, .nl-note { opacity: .7 }
.nl-note { font-size: .87rem }
.nl-table small { margin-left: .6em }
.nl-node b { font-size: 1.4rem }
.nl-badge { white-space: nowrap; font-weight: 600 }
.nl-badge::before { content: ""; display: inline-block; width: .62em; height: .62em; margin-right: .45em;
  border-radius: 50%; background: var(--tone) }
.nl-scroll { overflow: auto; scrollbar-width: thin }
.nl-table { width: 100%; border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums }
.nl-table th { text-align: left; font-weight: 600; opacity: .7; white-space: nowrap }
.nl-table th, .nl-table td { padding: .3rem .9rem .3rem 0; border-bottom: 1px solid #8883; vertical-align: top;
  overflow-wrap: break-word }
.nl-table .nl-number { text-align: right; padding-right: 1.4rem }
.nl-table .nl-short { white-space: nowrap }
.nl-table a { color: inherit; text-decoration: underline #8889; text-underline-offset: .2em }
.nl-meter { display: inline-block; width: 6rem; height: .55rem; margin-right: .6rem; border-radius: .3rem }
</style>"""
_SHORT = 44


def time(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%d %H:%M")


def text(value: Any) -> str:
    match value:
        case datetime():
            shown = time(value)
        case timedelta():
            shown = format_age(value)
        case bool():
            shown = "yes" if value else "no"
        case int() | float():
            shown = f"{value:,.1f}".removesuffix(".0")
        case list():
            shown = ", ".join(map(as_text, value))
        case _:
            shown = as_text(value)
    return escape(printable(shown))


def note(message: object) -> str:
    return f'<div class="nl-note">{text(message)}</div>'


def badge(label: str, tone: str) -> str:
    return f'<span class="nl-badge" style="--tone: {TONES[tone]}">{text(label)}</span>'


def meter(share: float) -> str:
    fill = f"linear-gradient(to right, {TONES['good' if share == 1 else 'warning']} {share:.0%}, #8884 0)"
    return f'<span class="nl-meter" style="background: {fill}"></span>'


def status(column: str) -> Cell:
    """A word of the views' own, in the colour that it has everywhere."""
    return lambda row: badge(
        row[column].replace("_", " ").replace("gpus", "GPUs").replace("ready", "Ready"),
        TONE_OF.get(row[column], "warning"),
    )


def name(value: str, letters: int) -> str:
    """A long name loses its middle, since ARNs differ only at the end. It is whole under the pointer."""
    if len(value) <= letters:
        return text(value)
    return f'<span title="{text(value)}">{text(value[:7])}…{text(value[8 - letters :])}</span>'


def linked(column: str, address: Callable[[Row], str]) -> Cell:
    return lambda row: anchor(text(row[column]), address(row))


def anchor(html: str, address: str) -> str:
    return f'<a href="{escape(address)}">{html}</a>'


def table(rows: Sequence[Row], columns: Mapping[str, str], cells: Mapping[str, Cell], height: int) -> str:
    """`columns` gives each column's heading, and `cells` draws those that are more than text."""

    def kind(column: str) -> str:
        values = [row[column] for row in rows]
        if column not in cells and any(type(value) in (int, float, timedelta) for value in values):
            return "nl-number"
        return "nl-short" if column == "cluster" or all(len(text(value)) <= _SHORT for value in values) else ""

    kinds = {column: kind(column) for column in columns}
    lines = ["".join(f'<th class="{kinds[column]}">{text(heading)}</th>' for column, heading in columns.items())]
    for row in rows:
        shown = {column: cells[column](row) if column in cells else text(row[column]) for column in columns}
        lines.append("".join(f'<td class="{kinds[column]}">{cell}</td>' for column, cell in shown.items()))
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    return f'<div class="nl-scroll" style="max-height: {height}px"><table class="nl-table">{body}</table></div>'
