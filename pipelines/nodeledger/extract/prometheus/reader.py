"""The queries that give a cluster's nodes for a stretch of steps."""

import re
from collections import defaultdict
from collections.abc import Callable
from math import lcm
from multiprocessing.pool import ThreadPool
from threading import TIMEOUT_MAX

import msgspec

from nodeledger.errors import UsageError
from nodeledger.extract.prometheus import downsampled
from nodeledger.extract.prometheus.client import RAW, Prometheus
from nodeledger.extract.prometheus.downsampled import AFTER, RESOLUTIONS
from nodeledger.extract.prometheus.nodes import NodeBuilder
from nodeledger.extract.prometheus.replies import Run
from nodeledger.extract.prometheus.series import Facts, Unclear, entries, numbers, stretches

# Each metric after `kube_node_`, with what narrows it to the series that say something.
_METRICS = {
    "info": "",
    "created": "",
    "status_condition": " == 1",
    "status_capacity": "",
    "status_allocatable": "",
    "status_addresses": "",
    "spec_unschedulable": "",
    "spec_taint": "",
    "role": "",
    "labels": "",
    "annotations": "",
}
EXPECTED = {
    "created": "a name that was reused cannot always be told apart, and lifetimes are unknown",
    "status_capacity": "capacity is unknown",
    "status_allocatable": "allocatable resources are unknown",
    "spec_unschedulable": "no node shows as cordoned",
    "labels": "pool, instance type, zone and capacity type are unknown",
}
"""The metrics whose absence is worth a warning, with what follows from it."""
_NAMES_A_CLUSTER = re.compile(r"(?!label_|annotation_).*cluster.*", re.IGNORECASE)
_encode = msgspec.json.Encoder(order="sorted").encode

Readings = dict[int, list[bytes] | str]
"""For each time that was scraped, the nodes, or the reason why they are unclear."""


class NodeReader:
    def __init__(self, server: Prometheus, selector: str, builder: NodeBuilder) -> None:
        self._server, self._builder = server, builder
        self._selector = "{" + selector.strip().removeprefix("{").removesuffix("}") + "}"
        self._info = f"kube_node_info{self._selector}"
        self._clusters: dict[str, set[str]] = defaultdict(set)
        self.found: set[str] = set()
        """The metrics that have said something so far."""

    def read(self, steps: range) -> Readings:
        readings = self._read_scrapes(steps)
        missing = [time for time in steps if time not in readings]
        # Only Thanos can answer this where the scrapes did not.
        if missing and self._times(self._info, missing, steps.step, RESOLUTIONS[-1]):
            for finer, resolution in zip((RAW, *RESOLUTIONS), RESOLUTIONS, strict=False):
                # Where the window still has finer data, the step is in an outage, which coarser data would hide.
                [query] = downsampled.queries("info", self._selector, resolution)
                times = self._times(query, missing, steps.step, resolution)
                times -= self._times(query, sorted(times), steps.step, finer)
                readings |= self._read_windows(sorted(times), steps.step, resolution)
        return readings

    def _read_scrapes(self, steps: range) -> Readings:
        if not (info := self._server.runs(self._info, steps)):
            return {}
        if first := min(run.first for run in info):  # Earlier steps may be outside the retention, which moves them.
            return self._read_scrapes(steps[first:])
        self._refuse_several_clusters(info)
        others = [(metric, f"kube_node_{metric}{self._selector}{test}") for metric, test in _METRICS.items()][1:]
        facts = [("info", run) for run in info] + self._facts(others, steps, RAW)
        # Had the retention passed the first step meanwhile, a metric could have come back empty with no other sign.
        if not self._server.runs(self._info, steps[:1]):
            half = len(steps) // 2
            return self._read_scrapes(steps[:half]) | self._read_scrapes(steps[half:]) if half else {}
        return self._readings(facts, steps)

    def _read_windows(self, times: list[int], step: int, resolution: int) -> Readings:
        readings: Readings = dict.fromkeys(times, "only downsampled data is left, without a window on each side")
        if not (times := [time for time in times if time % resolution == 0]):
            return readings

        def windows(steps: range, offset: int) -> Facts:
            queries = [(m, q) for m in _METRICS for q in downsampled.queries(m, self._selector, resolution, offset)]
            return self._facts(queries, steps, resolution)

        steps = range(times[0], times[-1] + 1, step := lcm(step, resolution))
        before = windows(steps, 0)
        self._refuse_several_clusters([run for metric, run in before if metric == "info"])
        # Asked for from the next step, since a query frontend moves a start that is not a multiple of the step.
        after = windows(range(steps.start + step, steps.stop + step, step), step - resolution)
        followed = numbers(run for metric, run in after if metric == "info")
        if resolution == RESOLUTIONS[0]:  # It is no longer than a scrape counts for, so one window can be enough.
            for last in numbers(run for _, run in before) - followed:
                after += [
                    (m, run._replace(first=last, last=last)) for m, run in before if run.first <= last <= run.last
                ]
        found = self._readings(before + [(AFTER + metric, run) for metric, run in after], steps, downsampled.at_step)
        return readings | {time: found[time] for time in times if time in found}

    def _times(self, query: str, times: list[int], step: int, resolution: int) -> set[int]:
        """Those at which the query has a value."""
        if not times:
            return set()
        steps = range(times[0], times[-1] + 1, step)
        return {steps[number] for number in numbers(self._server.runs(query, steps, resolution))} & set(times)

    def _facts(self, queries: list[tuple[str, str]], steps: range, resolution: int) -> Facts:
        """`queries` each come with their metric."""

        def ask(query: tuple[str, str]) -> Facts:
            return [(query[0], run) for run in self._server.runs(query[1], steps, resolution)]

        # Ctrl-C must work while a retry waits. An executor would wait for its threads, and once polars is imported, a
        # signal does not interrupt a wait that has no timeout.
        with ThreadPool(2) as pool:
            answers = pool.imap(ask, queries)
            facts = [fact for _ in queries for fact in answers.next(TIMEOUT_MAX)]
        # Without the allow-list, older releases export kube_node_labels with no label in it.
        return [(metric, run) for metric, run in facts if metric != "labels" or entries(metric, run)]

    def _readings(self, facts: Facts, steps: range, at_step: Callable[[Facts], Facts] = list) -> Readings:
        self.found.update(metric for metric, _ in facts)
        self._builder.capitals.notice(facts)
        documents: dict[int, list[bytes]] = defaultdict(list)
        unclear: dict[int, str] = {}
        for name, stretch, held in stretches(facts):
            try:
                if document := self._builder.document(name, at_step(held)):
                    encoded = _encode(document)
                    for time in steps[stretch]:
                        documents[time].append(encoded)
            except Unclear as reason:
                unclear |= dict.fromkeys(steps[stretch], f"the node {name} {reason}")
        return {**documents, **unclear}

    def _refuse_several_clusters(self, runs: list[Run]) -> None:
        for run in runs:
            for key in filter(_NAMES_A_CLUSTER.fullmatch, run.labels):
                self._clusters[key].add(run.labels[key])
        for key, values in self._clusters.items():
            if len(values) > 1 and not re.search(rf"\b{re.escape(key)}\b", self._selector):
                raise UsageError(
                    f"{self._server.host} holds several clusters: its label {key} is {', '.join(sorted(values)[:20])}. "
                    f"""Choose one, as in --selector '{key}="{min(values)}"'."""
                )
