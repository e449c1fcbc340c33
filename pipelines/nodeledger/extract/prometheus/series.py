"""kube-state-metrics' series, arranged by node and by time."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from nodeledger.extract.prometheus.replies import Run

Facts = list[tuple[str, Run]]
"""Runs of series, each with its metric's name after `kube_node_`."""

NODE_INFO = {
    "kernel_version": "kernelVersion",
    "os_image": "osImage",
    "container_runtime_version": "containerRuntimeVersion",
    "kubelet_version": "kubeletVersion",
    "system_uuid": "systemUUID",
}
"""The labels of kube_node_info that are fields of status.nodeInfo."""


class Unclear(Exception):
    """The series show a node, and not its state. A snapshot with or without it would be wrong."""


def label(run: Run, name: str) -> str:
    """When a scrape's target has a label of the same name, Prometheus moves the exporter's own to `exported_`."""
    return run.labels.get(f"exported_{name}") or run.labels.get(name, "")


def entries(metric: str, run: Run) -> dict[str, str]:
    """The node's own keys and values in a series of `labels` or `annotations`."""
    prefix = f"{metric.removesuffix('s')}_"
    return {key.removeprefix(prefix): value for key, value in run.labels.items() if key.startswith(prefix)}


def by_metric(facts: Facts) -> dict[str, list[Run]]:
    runs: dict[str, list[Run]] = defaultdict(list)
    for metric, run in facts:
        runs[metric].append(run)
    return runs


def numbers(runs: Iterable[Run]) -> set[int]:
    """The steps at which any of them has a value."""
    return {number for first, last in {run[:2] for run in runs} for number in range(first, last + 1)}


def stretches(facts: Facts) -> Iterator[tuple[str, slice, Facts]]:
    """Each node's name and facts, for each stretch of steps in which none of its series starts, ends or changes."""
    nodes: dict[str, Facts] = defaultdict(list)
    for fact in facts:
        nodes[label(fact[1], "node").lower()].append(fact)
    nodes.pop("", None)
    for name, own in nodes.items():
        # Where the series of two exporters disagree, as just after a restart, the one that started later comes last.
        own.sort(key=lambda fact: (fact[1].first, fact[1].value, *fact[1].labels.values()))
        edges = sorted({edge for _, run in own for edge in (run.first, run.last + 1)})
        held: list[Facts] = [[] for _ in edges[1:]]
        for fact in own:
            for stretch in held[bisect_left(edges, fact[1].first) : bisect_left(edges, fact[1].last + 1)]:
                stretch.append(fact)
        for (first, end), stretch in zip(pairwise(edges), held, strict=True):
            yield name, slice(first, end), stretch
