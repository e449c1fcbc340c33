"""Rows in and rows out, for the tests of views and reports."""

from datetime import datetime, timedelta

from nodeledger.analytics.connection import Reader
from nodeledger.times import now
from tests.support.nodes import START, hour, put

_FINISHED = "{} join clusters using (cluster) where {} < facts_until group by all"
TOTALS = {
    f"select {key}, {total} from {{}}{name} group by 1": f"select {key}, {total} from {_FINISHED.format(source, time)}"
    for name, key, total, time, source in (
        ("node_hours_daily", "cluster", "sum(hours)", "day", "node_hours_between('2026-01-01', '2027-01-01')"),
        ("node_costs_daily", "pool", "sum(cost)", "day", "node_costs_between('2026-01-01', '2027-01-01')"),
        ("workload_costs_daily", "namespace", "sum(cost)", "day", "workload_costs_between('2026-01-01', '2027-01-01')"),
        ("node_departures", "cause", "count(*)", "gone_at", "computed_node_departures(to_timestamp(0), now())"),
    )
}
"""Queries over the demo's stored facts, with a place for the schema, each with ours that gives the same rows."""


def ago(hours):
    return now() - timedelta(hours=hours)


def stamp(hours):
    return hour(hours).strftime("%Y-%m-%dT%H:%M:%SZ")


def labels(pool=None, capacity=None, machine=None, zone=None):
    keys = {
        "karpenter.sh/nodepool": pool,
        "karpenter.sh/capacity-type": capacity,
        "node.kubernetes.io/instance-type": machine,
        "topology.kubernetes.io/zone": zone,
    }
    return {key: value for key, value in keys.items() if value}


VIRTUAL = {"type": "virtual-kubelet"}


def gpus(advertised, allocatable=None):
    """Keywords for `node`."""
    offered = advertised if allocatable is None else allocatable
    return {
        "capacity": {"cpu": "4", "nvidia.com/gpu": str(advertised)},
        "allocatable": {"cpu": "4", "nvidia.com/gpu": str(offered)},
    }


def condition(kind, status, since=0, reason=None):
    return {
        "type": kind,
        "status": status,
        "lastTransitionTime": stamp(since),
        **({"reason": reason} if reason else {}),
    }


def taints(*texts):
    """A spec, from taints as kubectl spells them."""
    found = []
    for text in texts:
        pair, _, effect = text.partition(":")
        key, _, value = pair.partition("=")
        found.append({"key": key, "effect": effect, **({"value": value} if value else {})})
    return {"taints": found}


def runtime_class(name, handler="runc", selector=None, tolerations=()):
    scheduling = {"nodeSelector": selector or {}, "tolerations": list(tolerations)}
    metadata = {"name": name, "uid": f"uid-{name}"}
    head = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass"}
    return head | {"metadata": metadata, "handler": handler, "scheduling": scheduling}


def gke_pool(name, cluster, machine=None, **spec):
    """`machine` is the pool's nodeConfig."""
    return {
        "apiVersion": "google.kubeform.com/v1alpha1",
        "kind": "ContainerNodePool",
        "metadata": {"name": f"{cluster}-{name}", "namespace": "default", "uid": f"uid-{cluster}-{name}"},
        "spec": {"name": name, "cluster": cluster, "nodeConfig": [machine or {}], **spec},
    }


def fail(warehouse, cluster, at, error_class="timeout"):
    put(warehouse, cluster, at, status="failed", error_class=error_class, error=f"it said {error_class}")


def retire(warehouse, cluster, at):
    put(warehouse, cluster, at, status="retired", source="retire")


def answers(warehouse, sql):
    """A query's rows, which must be the same in UTC and far from it. Times are given as hours after START."""
    with Reader(warehouse) as reader:
        found = []
        for zone in ("UTC", "Pacific/Chatham"):
            rows = reader.prepared(sql).execute(f"set timezone = '{zone}'").execute(sql).fetchall()
            found.append([tuple(map(_in_hours, row)) for row in rows])
    assert found[0] == found[1], "the connection's time zone changed the answer"
    return found[0]


def _in_hours(value):
    return (value - START) / timedelta(hours=1) if isinstance(value, datetime) else value
