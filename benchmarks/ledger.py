"""What a long ledger costs: 200 small clusters, with every default kind listed every 15 minutes.

`python -m benchmarks.ledger FOLDER DAYS...` builds a warehouse in FOLDER for each number of days, unless it is there,
and `python -m benchmarks.ledger FOLDER` times the commands on the shortest and the longest of them.
"""

import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

import msgspec

from benchmarks import year
from benchmarks.fleet import Fleet
from benchmarks.measure import NODELEDGER, Cost, check, judge, run, show, typical
from nodeledger.analytics.connection import Reader
from nodeledger.analytics.reports import reports
from nodeledger.config import NO_CONFIG
from nodeledger.demo.server import SimulatedFleet
from nodeledger.kinds import KINDS
from nodeledger.load import feed
from nodeledger.load.commit import Change, transact
from nodeledger.load.run import load_inbox
from nodeledger.package_data import schema_data
from nodeledger.tables import TABLES
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.engine import scalar, timestamp
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.transaction import Transaction

CLUSTERS, NODES, RUNS = 200, 5, 5
_KINDS = [kind.name for kind in KINDS.values() if kind.is_default]


def many_clusters(folder: Path) -> None:
    for days in (1, 90, 365):
        build(folder / str(days), days)
    time_commands(folder)


def build(folder: Path, days: int) -> None:
    """A history that ends at the last whole hour. One attempt in a thousand failed, and each node lives 100 hours."""
    warehouse, epoch = Warehouse(folder), year.recent_fleet(NODES).epoch
    for name, documents in _clusters(epoch, 0).items():
        uid = str(uuid.uuid5(uuid.NAMESPACE_URL, name))  # As the simulated server gives it.
        for kind in _KINDS:
            attempt = Attempt(name, kind, epoch, server_version="v1.34.2-eks-113cf36", cluster_uid=uid)
            warehouse.inbox.put(attempt, documents if attempt.is_primary else [])
    load_inbox(warehouse)

    def work(tx: Transaction, change: Change) -> None:
        change.grace = timedelta()
        feed.restart(tx)  # Or the feed would log the whole history as this commit's snapshots.
        year.add_predecessors(tx, epoch, days * 24)
        tx.connection.execute(f"""
            create table last_rows as {tx.rows("snapshots")};
            create table steps as
                select back, {timestamp(epoch)} - to_minutes(15 * back) as moment,
                    strftime(moment, '%Y-%m') as month
                from range(1, {4 * (days * 24 - 1) + 1}) as steps(back)
        """)
        for (month,) in tx.connection.execute("select distinct month from steps").fetchall():
            earlier = f"""
                select * exclude (back, moment, month, is_failed) replace (
                    moment as taken_at,
                    if(is_failed, 'failed', status) as status,
                    if(is_failed, 'timeout', null) as error_class,
                    if(is_failed, 'The server did not answer.', null) as error,
                    if(is_failed, null, object_count) as object_count,
                    if(is_failed, null, if(object_count > 0, md5(cluster || back // 80), digest)) as digest
                )
                from (
                    -- Nodes come and go on the hour, so those snapshots must have succeeded.
                    select *, back % 4 > 0 and hash(cluster, back) % 750 = 0 as is_failed
                    from last_rows, steps where month = '{month}'
                )
            """
            tx.append(tx.connection, "snapshots", earlier)

    transact(warehouse, NO_CONFIG, work)
    with Reader(warehouse) as reader:
        rows = scalar(reader.prepared("snapshots"), "select count(*) from snapshots")
    check("the ledger's length", rows, CLUSTERS * len(_KINDS) * (4 * (days * 24 - 1) + 1))


