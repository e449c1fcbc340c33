"""A node's state at a step, from the data that Thanos keeps when it deletes the scrapes.

Thanos divides time into windows, and keeps the count, sum, minimum and maximum of each series in each. The function in
a query chooses which is read. A bare series gives the mean, which can be a value that the node never had.

A window says what was seen in it, but not in what order. So each step is placed between two windows, and the state at
the step is what both of them allow.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from nodeledger.extract.prometheus.replies import Run
from nodeledger.extract.prometheus.series import NODE_INFO, Facts, Unclear, by_metric, entries, label

RESOLUTIONS = (300, 3600)
"""The lengths of the windows, in seconds. Each starts at a whole multiple of its length."""
AFTER = "after "
"""Put before a metric's name, it marks a fact of the window after the step."""

_AMOUNTS = ("status_capacity", "status_allocatable")
_GAUGES = ("created", "spec_unschedulable", *_AMOUNTS)
_LISTS = {"role": ("role",), "spec_taint": ("key", "value", "effect"), "status_addresses": ("type", "address")}
"""The metrics with a series for each element of a list, and the labels that make up an element."""

_Window = dict[tuple[str, ...], dict[Hashable, Run]]
"""For each field of a node, the values that it had in a window. None stands for its absence."""


def queries(metric: str, selector: str, resolution: int, offset: int = 0) -> list[str]:
    window = f"kube_node_{metric}{selector}[{resolution}s]" + (f" offset {offset}s" if offset else "")
    if metric in _GAUGES:
        return [f"min_over_time({window})", f"max_over_time({window})"]
    if metric == "status_condition":
        return [f"max_over_time({window}) == 1"]
    return [f"sum_over_time({window})"]  # The others are always 1, so this counts the scrapes that had them.


def at_step(facts: Facts) -> Facts:
    """What a scrape at the step would have held of one node."""
    before = _window([fact for fact in facts if not fact[0].startswith(AFTER)])
    after = _window([(metric.removeprefix(AFTER), run) for metric, run in facts if metric.startswith(AFTER)])
    # A name can be used again, so the same node must be on both sides.
    identity = ("created",) if ("created",) in before and ("created",) in after else ("machine",)
    if not before.get(identity, {}).keys() & after.get(identity, {}).keys():
        return []
    fields = sorted((before.keys() & after.keys()) - {("machine",)})
    return [(field[0], _settled(field[0], before[field], after[field])) for field in fields]


def _settled(metric: str, before: dict[Hashable, Run], after: dict[Hashable, Run]) -> Run:
    # An amount can also have been anything between its minimum and its maximum.
    in_both = {} if metric in _AMOUNTS else {value: run for value, run in before.items() if value in after}
    for values in (before, after, in_both):
        if len(values) == 1:
            return next(iter(values.values()))
    raise Unclear(f"changed its kube_node_{metric} both before and after, and only downsampled data is left")


def _window(facts: Facts) -> _Window:
    window: _Window = defaultdict(dict)
    scrapes: dict[tuple[str, ...], float] = defaultdict(float)
    for metric, runs in by_metric(facts).items():
        for run in runs:
            for field, value in _readings(metric, run):
                window[field][value] = run
                scrapes[field] += float(run.value)
    for field, values in window.items():
        if field[0] in _LISTS and scrapes[field] < scrapes["info",]:
            values[None] = values[True]
    return window


def _readings(metric: str, run: Run) -> Iterator[tuple[tuple[str, ...], Hashable]]:
    """The fields that a series speaks of, with their values. The labels of the exporter itself play no part."""
    if metric == "info":
        yield (metric,), tuple(label(run, name) for name in (*NODE_INFO, "provider_id", "pod_cidr", "internal_ip"))
        yield ("machine",), label(run, "system_uuid")
    elif metric == "status_condition":
        yield (metric, label(run, "condition")), label(run, "status")
    elif metric in _GAUGES:
        yield (metric, label(run, "resource")) if metric in _AMOUNTS else (metric,), run.value
    elif metric in _LISTS:
        yield (metric, *(label(run, name) for name in _LISTS[metric])), True
    else:
        yield (metric,), frozenset(entries(metric, run).items())
