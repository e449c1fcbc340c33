"""A long hourly history, built in SQL in the warehouse's own format: `python -m benchmarks.year FOLDER`.

The last hour is loaded for real. Each of its nodes then gets a line of predecessors with their own ids and images.
"""

import sys
from datetime import datetime, timedelta
from pathlib import Path

import msgspec

from benchmarks.fleet import IMAGE_COUNT, LIFETIME, Fleet
from nodeledger.config import NO_CONFIG
from nodeledger.kinds import PRIMARY
from nodeledger.load.commit import Change, transact
from nodeledger.load.run import load_inbox
from nodeledger.tables import Table
from nodeledger.times import now
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.engine import timestamp
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.transaction import Transaction

YEAR = 8760
_NEW_IDS = {
    "node_uid": "md5(secret)::uuid::varchar",
    "machine_id": "secret[:32]",
    "system_uuid": "secret[:32]::uuid::varchar",
    "boot_id": "secret[33:]::uuid::varchar",
    "volume_id": "'vol-' || sha256(secret || volume_id)[:17]",
    "created_at": "born",
    "last_transition_at": "born",
    "valid_from": "greatest(born, first_at)",
    "valid_to": "gone",
}


def recent_fleet(size: int, hours_ago: int = 0) -> Fleet:
    """With a recent hour 0, reports find data in their default ranges."""
    return Fleet(size, epoch=now().replace(minute=0, second=0, microsecond=0) - timedelta(hours=hours_ago))


def build(folder: Path, fleet: Fleet, hours: int = YEAR) -> None:
    """Hourly history that ends at the fleet's hour 0."""
    warehouse = Warehouse(folder)
    attempt = Attempt(fleet.name, "Node", fleet.epoch, server_version="v1.34.2-eks-113cf36")
    warehouse.inbox.put(attempt, map(msgspec.json.encode, fleet.nodes(0)))
    load_inbox(warehouse)

    def work(tx: Transaction, change: Change) -> None:
        change.grace = timedelta()
        tx.mark_correction()
        add_predecessors(tx, fleet.epoch, hours)
        earlier = f"from ({tx.rows('snapshots')}), range(1, {hours}) as hours(back)"
        tx.append(
            tx.connection,
            "snapshots",
            f"select * exclude (back) replace (taken_at - to_hours(back) as taken_at) {earlier}",
        )

    transact(warehouse, NO_CONFIG, work)


def add_predecessors(tx: Transaction, epoch: datetime, hours: int) -> None:
    """Extend the history of the nodes that were loaded at `epoch` back in time. The ledger is left to the caller."""
    first, cursor = timestamp(epoch - timedelta(hours=hours - 1)), tx.connection
    cursor.execute(f"""
        create table seats as select node_uid, instance_id as old_id, created_at as since from ({tx.rows("nodes")});
        create table forebears as
            select
                node_uid as heir, old_id, sha256(node_uid || generation) as secret, {first} as first_at,
                since - to_hours({LIFETIME} * generation) as born, born + to_hours({LIFETIME}) as gone
            from seats, range(1, {hours // LIFETIME + 2}) as generations(generation)
            where gone > first_at;
        create table pictures as
            select row_number() over (order by digest) - 1 as number, *
            from (select distinct repository, tag, digest, size_bytes, names from ({tx.rows("images")}))
    """)
    months = [
        month for (month,) in cursor.execute("select distinct date_trunc('month', gone) from forebears").fetchall()
    ]
    pictures = min(IMAGE_COUNT, cursor.execute("select count(*) from pictures").fetchall()[0][0])
    for table in PRIMARY.tables:
        current = tx.scan(tx.manifest.current(table.name))
        for month in months:
            line = f"select * from forebears where date_trunc('month', gone) = {timestamp(month)}"
            tx.append(cursor, table.name, _predecessors(table, current, line, pictures))
        aged = f"""select this.* replace (greatest(since, {first}) as valid_from)
                   from ({current}) as this join seats using (node_uid)"""
        tx.set_current(cursor, table.name, aged)


def _predecessors(table: Table, current: str, line: str, pictures: int) -> str:
    def renamed(text: str) -> str:
        return f"replace({text}, old_id, 'i-' || secret[:17])"

    columns = {
        column.name: {
            "text": renamed(f'this."{column.name}"'),
            "map": f"map(map_keys({column.name}), [{renamed('v')} for v in map_values({column.name})])",
        }.get(column.type, f'this."{column.name}"')
        for column in table.columns
    }
    columns |= {name: value for name, value in _NEW_IDS.items() if name in columns}
    source = f"({current}) as this join ({line}) on heir = this.node_uid"
    if table.name == "volumes":
        columns["name"] = f"replace(name, volume_id, {_NEW_IDS['volume_id']})".replace("volume_id", "this.volume_id")
    if table.name == "images":
        # A stride that differs from node to node and shares no factor with 3,000 keeps a node's images distinct.
        source += f"""
            join pictures as old on old.digest = this.digest
            join pictures as new on new.number = (
                old.number * (1 + 30 * (hash(secret) % 100)::int) + (hash(secret, 1) % {pictures})::int
            ) % {pictures}
        """
        columns |= {name: f"new.{name}" for name in ("repository", "tag", "digest", "size_bytes", "names")}
        pulled = f"case when old.number % 37 = 0 then born + to_hours({LIFETIME // 2}) end"
        columns["valid_from"] = f"greatest(born, first_at, {pulled})"
    return f"""select {", ".join(f'{value} as "{name}"' for name, value in columns.items())} from {source}"""


if __name__ == "__main__":
    build(Path(sys.argv[1]), recent_fleet(5000))
