"""Keep what a cluster's tags were, so that moving it to another team does not rewrite last month."""

from collections.abc import Mapping

from nodeledger.load.rows import table_values
from nodeledger.times import now
from nodeledger.warehouse.transaction import Transaction

Tags = Mapping[str, Mapping[str, str]]
_TABLE = "cluster_tag_changes"


def record_tag_changes(tx: Transaction, before: Tags, after: Tags) -> None:
    """A tag's first value is no change: it holds for all of the cluster's past."""
    if before == after:
        return
    recorded = tx.rows(_TABLE)
    had = {(cluster, key) for cluster, tags in before.items() for key in tags}
    had |= set(tx.connection.execute(f"select cluster, key from ({recorded})").fetchall())
    changed_at = now()
    changes = [
        (cluster, key, changed_at, old, new)
        for cluster, key in sorted(had)
        if (old := before.get(cluster, {}).get(key)) != (new := after.get(cluster, {}).get(key))
    ]
    if changes:
        tx.set_current(tx.connection, _TABLE, f"{recorded} union all {table_values(tx, _TABLE, changes)}")
