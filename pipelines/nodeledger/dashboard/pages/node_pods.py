"""The panels of a node's page on its faults and its pods."""

from datetime import datetime, timedelta
from typing import Any

from nodeledger.analytics.report_query import steps
from nodeledger.dashboard.markup import UNKNOWN, anchor, badge, part, text, words
from nodeledger.dashboard.panel import Panel
from nodeledger.dashboard.queries import Fragment, report, sql
from nodeledger.dashboard.scope import END_OF_TIME, Scope
from nodeledger.dashboard.source import Row
from nodeledger.dashboard.tables import Table

_NOT_COLLECTED = 'Unknown: pods were not collected. That takes extra_kinds = ["Pod"].'


def troubles(scope: Scope, node: Row) -> list[Panel]:
    """Its faults, and the pods that were hit by the fault or the removal that is nearest to `at`, or else the last."""
    query, at = sql(scope, "faults", cluster=node["cluster"], uid=node["node_uid"]), scope.time("at") or END_OF_TIME
    faults = scope.reader.rows(query.sql)
    times = [(fault["observed_at"], fault["ended_at"] or END_OF_TIME) for fault in faults if not fault["planned"]]
    times += [(node["gone_at"], node["gone_at"])] if node["cause"] else []
    nearest = min(times, key=lambda time: max(time[0] - at, at - time[1], timedelta()), default=None)

    def began(fault: Row) -> Any:
        return anchor(fault["started_at"], scope.links.here(at=fault["observed_at"], panel=None))

    def lasted(fault: Row) -> Any:
        if fault["ongoing"]:
            return badge("ongoing", "bad")
        return "between two snapshots" if fault["hours"] is None else timedelta(hours=fault["hours"])

    columns = {"started_at": "From", "lasted": "Lasted", "class": "Class", "planned": "Planned", "evidence": "Evidence"}
    table = Table(columns, {"started_at": began, "lasted": lasted, "class": lambda row: words(row["class"])}, rows=5)
    return [
        *([_hit(scope, node, nearest[0])] if nearest else []),
        *([Panel("faults", "Faults", query, table)] if faults else []),
    ]


def _hit(scope: Scope, node: Row, at: datetime) -> Panel:
    impact = report(scope, "impact", **{"from": at, "to": at})
    columns = {"observed_at": "Seen", "cause": "By", "namespace": "Namespace", "name": "Pod", "workload": "Workload"}
    cells = {
        "cause": lambda row: f"{'removal' if row['event'] == 'departure' else 'fault'} ({words(row['cause'])})",
        "name": lambda row: row["name"] if row["is_known"] else UNKNOWN + ": pods were not collected then",
    }
    return Panel(
        "hit",
        "Pods that were hit",
        sql(scope, "hit_pods", impact_steps=Fragment(steps(impact.sql)), uid=node["node_uid"]),
        Table(columns | {"workload_kind": "Kind"}, cells),
        f"No pod was seen on it by {text(at)}.",
    )


def pods(scope: Scope, node: Row) -> Panel:
    """Those at `at`, or else those that it last had, or with pods=all every one."""
    is_all, place = bool(scope.choice("pods", ["all"])), {"cluster": node["cluster"]}
    at = None if is_all else scope.time("at")
    stop = at or (node["last_seen_at"] if node["gone_at"] else END_OF_TIME)
    known = scope.reader.rows(
        sql(scope, "commands/node/pod_coverage", start=at or node["first_seen_at"], stop=stop, **place).sql
    )
    title = "Every pod that it had" if is_all else f"Pods at {text(at)}" if at else "Pods when last seen"
    if known and not (at or is_all):
        at = known[0]["known_until"]
        title = f"Pods at {text(at)}, when they were last collected" if at < node["last_seen_at"] else title
    columns = {"namespace": "Namespace", "name": "Pod", "workload": "Workload", "cpu_request": "CPU"}
    columns |= {"memory_request_bytes": "Memory, MiB", "gpu_request": "GPUs"}
    other = scope.links.here(pods=None if is_all else "all") + "#pods"
    return Panel(
        "pods",
        title,
        sql(scope, "commands/node/pods", uid=node["node_uid"], at=at, **place) if known else [],
        Table(
            columns | {"first_seen_at": "Seen", "gone_at": "Gone by"},
            {"memory_request_bytes": lambda row: (size := row["memory_request_bytes"]) and size >> 20},
        ),
        "No pod was seen on it." if known else _NOT_COLLECTED,
        "What ran on it, with each pod's requests.",
        form=part("lead", message=anchor(f"Show {'those of one time' if is_all else 'every pod that it had'}", other))
        if known
        else None,
    )
