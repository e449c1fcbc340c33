"""Loading an append-only kind. A sighting is one object as one snapshot showed it, and each is stored once.

Nothing is compared between snapshots, so their order cannot matter, and `forget` takes out exactly what one brought.
"""

from collections.abc import Iterable
from datetime import datetime

from nodeledger.flatten import content
from nodeledger.flatten.policy import Policy
from nodeledger.kind import Kind
from nodeledger.load.stage import Stage
from nodeledger.warehouse.engine import literal, no_rows, timestamp
from nodeledger.warehouse.inbox import Entry
from nodeledger.warehouse.transaction import Transaction


def stage_sightings(tx: Transaction, kind: Kind, policy: Policy, entries: Iterable[Entry]) -> str | None:
    """A query for the entries' rows, if they have any."""
    with Stage(tx, kind, policy) as stage:
        for entry in entries:
            for document in tx.warehouse.inbox.documents_of(entry):
                found = content.identify(kind, document)
                parsed = content.parse(kind, found, policy)
                stage.add(entry.attempt.cluster, found.uid, parsed, entry.attempt.taken_at, len(found.text))
        return stage.finish().get(kind.table)


def append_sightings(tx: Transaction, kind: Kind, staged: str, since: datetime) -> dict[tuple[str, datetime], int]:
    """Store those that are not stored yet, and count them by cluster and time.

    Two snapshots at one instant do not contradict each other. The second adds to the first, and to its ledger row.
    """
    cursor = tx.connection
    cursor.execute(f"""
        create or replace table sightings as
            ({no_rows(kind.root)} union all {staged}) except ({tx.rows(kind.table, since)});
        create or replace table sighting_counts as
            select cluster, {literal(kind.name)} as kind, seen_at as taken_at, count(*) as added
            from sightings group by all
    """)
    counts = cursor.execute("select cluster, taken_at, added from sighting_counts").fetchall()
    if counts:
        tx.append(cursor, kind.table, "select * from sightings")
    same = "l.cluster = c.cluster and l.kind = c.kind and l.taken_at = c.taken_at and l.status = 'ok'"
    for file in tx.manifest.select("snapshots", current=False, since=since):
        held = f"from ({tx.scan([file])} where taken_at >= {timestamp(since)}) as l join sighting_counts as c on {same}"
        if cursor.execute(f"{held} limit 1").fetchall():
            counted = f"""select l.* replace (l.object_count + coalesce(c.added, 0) as object_count)
                          from file as l left join sighting_counts as c on {same}"""
            tx.rewrite(cursor, "snapshots", [file], counted)
    return {(cluster, time): added for cluster, time, added in counts}
