"""Gathering the confirmations that watches have left in the inbox. It makes no commit."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from functools import partial

from nodeledger.kinds import PRIMARY
from nodeledger.tables import TABLES
from nodeledger.times import latest_true_time
from nodeledger.warehouse import confirmations
from nodeledger.warehouse.engine import open_engine
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.manifest import Manifest
from nodeledger.warehouse.stored import stored_rows

_NEVER = datetime.min.replace(tzinfo=UTC)


def gather_confirmations(warehouse: Warehouse) -> None:
    """One whose observation is not loaded is dropped, so that it takes the place of none that still counts."""
    storage = warehouse.storage
    if not (names := confirmations.waiting(storage)):
        return
    manifest, latest = warehouse.manifest(), latest_true_time()
    with ThreadPoolExecutor(16) as pool:
        arrived = [each for found in pool.map(partial(confirmations.read, storage), names) for each in found]
    observed = _last_observations(warehouse, manifest, min((each.taken_at for each in arrived), default=latest))
    counting = [each for each in arrived if each.taken_at <= observed.get(manifest.name_now(each.cluster), _NEVER)]
    in_order = sorted([*confirmations.read(storage), *counting], key=lambda each: each.confirmed_at)
    newest = {each.cluster: each for each in in_order if each.confirmed_at <= latest}
    confirmations.set_gathered(storage, newest.values())
    storage.delete(names)


def _last_observations(warehouse: Warehouse, manifest: Manifest, since: datetime) -> dict[str, datetime]:
    files = manifest.select("snapshots", current=False, since=since)
    ledger = stored_rows(warehouse.storage, manifest, TABLES["snapshots"], files)
    with closing(open_engine()) as connection:
        warehouse.storage.attach(connection)
        query = f"select cluster, max(taken_at) from ({ledger}) where kind = ? and status = 'ok' group by cluster"
        return dict(connection.execute(query, [PRIMARY.name]).fetchall())
