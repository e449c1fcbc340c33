"""A backfill from a real Prometheus."""

import shutil
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from benchmarks.measure import NODELEDGER, check_warehouse, judge, run, show
from tests.support.prometheus import PROGRAMS, prometheus, series, store

_NODES, _HOURS, _LIFETIME = 500, 90 * 24, 100
_START = datetime(2026, 1, 1, tzinfo=UTC)
_LABELS = {
    "karpenter_sh_nodepool": "general",
    "karpenter_sh_capacity_type": "spot",
    "node_kubernetes_io_instance_type": "m6i.xlarge",
    "topology_kubernetes_io_zone": "eu-west-1a",
}


def ninety_days(folder: Path) -> None:
    """Each hour 1% of the nodes are replaced. There is one scrape an hour, which is all that the queries read."""
    if missing := [program for program in PROGRAMS if not shutil.which(program)]:
        return show("backfill", f"not run: {', '.join(missing)} not on PATH")
    for first in range(0, _HOURS, 162):  # promtool reads its whole input once for each block.
        store(folder, (_scrape(hour) for hour in range(first, min(first + 162, _HOURS))))
    warehouse, last = folder / "warehouse", _START + timedelta(hours=_HOURS - 1)
    with prometheus(folder) as host:
        times = ("--from", _START.isoformat(), "--to", last.isoformat())
        cost = run(*NODELEDGER, "backfill", f"http://{host}", "--cluster", "bench", *times, "--warehouse", warehouse)
    query = "select (select count(*) from snapshots), (select count(*) from nodes), count(*) from nodes_history"
    check_warehouse(warehouse, query, (_HOURS, _NODES, _NODES + (_HOURS - 1) * _NODES // _LIFETIME))
    show("backfill of 90 days of 500 nodes, at steps of an hour", cost)
    judge("seconds", cost.seconds, most=120)
    return judge("peak memory, MB", cost.megabytes, most=1000)


def _scrape(hour: int) -> tuple[datetime, list[str]]:
    lines = [line for seat in range(_NODES) for line in _series(seat, hour - (hour + seat) % _LIFETIME)]
    return _START + timedelta(hours=hour), lines


@cache
def _series(seat: int, born: int) -> list[str]:
    target = {"job": "kube-state-metrics", "instance": "10.0.0.5:8080"}
    return series(f"n{seat}x{born + _LIFETIME}", _START + timedelta(hours=born), labels=_LABELS, **target)
