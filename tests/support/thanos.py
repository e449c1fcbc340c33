"""A mock of Thanos: its downsampled data in a real Prometheus, and its choice among that data for a query."""

import re
from collections import defaultdict
from datetime import UTC, datetime
from statistics import fmean

from tests.support.prometheus import ask, mock_api, success

_AGGREGATES = {"min": min, "max": max, "sum": sum, "count": len, "mean": fmean}


def blocks(scrapes):
    """The scrapes and each aggregate of each window, told apart by the label `block`, for `store`."""
    samples, lines = defaultdict(list), defaultdict(list)
    for time, scrape in scrapes:
        for line in scrape:
            name, value = line.rsplit(" ", 1)
            samples[name].append((time.timestamp(), float(value)))
    for name, own in samples.items():
        for time, value in own:
            lines[time].append(f'{name[:-1]},block="0"}} {value}')
        for resolution in (300, 3600):
            windows = defaultdict(list)
            for time, value in own:  # A window is dated at its last millisecond, or at the series' last sample.
                windows[min(time - time % resolution + resolution - 0.001, own[-1][0])].append(value)
            for time, values in windows.items():
                lines[time] += [f'{name[:-1]},block="{resolution}{a}"}} {of(values)}' for a, of in _AGGREGATES.items()]
    return [(datetime.fromtimestamp(time, UTC), lines[time]) for time in sorted(lines)]


def thanos(url, kept):
    """A query frontend, and a querier with auto-downsampling. `kept` has the oldest time of each resolution."""

    def answer(asked):
        step, query, result = int(asked["step"]), asked["query"], defaultdict(list)
        allowed = int(asked.get("max_source_resolution", "0").removesuffix("s")) or step / 5
        start, end = (int(asked[name]) // step * step for name in ("start", "end"))
        aggregate = next(iter(re.findall(r"^(min|max|sum|count)_over_time", query)), "mean")
        offset = sum(map(int, re.findall(r"offset (\d+)s", query)))
        if allowed > 300 and aggregate == "mean":
            query = re.sub(r"\w+\{.*\}", r"last_over_time(\g<0>[1h])", query)
        for resolution in sorted((r for r in kept if r <= allowed), reverse=True):
            block = f"{resolution}{aggregate}" if resolution else "0"
            times = [t for t in range(start, end + 1, step) if t - offset > kept[resolution].timestamp()]
            if times:
                narrowed = {"query": query.replace("{", f'{{block="{block}",'), "start": times[0], "end": times[-1]}
                for series in ask(url, asked | narrowed)[1]["data"]["result"]:
                    del series["metric"]["block"]
                    result[frozenset(series["metric"].items())] += series["values"]
                end = times[0] - step
        return success([{"metric": dict(labels), "values": sorted(values)} for labels, values in result.items()])

    return mock_api(answer)
