"""Where backfilled snapshots meet real ones. A real snapshot always wins, whichever is loaded first."""

from functools import partial

from nodeledger.kinds import PRIMARY
from nodeledger.load.merge import replace_objects
from nodeledger.package_data import statement
from nodeledger.tables import Table
from nodeledger.warehouse.attempt import BACKFILL, Attempt
from nodeledger.warehouse.engine import literal
from nodeledger.warehouse.transaction import Transaction


def drop_from_ledger(tx: Transaction, replaced: list[Attempt]) -> None:
    """Take out the backfilled snapshots at the instants of these real ones, whose rows the merge has replaced."""
    if not replaced:
        return
    times = [attempt.taken_at for attempt in replaced]
    instants = tx.values({"cluster": "varchar", "taken_at": "timestamptz"}, ((a.cluster, a.taken_at) for a in replaced))
    files = (
        f for f in tx.manifest.select("snapshots", current=False, since=min(times)) if f.low and f.low <= max(times)
    )
    others = f"""select * from file anti join ({instants}) as new
        on new.cluster = file.cluster and new.taken_at = file.taken_at
            and starts_with(file.source, {literal(BACKFILL)})"""
    tx.rewrite(tx.connection, "snapshots", files, others)
    tx.mark_correction()


def adopt_real_uids(tx: Transaction, loaded: list[Attempt]) -> None:
    """Give each backfilled node its real uid, once a real snapshot has shown it."""
    attempts = [attempt for attempt in loaded if attempt.is_primary and attempt.status == "ok"]
    if not attempts:
        return
    # A load can bring a new match only if it brings, ends or precedes a made-up node. Most read one file to see that.
    cursor, root = tx.connection, PRIMARY.root
    since, clusters = min(attempt.taken_at for attempt in attempts), {attempt.cluster for attempt in attempts}
    near = cursor.execute(f"""
        select distinct cluster from ({tx.rows(root.name, since, clusters)})
        where starts_with({root.key}, {literal(BACKFILL)})
    """).fetchall()
    clusters &= {name for (name,) in near}
    if not clusters:
        return
    cursor.execute(f"""
        create or replace table real_uids as
        with candidates as (from ({tx.rows(root.name)}) where cluster in ({", ".join(map(literal, clusters))}))
        from ({statement("load/real_uids").format(made_up=literal(BACKFILL))})
    """)
    if not cursor.execute("from real_uids limit 1").fetchall():
        return
    for table in PRIMARY.tables:
        tx.including_undoable(table.name, partial(_rename, tx, table))
    tx.mark_correction()


def _rename(tx: Transaction, table: Table) -> None:
    renamed = f"""select stored.* replace (coalesce(real_uid, {table.key}) as {table.key})
        from stored left join real_uids on real_uids.cluster = stored.cluster and made_up_uid = {table.key}"""
    if tx.manifest.current(table.name):
        objects = "select distinct cluster, unnest([made_up_uid, real_uid]) as object from real_uids"
        replace_objects(tx, table, objects, renamed)
    else:  # Pruned rows ended before any snapshot that can still be loaded, so none of them is to be joined.
        tx.rewrite(tx.connection, table.name, tx.manifest.files[table.name], f", stored as (from file) {renamed}")