def time_commands(folder: Path) -> None:
    """On copies, so that it can be run again."""
    day, *_, longest = lengths = sorted(int(path.name) for path in folder.iterdir() if path.name.isdecimal())
    with _copy(folder / str(day)) as short, _copy(folder / str(longest)) as long:
        _frequent_commands(folder, short, long, longest)
        commands = {r.name: [f"--{key}={value}" for key, value in r.example.items()] for r in reports().values()}
        times = {
            name: typical([run(*NODELEDGER, "report", name, *words, "--warehouse", long) for _ in range(3)]).seconds
            for name, words in commands.items()
        }
    show(f"reports over {longest} days", ", ".join(f"{name} {seconds:.2f} s" for name, seconds in times.items()))
    judge("the slowest, seconds", max(times.values()), most=2)

    before = lengths[-2]
    for work, measure in {"rederive, with its full refresh": _rederive, "the migration": _migrate}.items():
        costs = [measure(folder / str(days)) for days in (before, longest)]
        show(f"{work} on {before} days", costs[0])
        show(f"{work} on {longest} days", costs[1])
        judge("times as long", costs[1].seconds / costs[0].seconds, most=round(longest / before, 2))


def _frequent_commands(folder: Path, short: Path, long: Path, days: int) -> None:
    costs: dict[str, dict[Path, list[Cost]]] = {}
    clusters = _clusters(year.recent_fleet(NODES).epoch, 1)
    with SimulatedFleet(clusters, latency=0) as simulated:
        kubeconfig = simulated.write_kubeconfig(folder / "kubeconfig")
        commands = {
            "snapshot": ("snapshot", "--all-contexts", "--kubeconfig", kubeconfig),
            "status": ("status",),
            "report attention": ("report", "attention"),
        }
        for _ in range(RUNS):
            for name, words in commands.items():
                for warehouse in (short, long):
                    cost = run(*NODELEDGER, *words, "--warehouse", warehouse)
                    costs.setdefault(name, {}).setdefault(warehouse, []).append(cost)
    for name, runs in costs.items():
        on_day, on_year = typical(runs[short]), typical(runs[long])
        show(f"{name} of {CLUSTERS} clusters, on a day", on_day)
        show(f"{name} of {CLUSTERS} clusters, on {days} days", on_year)
        judge("times as long", on_year.seconds / on_day.seconds, most=1.3)


def _rederive(warehouse: Path) -> Cost:
    """A new rule, which changes every version."""
    with _copy(warehouse) as copy:
        config = copy.with_suffix(".toml")
        config.write_text('[[rules]]\ncolumn = "pool"\nlabel = "topology.kubernetes.io/zone"\n')
        return run(*NODELEDGER, "rederive", "--config", config, "--warehouse", copy)


def _migrate(warehouse: Path) -> Cost:
    """The load that finds format 1: only its tables and columns, and no cache of this release."""
    with _copy(warehouse) as copy, Warehouse(copy).storage.writing() as scratch:
        tx = Transaction(Warehouse(copy), scratch)
        columns = schema_data("format_1")["columns"]
        tx.manifest.files = {name: files for name, files in tx.manifest.files.items() if name in columns}
        for name, had in columns.items():
            if had != TABLES[name].names:
                tx.rewrite(tx.connection, name, tx.manifest.files[name], f"select {', '.join(had)} from file")
        tx.manifest.format, tx.manifest.columns, tx.manifest.catalog = 1, {}, ""
        tx.commit()
        tx.connection.close()
        old = shutil.copytree(copy, warehouse.with_name("format-1"))
    try:
        return run(*NODELEDGER, "load", "--warehouse", old)
    finally:
        shutil.rmtree(old)


def _clusters(epoch: datetime, hour: int) -> dict[str, list[bytes]]:
    fleets = (Fleet(NODES, f"cluster-{number}", epoch) for number in range(CLUSTERS))
    return {fleet.name: list(map(msgspec.json.encode, fleet.nodes(hour))) for fleet in fleets}


@contextmanager
def _copy(warehouse: Path) -> Iterator[Path]:
    copy = shutil.copytree(warehouse, warehouse.with_name(f"copy-of-{warehouse.name}"))
    try:
        yield copy
    finally:
        shutil.rmtree(copy)


if __name__ == "__main__":
    root, *wanted = sys.argv[1:]
    for length in wanted:
        if not (Path(root) / length).exists():
            build(Path(root) / length, int(length))
    if not wanted:
        time_commands(Path(root))
