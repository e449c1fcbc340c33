"""Node documents for a stretch of steps, from kube-state-metrics' series."""

import re
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from itertools import pairwise

import msgspec

from nodeledger.errors import UsageError
from nodeledger.extract.prometheus.client import Prometheus
from nodeledger.extract.prometheus.names import Names, hidden
from nodeledger.extract.prometheus.replies import Run
from nodeledger.flatten.policy import KeyLists
from nodeledger.kind import Json
from nodeledger.times import rfc3339
from nodeledger.warehouse.inbox import BACKFILL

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
_NODE_INFO = {
    "kernel_version": "kernelVersion",
    "os_image": "osImage",
    "container_runtime_version": "containerRuntimeVersion",
    "kubelet_version": "kubeletVersion",
    "system_uuid": "systemUUID",
}
_NAMES_A_CLUSTER = re.compile(r"(?!label_|annotation_).*cluster.*", re.IGNORECASE)
_encode = msgspec.json.Encoder(order="sorted").encode

Facts = list[tuple[str, Run]]
"""Runs of one node's series, each with its metric."""


class NodeReader:
    def __init__(self, server: Prometheus, selector: str, names: Names, lists: KeyLists) -> None:
        self._server, self._names, self._lists = server, names, lists
        self._selector = "{" + selector.strip().removeprefix("{").removesuffix("}") + "}"
        self._clusters: dict[str, set[str]] = defaultdict(set)
        self.found: set[str] = set()
        """The metrics that have said something so far."""

    def read(self, steps: range) -> list[list[bytes]]:
        """The nodes at each step. A step that was not scraped has none."""

        def query(metric: str) -> list[Run]:
            return self._server.runs(f"kube_node_{metric}{self._selector}{_METRICS[metric]}", steps)

        runs = {"info": query("info")}
        documents: list[list[bytes]] = [[] for _ in steps]
        if not runs["info"]:
            return documents
        self._refuse_several_clusters(runs["info"])
        with ThreadPoolExecutor(2) as pool:
            others = [metric for metric in _METRICS if metric not in runs]
            runs |= zip(others, pool.map(query, others), strict=True)
        # Without the allow-list, older releases export kube_node_labels with no label in it.
        runs["labels"] = [run for run in runs["labels"] if any(key.startswith("label_") for key in run.labels)]
        self.found.update(metric for metric in runs if runs[metric])

        nodes: dict[str, Facts] = defaultdict(list)
        for metric, found in runs.items():
            for run in found:
                nodes[_label(run, "node")].append((metric, run))
        nodes.pop("", None)
        for name, facts in nodes.items():
            for first, last, document in self._versions(name, facts):
                for step in documents[first : last + 1]:
                    step.append(document)
        # With no conditions at all, every node would count as not Ready.
        told = {(run.first, run.last) for run in runs["status_condition"]}
        is_told = {number for first, last in told for number in range(first, last + 1)}
        return [step if number in is_told else [] for number, step in enumerate(documents)]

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

    def _versions(self, name: str, facts: Facts) -> Iterator[tuple[int, int, bytes]]:
        """The node's document over each stretch in which none of its series starts, ends or changes."""
        # Where the series of two exporters disagree, as just after a restart, the one that started later wins.
        facts.sort(key=lambda fact: (fact[1].first, fact[1].value, *fact[1].labels.values()))
        edges = sorted({edge for _, run in facts for edge in (run.first, run.last + 1)})
        for first, end in pairwise(edges):
            held = [(metric, run) for metric, run in facts if run.first <= first <= run.last]
            if any(metric == "info" for metric, _ in held):
                yield first, end - 1, _encode(self._document(name, held))

    def _document(self, name: str, facts: Facts) -> Json:
        of: dict[str, list[Run]] = defaultdict(list)
        for metric, run in facts:
            of[metric].append(run)
        info = of["info"][-1]
        created = next((_time(run.value) for run in reversed(of["created"])), None)
        identity = created or _label(info, "system_uuid") or _label(info, "provider_id")
        labels = {f"node-role.kubernetes.io/{_label(run, 'role')}": "" for run in of["role"] if _label(run, "role")}
        conditions = {_label(run, "condition"): _label(run, "status").capitalize() for run in of["status_condition"]}
        taints = {tuple(_label(run, field) for field in ("key", "value", "effect")) for run in of["spec_taint"]}
        addresses = {(_label(run, "type"), _label(run, "address")) for run in of["status_addresses"]}
        if not addresses and _label(info, "internal_ip"):
            addresses = {("InternalIP", _label(info, "internal_ip"))}
        return {
            "metadata": _given(
                name=name,
                uid=f"{BACKFILL}{name}@{identity}",
                creationTimestamp=created,
                labels=labels | self._entries(of["labels"], "label_"),
                annotations=self._entries(of["annotations"], "annotation_"),
            ),
            "spec": _given(
                providerID=_label(info, "provider_id"),
                podCIDR=_label(info, "pod_cidr"),
                unschedulable=any(run.value == "1" for run in of["spec_unschedulable"][-1:]),
                taints=[_given(key=key, value=value, effect=effect) for key, value, effect in sorted(taints)],
            ),
            "status": _given(
                capacity=self._amounts(of["status_capacity"]),
                allocatable=self._amounts(of["status_allocatable"]),
                conditions=[{"type": kind, "status": status} for kind, status in sorted(conditions.items())],
                addresses=[{"type": kind, "address": address} for kind, address in sorted(addresses)],
                nodeInfo=_given(**{field: _label(info, label) for label, field in _NODE_INFO.items()}),
            ),
        }

    def _entries(self, runs: list[Run], prefix: str) -> dict[str, str]:
        labels = runs[-1].labels if runs else {}
        entries = {self._names(key.removeprefix(prefix)): labels[key] for key in labels if key.startswith(prefix)}
        return hidden(entries, prefix.replace("_", "s"), self._lists)

    def _amounts(self, runs: list[Run]) -> dict[str, str]:
        amounts = {self._names(_label(run, "resource")): Decimal(run.value) for run in runs}
        return {name: f"{amount:f}" for name, amount in amounts.items() if amount.is_finite()}


def _label(run: Run, name: str) -> str:
    """When a scrape's target has a label of the same name, Prometheus moves the exporter's own to `exported_`."""
    return run.labels.get(f"exported_{name}") or run.labels.get(name, "")


def _time(seconds: str) -> str | None:
    with suppress(ValueError, OverflowError, OSError):
        return rfc3339(datetime.fromtimestamp(int(float(seconds)), UTC))
    return None


def _given(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}
