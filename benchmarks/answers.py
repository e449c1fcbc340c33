"""Every report over the large year, with Events, pods and a bill: `python -m benchmarks.answers FOLDER`."""

import sys
import time
from datetime import timedelta
from pathlib import Path

from benchmarks import year
from benchmarks.fleet import Fleet
from benchmarks.measure import NODELEDGER, check_warehouse, run, show
from nodeledger.analytics.reports import reports
from nodeledger.config import NO_CONFIG
from nodeledger.load.commit import Change, transact
from nodeledger.tables import TABLES
from nodeledger.times import now
from nodeledger.warehouse.engine import no_rows
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.transaction import Transaction

_EVENTS = """
    select
        cluster, md5(node_uid || reason) as uid, node_name, 'Node' as object_kind, node_name as object_name,
        if(source = 'kubelet', node_name, node_uid) as object_uid, 'Normal' as type, reason, source,
        'Node ' || node_name || ' event: ' || reason as message, 1::bigint as count,
        if(seconds < 0, valid_to, valid_from) + to_seconds(seconds) as first_at, first_at as last_at,
        if(seconds < 0, valid_to, valid_from) as seen_at
    from lives, (
        values ('Starting', 'kubelet', 0), ('NodeAllocatableEnforced', 'kubelet', 1),
        ('RegisteredNode', 'node-controller', 3), ('NodeReady', 'kubelet', 20), ('SpotInterrupted', 'karpenter', -200),
        ('TerminatingOnInterruption', 'karpenter', -199), ('NodeNotReady', 'node-controller', -60),
        ('RemovingNode', 'node-controller', -30)
    ) as events (reason, source, seconds)
    where first_at is not null
"""
# Each pool has 150 workloads of its own, and a pod lives as long as its node.
_PODS = """
    select
        cluster, md5(node_uid || place) as uid, pool || '-' || (app % 5) as namespace,
        workload || '-' || uid[:5] as name, node_name,
        'Deployment' as workload_kind, workload, 0.05 + app % 6 / 100 as cpu_request,
        (128::bigint << (20 + app % 3)) as memory_request_bytes, 0::bigint as gpu_request,
        ['registry.example.org/' || workload || ':v1'] as images, valid_from, valid_to
    from (
        select *, (hash(node_uid, place) % 150)::int as app, pool || '-service-' || app as workload
        from lives, range(30) as places (place)
    )
"""
_CHARGES = """
    select
        '012345678901' as billing_account, date_trunc('month', starts_at) as billing_period, 'USD' as currency,
        instance_id as instance_key, starts_at, starts_at + interval 1 day as ends_at, false as is_correction,
        cpu_capacity / 20 * epoch(least(ends_at, gone_at) - greatest(starts_at, valid_from)) / 3600 as cost
    from (
        select *, coalesce(valid_to, max(valid_from) over ()) as gone_at from lives
    ), unnest(range(date_trunc('day', valid_from), gone_at, interval 1 day)) as days (starts_at)
    order by starts_at
"""
_ALSO = [
    ("cost", "--by", "namespace"),
    ("cost", "--by", "month"),
    ("cost", "--by", "kernel_version"),
    ("utilisation", "--by", "namespace"),
    ("node-hours", "--by", "kernel_version"),
]


def build(folder: Path, hours: int = year.YEAR, fleet: Fleet | None = None) -> None:
    year.build(folder, fleet or year.recent_fleet(5_000), hours)

    def work(tx: Transaction, change: Change) -> None:
        change.grace, cursor = timedelta(), tx.connection
        tx.mark_correction()

        def declared(table: str, query: str) -> str:
            return f"select * from ({no_rows(TABLES[table])} union all by name ({query}))"

        cursor.execute(f"""
            create table lives as
                select cluster, node_uid, node_name, pool, instance_id, cpu_capacity, valid_from, valid_to
                from ({tx.rows("nodes")})
        """)
        tx.append(cursor, "kube_events", declared("kube_events", _EVENTS))
        for (month,) in cursor.execute("select distinct strftime(valid_to, '%Y-%m') from lives").fetchall():
            chosen = f"strftime(valid_to, '%Y-%m') = '{month}'" if month else "valid_to is null"
            store = tx.append if month else tx.set_current
            store(cursor, "pods", declared("pods", _PODS.replace("from lives,", f"from (from lives where {chosen}),")))
        tx.append(cursor, "bill_charges", declared("bill_charges", _CHARGES))
        lists = f"""
            select s.* replace (
                unnest(['Event', 'Pod']) as kind, unnest([coalesce(listed, 0), 30 * object_count]) as object_count
            )
            from ({tx.rows("snapshots")}) as s
            left join (select seen_at, count(*) as listed from ({_EVENTS}) group by all) on seen_at = taken_at
        """
        tx.append(cursor, "snapshots", lists)

    transact(Warehouse(folder), NO_CONFIG, work)


def time_reports(folder: Path) -> None:
    """A list is counted, and the others are grouped as they are by default."""
    commands = [
        (
            report.name,
            *(f"--{name}={value}" for name, value in report.example.items()),
            *(("--count", "--by", "pool") if "--count" in report.flags else ()),
        )
        for report in reports().values()
    ]
    for name, *options in (*commands, *_ALSO):
        whole = ("--from", f"{now() - timedelta(days=365):%F}") if "--from" in reports()[name].flags else ()
        cost = run(*NODELEDGER, "report", name, *options, *whole, "-o", "csv", "--warehouse", folder)
        show(f"report {name} {' '.join(options)}"[:56], cost)


def whole_year(folder: Path) -> None:
    started = time.perf_counter()
    build(folder)
    show("building the year and its facts", f"{time.perf_counter() - started:.0f} s")
    check_warehouse(folder, "select count(*) from node_departures where cause <> 'interrupted' or is_from_events", (0,))
    time_reports(folder)


if __name__ == "__main__":
    if not (given := Path(sys.argv[1])).exists():
        build(given)
    time_reports(given)
