"""`backfill --undo`: take a cluster's backfilled snapshots out, as if they had never been loaded."""

from nodeledger.config import ConfigSource
from nodeledger.errors import NodeledgerError
from nodeledger.kinds import PRIMARY
from nodeledger.load.commit import Change
from nodeledger.load.merge import replace_objects
from nodeledger.load.rows import set_fingerprints
from nodeledger.maintain.run import Outcome, ledger_of, maintain
from nodeledger.package_data import statement
from nodeledger.tables import TABLES
from nodeledger.warehouse.attempt import BACKFILL
from nodeledger.warehouse.engine import literal, no_rows, scalar
from nodeledger.warehouse.location import Location
from nodeledger.warehouse.transaction import Transaction


def undo_backfill(warehouse: Location, cluster: str, config: ConfigSource = None, *, dry_run: bool = False) -> Outcome:
    """What is left is the history that the cluster's real snapshots alone give."""

    def work(tx: Transaction, change: Change, outcome: Outcome) -> None:
        cursor, root = tx.connection, PRIMARY.root
        is_backfilled = f"cluster = {literal(cluster)} and starts_with(source, {literal(BACKFILL)})"
        cursor.execute(f"""
            create table steps as
            select taken_at, {is_backfilled} as is_backfilled from ({ledger_of(tx, cluster)})
            where kind = {literal(PRIMARY.name)} and status <> 'failed';
            create table moved_times as {statement("load/backfill/moved_times")}
        """)
        kept = scalar(cursor, "select count(*) from steps where is_backfilled")
        taken = scalar(cursor, f"select count(*) from ({tx.rows_including_pruned('snapshots')}) where {is_backfilled}")
        if kept < taken or any(_would_move_pruned(tx, table.name, cluster) for table in PRIMARY.tables):
            raise NodeledgerError(
                f"A recent prune holds part of the backfill of {cluster}, and could bring it back. Run "
                '"nodeledger prune --undo" first, and prune again afterwards.'
            )
        if not kept:
            raise NodeledgerError(f"{cluster} has no backfilled snapshot.")
        cursor.execute(f"""
            create table undone as
            select distinct cluster, {root.key} as object
            from ({tx.rows(root.name)}),
                (select min(starts) as first, max(moved_to) as last from moved_times where moved_to is not null)
            where cluster = {literal(cluster)} and valid_from <= last and coalesce(valid_to, 'infinity') >= first
        """)
        for table in PRIMARY.tables:
            replace_objects(tx, table, "from undone", statement("load/backfill/undo"))
        set_fingerprints(tx, PRIMARY.name, "from undone", no_rows(TABLES["fingerprints"]))
        ledger = tx.manifest.select("snapshots", current=False)
        holders = [
            file for file in ledger if scalar(cursor, f"select count(*) from ({tx.scan([file])}) where {is_backfilled}")
        ]
        tx.rewrite(cursor, "snapshots", holders, f"select * from file where not ({is_backfilled})")

    return maintain(warehouse, config, work, dry_run=dry_run)


def _would_move_pruned(tx: Transaction, table: str, cluster: str) -> bool:
    """Whether the undo would change a row that is kept to undo a prune. A prune of one table leaves the ledger."""
    if not (files := [file for prune in tx.manifest.prunes for file in prune.files.get(table, ())]):
        return False
    moved = tx.connection.execute(f"""
        with stored as (from ({tx.scan(files)}) where cluster = {literal(cluster)})
        from stored except from ({statement("load/backfill/undo")}) limit 1
    """)
    return bool(moved.fetchall())
