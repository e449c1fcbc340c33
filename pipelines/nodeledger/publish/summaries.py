"""The views that are published as Parquet, kept fresh without reading the whole history.

A load changes nothing before the day of its clusters' previous observations. So the views' own SQL is run over the
nodes and ledger rows that matter from that day on, and its rows replace the published ones from that day on.
The other clusters' rows stay as they are, until a midnight has passed.
"""

from datetime import UTC, datetime, time

from nodeledger.package_data import statement
from nodeledger.tables import SUMMARIES, TABLES, Table
from nodeledger.times import now
from nodeledger.warehouse import catalog, landmarks
from nodeledger.warehouse.engine import Connection, literal, scalar, timestamp
from nodeledger.warehouse.inbox import Attempt
from nodeledger.warehouse.stored import latest_state, until_now
from nodeledger.warehouse.transaction import Transaction, end_column

BEGINNING = datetime.min.replace(tzinfo=UTC)
"""As `since`: make the summaries afresh."""
CLUSTERS = "select * exclude (age, stale_after), epoch(stale_after) as stale_after_seconds from clusters"
"""As published. An age would be wrong at once, and polars cannot read an INTERVAL."""


def changed_since(tx: Transaction, loaded: list[Attempt]) -> datetime:
    """The earliest time at which these attempts, or the passing of time, can have changed a summary."""
    if tx.base.committed_at is None:
        return BEGINNING
    earliest: dict[str, datetime] = {}
    for attempt in loaded:
        if attempt.is_primary and attempt.status != "failed":
            earliest[attempt.cluster] = min(attempt.taken_at, earliest.get(attempt.cluster, attempt.taken_at))
    # Only a late snapshot can follow one that is no landmark.
    ledger = tx.rows("snapshots") if tx.manifest.last_correction == tx.generation else landmarks.rows(tx)
    previous = f"""
        select min(previous_at) from (
            select max(taken_at) as previous_at
            from ({ledger})
            join ({tx.values({"cluster": "varchar", "starts": "timestamptz"}, earliest.items())}) using (cluster)
            where kind = 'Node' and status <> 'failed' and taken_at < starts
            group by cluster
        )
    """
    return min(filter(None, [tx.base.committed_at, *earliest.values(), scalar(tx.connection, previous)]))


def publish(tx: Transaction, cursor: Connection, since: datetime, clusters: set[str] | None = None) -> None:
    if tx.manifest.catalog != catalog.digest() or since <= BEGINNING:
        tx.manifest.catalog, since = catalog.digest(), BEGINNING
        tx.manifest.files |= {name: [] for name in SUMMARIES}
    last, tx.manifest.summarised_at = tx.base.summarised_at or BEGINNING, now()
    if since == BEGINNING or last.date() != tx.manifest.summarised_at.date():
        since, clusters = min(since, last), None
    cursor.execute("create schema if not exists summaries; use summaries")
    since = _install(tx, cursor, since, clusters)
    tx.set_current(cursor, "clusters", CLUSTERS)

    if since > BEGINNING and (outdated := _outdated_day(tx, cursor, since)):
        cursor.execute("use main; drop schema summaries cascade")
        return publish(tx, cursor, outdated)
    days = "fleet_daily" if since == BEGINNING else f"fleet_series({timestamp(since)}, now(), interval 1 day)"
    _replace_from(tx, cursor, "fleet_daily", since, clusters, f"select * from {days}")

    before = None if since == BEGINNING else _rows(tx, "node_lifetimes", since, clusters)
    _replace_from(tx, cursor, "node_lifetimes", since, clusters, "select * from node_lifetimes")
    _publish_churn(tx, cursor, since, clusters, before)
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


