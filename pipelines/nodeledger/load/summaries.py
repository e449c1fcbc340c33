"""The views that are published as Parquet, kept fresh without reading the whole history.

A load changes nothing before the day of its clusters' previous observations. So the views' own SQL is run over the
nodes and ledger rows that matter from that day on, and its rows replace the published ones from that day on.
"""

from datetime import UTC, datetime, time

from nodeledger.resources import statement
from nodeledger.tables import SUMMARIES, Table
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import Connection, scalar, timestamp
from nodeledger.warehouse.inbox import Attempt
from nodeledger.warehouse.transaction import Transaction, end_column

DAWN = datetime.min.replace(tzinfo=UTC)
"""As `since`: make the summaries afresh."""
CLUSTERS = "select * exclude (age, stale_after), epoch(stale_after) as stale_after_seconds from clusters"
"""As published. An age would be wrong at once, and polars cannot read an INTERVAL."""


def changed_since(tx: Transaction, loaded: list[Attempt]) -> datetime:
    """The earliest time at which these attempts, or the passing of time, can have changed a summary."""
    if tx.base.committed_at is None:
        return DAWN
    earliest: dict[str, datetime] = {}
    for attempt in loaded:
        if attempt.kind == "Node" and attempt.status != "failed":
            earliest[attempt.cluster] = min(attempt.taken_at, earliest.get(attempt.cluster, attempt.taken_at))
    previous = f"""
        select min(previous_at) from (
            select max(taken_at) as previous_at
            from ({tx.rows("snapshots")})
            join ({tx.values({"cluster": "varchar", "starts": "timestamptz"}, earliest.items())}) using (cluster)
            where kind = 'Node' and status <> 'failed' and taken_at < starts
            group by cluster
        )
    """
    return min(filter(None, [tx.base.committed_at, *earliest.values(), scalar(tx.connection, previous)]))


def publish(tx: Transaction, cursor: Connection, since: datetime) -> None:
    if tx.manifest.catalog != catalog.digest() or since <= DAWN:
        tx.manifest.catalog, since = catalog.digest(), DAWN
        tx.manifest.files |= {name: [] for name in SUMMARIES}
    cursor.execute("create schema if not exists summaries; use summaries")
    since = _install(tx, cursor, since)
    tx.set_current(cursor, "clusters", CLUSTERS)

    if since > DAWN and (outdated := _outdated_day(tx, cursor, since)):
        cursor.execute("use main; drop schema summaries cascade")
        return publish(tx, cursor, outdated)
    days = "fleet_daily" if since == DAWN else f"fleet_series({timestamp(since)}, now(), interval 1 day)"
    _replace_from(tx, cursor, "fleet_daily", since, f"select * from {days}")

    before = None if since == DAWN else tx.rows("node_lifetimes", since)
    _replace_from(tx, cursor, "node_lifetimes", since, "select * from node_lifetimes")
    _publish_churn(tx, cursor, since, before)
    cursor.execute("use main; drop schema summaries cascade")
    return None


def _outdated_day(tx: Transaction, cursor: Connection, since: datetime) -> datetime | None:
    """What counts as a gap follows a cluster's recent rhythm, so a change of rhythm reaches into old days."""
    query = f"""
        with days as ({tx.rows("fleet_daily")}), clusters as ({tx.rows("clusters")}),
            clusters_before as ({tx.scan(tx.base.current("clusters"))})
        select * from ({statement("load/outdated_days").format(since=timestamp(since))})
    """
    day: datetime | None = scalar(cursor, query)
    return day


def _install(tx: Transaction, cursor: Connection, since: datetime) -> datetime:
    """Create the views over the window, and give the midnight at which it starts."""
    since = datetime.combine(since.astimezone(UTC), time(), UTC)

    def source(table: Table, whole: bool) -> str:
        if not whole:
            return tx.scan(tx.manifest.current(table.name))
        if since == DAWN or table.role == "plain":
            return tx.rows(table.name)
        if table.name == "snapshots":
            return "select * from recent_ledger"
        return f"select * from ({tx.rows(table.name, born)}) semi join recent_nodes using (cluster, node_uid)"

    if since > DAWN:
        start = timestamp(since)
        [(born, gone)] = cursor.execute(f"""
            create or replace table recent_nodes as select distinct cluster, node_uid from ({tx.rows("nodes", since)});
            select least(min(first_seen_at), {start}), least(min(gone_at), {start})
            from ({tx.rows("node_lifetimes")}) semi join recent_nodes using (cluster, node_uid)
        """).fetchall()
        if gone < since:  # A node came back, so its published end is wrong.
            return _install(tx, cursor, gone)
        cursor.execute(f"""
            create view ledger with (defer_binding) as {tx.rows("snapshots")};
            create table recent_ledger as {statement("load/summary_ledger").format(since=start)}
        """)
    catalog.install(cursor, catalog.needed_by(" ".join([*SUMMARIES, "fleet_series"])), source, lazily=True)
    return since


def _publish_churn(tx: Transaction, cursor: Connection, since: datetime, lifetimes_before: str | None) -> None:
    """A node counts on the day of its creation, in its last pool, so a load can change an old day."""

    def over(lifetimes: str) -> None:
        cursor.execute(f"create or replace view node_lifetimes with (defer_binding) as {lifetimes}")

    if lifetimes_before:
        old_days = f"select * from churn_daily where day < {timestamp(since)}"
        over(lifetimes_before)
        cursor.execute(f"create table was as {old_days}")
        over(tx.rows("node_lifetimes", since))
        differing = f"(from was except {old_days}) union all ({old_days} except from was)"
        since = scalar(cursor, f"select min(day)::timestamptz from ({differing})") or since
    over(tx.rows("node_lifetimes", since))
    _replace_from(tx, cursor, "churn_daily", since, "select * from churn_daily")


def _replace_from(tx: Transaction, cursor: Connection, name: str, since: datetime, query: str) -> None:
    end, start = end_column(name), timestamp(since)
    cursor.execute(f"create or replace table fresh as {query}")
    outdated = tx.manifest.select(name, current=False, since=since)
    tx.replace(name, (file for file in outdated if file.low and file.low >= since), [])
    tx.rewrite(
        cursor, name, (f for f in outdated if f.low and f.low < since), f"select * from file where {end} < {start}"
    )
    tx.append(
        cursor,
        name,
        f"select * from fresh where {'true' if since == DAWN else f'{end} >= {start}'} and {end} is not null",
    )
    if name == "node_lifetimes" or not tx.manifest.current(name):
        tx.set_current(cursor, name, f"select * from fresh where {end} is null")
