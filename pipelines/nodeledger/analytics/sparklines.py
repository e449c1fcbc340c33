"""A trend as one line of text."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from math import ceil
from statistics import fmean
from typing import Any

_BARS = "▁▂▃▄▅▆▇█"
WIDTH = 48


def sparkline(values: Sequence[float | None]) -> str:
    """Bars from the lowest value to the highest. A missing value is a space, and a long series is averaged to fit."""
    size = ceil(len(values) / WIDTH) or 1
    buckets = ([v for v in values[i : i + size] if v is not None] for i in range(0, len(values), size))
    means = [fmean(bucket) if bucket else None for bucket in buckets]
    known = [mean for mean in means if mean is not None]
    low, high = min(known, default=0), max(known, default=0)
    scale = (len(_BARS) - 1) / (high - low) if high > low else 0
    return "".join(" " if mean is None else _BARS[round((mean - low) * scale)] for mean in means)


def trends(
    rows: Sequence[dict[str, Any]],
    by: Sequence[str],
    measures: Sequence[str],
    step: timedelta,
    no_row: int | None,
    was_observed: Callable[[datetime, datetime], bool],
) -> Iterator[list[Any]]:
    """For each group and measure: the group, the measure, its sparkline, and its lowest and highest value."""
    time = next(iter(rows[0]))
    first: date = min(row[time] for row in rows)
    length = (max(row[time] for row in rows) - first) // step + 1
    origin = first if isinstance(first, datetime) else datetime(first.year, first.month, first.day, tzinfo=UTC)
    blanks = [no_row if was_observed(origin + i * step, origin + (i + 1) * step) else None for i in range(length)]
    groups: dict[tuple[Any, ...], dict[int, dict[str, Any]]] = {}
    for row in rows:
        groups.setdefault(tuple(row[column] for column in by), {})[(row[time] - first) // step] = row
    for group, points in sorted(groups.items(), key=lambda item: [(value is None, value) for value in item[0]]):
        for measure in measures:
            values = [points[place][measure] if place in points else blanks[place] for place in range(length)]
            known = [value for value in values if value is not None]
            yield [*group, measure, sparkline(values), min(known, default=None), max(known, default=None)]
