"""A cache of the few ledger rows that most questions need, so that their cost does not grow with the ledger.

The macro `ledger_landmarks` says which rows they are. Whatever reads them is right with any more rows of the ledger,
so the whole ledger stands in wherever the cache is missing, damaged or was made from other files.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from xxhash import xxh3_64_hexdigest

from nodeledger.package_data import statement
from nodeledger.tables import TABLES
from nodeledger.times import latest_true_time
from nodeledger.warehouse import catalog
from nodeledger.warehouse.attempt import BACKFILL
from nodeledger.warehouse.engine import literal
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.manifest import DataFile, Manifest
from nodeledger.warehouse.transaction import Transaction, damage

_COLUMNS = ", ".join(TABLES["landmarks"].names)


def cached(warehouse: Warehouse, manifest: Manifest) -> list[DataFile]:
    """The cache's files, or none if they cannot be trusted."""
    files = manifest.current("landmarks")
    # Which rows are the last true ones was judged by the writer's clock.
    is_ahead = manifest.committed_at is None or manifest.committed_at > latest_true_time()
    if is_ahead or manifest.landmarks != _digest(manifest) or any(damage(warehouse, file) for file in files):
        return []
    return files


def rows(tx: Transaction) -> str:
    """A query for the landmarks and some other rows.

    Before `updating`, it may lack the rows beside a retirement or a backfill that this transaction adds.
    """
    if tx.manifest.landmarks == _digest(tx.manifest) != tx.base.landmarks:
        return tx.rows("landmarks")
    cache, added = _since_cached(tx)
    parts = [tx.scan(files) for files in (cache, added) if files] if cache else [tx.rows("snapshots")]
    return " union all ".join(f"select {_COLUMNS} from ({part})" for part in parts)


@contextmanager
def updating(tx: Transaction) -> Iterator[None]:
    """Bring the cache up to date. Inside, the ledger's rows may be moved to other files, but not changed."""
    cache, added = _since_cached(tx)
    if not cache or added or tx.manifest.current("landmarks") != cache:
        tx.set_current(tx.connection, "landmarks", _chosen(tx, cache, added))
    yield
    tx.manifest.landmarks = _digest(tx.manifest)


def _chosen(tx: Transaction, cache: list[DataFile], added: list[DataFile]) -> str:
    tx.connection.execute(catalog.definitions()["utc_month"].sql.replace("create", "create or replace", 1))
    choice = f"select * from ({statement('load/landmarks')})"
    if not (cache and added) or _adds_a_turn(tx, cache, added):
        return f"with ledger as not materialized ({tx.rows('snapshots')}) {choice}"
    return f"""
        with added as (select {_COLUMNS} from ({tx.scan(added)})), cache as not materialized ({tx.scan(cache)}),
            ledger as (from cache semi join added using (cluster, kind) union all from added)
        {choice} union all from cache anti join added using (cluster, kind)
    """


def _since_cached(tx: Transaction) -> tuple[list[DataFile], list[DataFile]]:
    """The cache and the files that the ledger has gained. There is no cache once a stored row has changed."""
    had, has = set(tx.base.files.get("snapshots", [])), tx.manifest.files["snapshots"]
    cache = cached(tx.warehouse, tx.base) if had <= set(has) else []
    return cache, [file for file in has if file not in had]


def _adds_a_turn(tx: Transaction, cache: list[DataFile], added: list[DataFile]) -> bool:
    """Whether a row that is not in the cache may have become a landmark."""
    is_backfilled = f"starts_with(source, {literal(BACKFILL)})"
    found = tx.connection.execute(f"""
        select 1 from ({tx.scan(added)})
        left join (
            select cluster, max(taken_at) as until_at from ({tx.scan(cache)}) where {is_backfilled} group by cluster
        ) using (cluster)
        where status = 'retired' or {is_backfilled} or taken_at <= until_at
        limit 1
    """)
    return bool(found.fetchall())


def _digest(manifest: Manifest) -> str:
    files = [sorted(file.checksum for file in manifest.files.get(table, [])) for table in ("snapshots", "landmarks")]
    return xxh3_64_hexdigest(msgspec.json.encode([statement("load/landmarks"), files]))
