"""A Node document from the series of one scrape."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

from nodeledger.extract.prometheus.capitals import Capitals
from nodeledger.extract.prometheus.names import Names, hidden
from nodeledger.extract.prometheus.replies import Run
from nodeledger.extract.prometheus.series import NODE_INFO, Facts, Unclear, by_metric, entries, label
from nodeledger.flatten.policy import KeyLists
from nodeledger.kind import Json
from nodeledger.times import rfc3339
from nodeledger.warehouse.attempt import BACKFILL


@dataclass
class NodeBuilder:
    names: Names
    capitals: Capitals
    lists: KeyLists

    def document(self, name: str, facts: Facts) -> Json | None:
        """None if the node is not there. Of two facts that disagree, the later wins."""
        of, spell = by_metric(facts), self.capitals
        if not of["info"]:
            return None
        conditions = {
            spell("condition type", label(run, "condition")): label(run, "status").capitalize()
            for run in of["status_condition"]
        }
        if not conditions.get("Ready"):
            raise Unclear("has no Ready condition in kube_node_status_condition")
        info = {key: spell(key, label(of["info"][-1], key)) for key in (*NODE_INFO, "provider_id", "pod_cidr")}
        created = next((_time(run.value) for run in reversed(of["created"])), None)
        identity = created or info["system_uuid"] or info["provider_id"]
        roles = [spell("role", role) for run in of["role"] if (role := label(run, "role"))]
        labels = {f"node-role.kubernetes.io/{role}": "" for role in roles}
        taints = set(map(self._taint, of["spec_taint"]))
        addresses = {
            (spell("address type", label(run, "type")), label(run, "address")) for run in of["status_addresses"]
        }
        if not addresses and (internal_ip := label(of["info"][-1], "internal_ip")):
            addresses = {("InternalIP", internal_ip)}
        return {
            "metadata": _given(
                name=name,
                uid=f"{BACKFILL}{name}@{identity}",
                creationTimestamp=created,
                labels=labels | self._entries("labels", of["labels"]),
                annotations=self._entries("annotations", of["annotations"]),
            ),
            "spec": _given(
                providerID=info["provider_id"],
                podCIDR=info["pod_cidr"],
                unschedulable=any(run.value == "1" for run in of["spec_unschedulable"][-1:]),
                taints=[_given(key=key, value=value, effect=effect) for key, value, effect in sorted(taints)],
            ),
            "status": _given(
                capacity=self._amounts(of["status_capacity"]),
                allocatable=self._amounts(of["status_allocatable"]),
                conditions=[{"type": kind, "status": status} for kind, status in sorted(conditions.items())],
                addresses=[{"type": kind, "address": address} for kind, address in sorted(addresses)],
                nodeInfo=_given(**{field: info[key] for key, field in NODE_INFO.items()}),
            ),
        }

    def _taint(self, run: Run) -> tuple[str, str, str]:
        key = self.capitals("taint key", label(run, "key"))
        return key, self.capitals(key, label(run, "value")), self.capitals("taint effect", label(run, "effect"))

    def _entries(self, metric: str, runs: list[Run]) -> dict[str, str]:
        named = {self.names(key): value for run in runs[-1:] for key, value in entries(metric, run).items()}
        return hidden({key: self.capitals(key, value) for key, value in named.items()}, metric, self.lists)

    def _amounts(self, runs: list[Run]) -> dict[str, str]:
        amounts = {self.names(self.capitals("resource", label(run, "resource"))): Decimal(run.value) for run in runs}
        return {name: f"{amount:f}" for name, amount in amounts.items() if amount.is_finite()}


def _time(seconds: str) -> str | None:
    with suppress(ValueError, OverflowError, OSError):
        return rfc3339(datetime.fromtimestamp(int(float(seconds)), UTC))
    return None


def _given(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}