def _install(tx: Transaction, cursor: Connection, since: datetime, clusters: set[str] | None) -> datetime:
    """Create the views over the window, and give the midnight at which it starts."""
    since = datetime.combine(since.astimezone(UTC), time(), UTC)

    def source(table: Table, whole: bool) -> str:
        if not whole:
            name = table.name
            return latest_state(
                tx.manifest, table, lambda ended: tx.rows(name) if ended else tx.scan(tx.manifest.current(name))
            )
        if since == BEGINNING or table.role == "plain":
            return until_now(tx.manifest, table, tx.rows(table.name))
        if table.name == "snapshots":
            return "select * from recent_ledger"
        rows = until_now(tx.manifest, table, tx.rows(table.name, born, clusters))
        return f"select * from ({rows}) semi join recent_nodes using (cluster, node_uid)"

    if since > BEGINNING:
        start = timestamp(since)
        [(born, gone)] = cursor.execute(f"""
            create or replace table recent_nodes as
                select distinct cluster, node_uid from ({_rows(tx, "nodes", since, clusters)});
            select least(min(first_seen_at), {start}), least(min(gone_at), {start})
            from ({_rows(tx, "node_lifetimes", None, clusters)}) semi join recent_nodes using (cluster, node_uid)
        """).fetchall()
        if gone < since:  # A node came back, so its published end is wrong.
            return _install(tx, cursor, gone, clusters)
        cursor.execute(f"""
            create table recent_ledger as
                with ledger as not materialized ({tx.rows("snapshots", since.replace(day=1))}),
                    landmarks as ({landmarks.rows(tx)})
                select * from ({statement("load/summary_ledger").format(since=start)})
        """)
    # The ledger is either narrowed already or needed whole, so snapshots_around has nothing to leave out.
    cursor.execute(f"""
        create macro ledger_landmarks() as table {landmarks.rows(tx)};
        create macro snapshots_around(listed_kind, start, stop) as table
            select * from ({source(TABLES["snapshots"], True)}) where kind = listed_kind
    """)
    needed = catalog.needed_by(" ".join([*SUMMARIES, "fleet_series", "backfilled_periods"]))
    own = ("ledger_landmarks", "snapshots_around")
    catalog.install(cursor, (name for name in needed if name not in own), source, lazily=True)
    return since


def _publish_churn(
    tx: Transaction, cursor: Connection, since: datetime, clusters: set[str] | None, lifetimes_before: str | None
) -> None:
    """A node counts on the day of its creation, in its last pool, so a load can change an old day."""

    def over(lifetimes: str) -> None:
        cursor.execute(f"create or replace macro node_lifetimes_since(start) as table {lifetimes}")

    if lifetimes_before:
        old_days = f"select * from churn_daily where day < {timestamp(since)}"
        over(lifetimes_before)
        cursor.execute(f"create table was as {old_days}")
        over(_rows(tx, "node_lifetimes", since, clusters))
        differing = f"(from was except {old_days}) union all ({old_days} except from was)"
        since = scalar(cursor, f"select min(day)::timestamptz from ({differing})") or since
    over(_rows(tx, "node_lifetimes", since, clusters))
    _replace_from(tx, cursor, "churn_daily", since, clusters, "select * from churn_daily")


def _replace_from(
    tx: Transaction, cursor: Connection, name: str, since: datetime, clusters: set[str] | None, query: str
) -> None:
    end, start, is_chosen = end_column(name), timestamp(since), _is_among(clusters)
    cursor.execute(f"create or replace table fresh as select * from ({query}) where {is_chosen}")
    outdated = tx.manifest.select(name, current=False, since=since)
    whole = [file for file in outdated if clusters is None and file.low and file.low >= since]
    tx.replace(name, whole, [])
    others = f"select * from file where {end} < {start} or not ({is_chosen})"
    tx.rewrite(cursor, name, (file for file in outdated if file not in whole), others)
    tx.append(
        cursor, name, f"from fresh where {'true' if since == BEGINNING else f'{end} >= {start}'} and {end} is not null"
    )
    if name == "node_lifetimes" or not tx.manifest.current(name):
        tx.update_current(
            cursor, name, clusters, f"from file where not ({is_chosen})", f"from fresh where {end} is null"
        )


def _rows(tx: Transaction, table: str, since: datetime | None, clusters: set[str] | None) -> str:
    return f"select * from ({tx.rows(table, since, clusters)}) where {_is_among(clusters)}"


def _is_among(clusters: set[str] | None) -> str:
    if clusters is None:
        return "true"
    return f"cluster in ({', '.join(map(literal, sorted(clusters)))})" if clusters else "false"
