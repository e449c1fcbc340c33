"""The causes of a long history's departures, with eight Events for each node."""

from datetime import timedelta
from pathlib import Path

from benchmarks import year
from benchmarks.measure import NODELEDGER, check_warehouse, run, show
from nodeledger.config import NO_CONFIG
from nodeledger.load.commit import Change, transact
from nodeledger.tables import TABLES
from nodeledger.warehouse.engine import no_rows
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.transaction import Transaction

_EVENTS = """
    select
        cluster, md5(node_uid || reason) as uid, node_name, 'Node' as object_kind, node_name as object_name,
        if(source = 'kubelet', node_name, node_uid) as object_uid, 'Normal' as type, reason, source,
        'Node ' || node_name || ' event: ' || reason as message, 1::bigint as count,
        if(seconds < 0, gone_at, born_at) + to_seconds(seconds) as first_at, first_at as last_at,
        if(seconds < 0, gone_at, born_at) as seen_at
    from (
        select cluster, node_uid, node_name, min(valid_from) as born_at, arg_max_null(valid_to, valid_from) as gone_at
        from ({nodes}) group by cluster, node_uid, node_name
    ), (
        values ('Starting', 'kubelet', 0), ('NodeAllocatableEnforced', 'kubelet', 1),
        ('RegisteredNode', 'node-controller', 3), ('NodeReady', 'kubelet', 20), ('SpotInterrupted', 'karpenter', -200),
        ('TerminatingOnInterruption', 'karpenter', -199), ('NodeNotReady', 'node-controller', -60),
        ('RemovingNode', 'node-controller', -30)
    ) as events (reason, source, seconds)
    where first_at is not null
"""


def with_events(folder: Path, hours: int = year.YEAR, size: int = 5_000) -> None:
    year.build(folder, year.recent_fleet(size), hours)

    def work(tx: Transaction, change: Change) -> None:
        change.grace = timedelta()
        events = _EVENTS.format(nodes=tx.rows("nodes"))
        tx.append(tx.connection, "kube_events", f"{no_rows(TABLES['kube_events'])} union all by name {events}")
        listed = f"""
            select s.* replace ('Event' as kind, coalesce(e.listed, 0) as object_count)
            from ({tx.rows("snapshots")}) as s
            left join (select seen_at, count(*) as listed from ({events}) group by all) as e on e.seen_at = s.taken_at
        """
        tx.append(tx.connection, "snapshots", listed)

    transact(Warehouse(folder), NO_CONFIG, work)
    causes = "select count(*) from node_departures_between('7d', 'now') where cause <> 'interrupted' or is_from_events"
    check_warehouse(folder, causes, (0,))
    for name in ("departures", "interruptions", "events"):
        show(f"report {name}", run(*NODELEDGER, "report", name, "--warehouse", folder))
    everything = "select cause, count(*) from node_departures group by cause"
    show("every departure's cause", run(*NODELEDGER, "sql", everything, "--warehouse", folder))
