"""First and next loads: of files of nodes and of pods, and of fleets of many clusters."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks import pods
from benchmarks.fleet import Fleet
from benchmarks.measure import NODELEDGER, Cost, check, check_warehouse, run, show, typical
from benchmarks.servers import fleet_by_hour
from nodeledger.config import Config
from nodeledger.load import groups
from nodeledger.load.prepare import prepare
from nodeledger.load.run import load_inbox
from nodeledger.warehouse.location import Warehouse


def imports(folder: Path) -> None:
    warehouse, dump, config = folder / "warehouse", folder / "dump.json", folder / "pods.toml"
    config.write_text('extra_kinds = ["Pod"]')

    def load(fleet: Fleet, hour: int, write: Callable[[Path, int], Path], *options: object) -> Cost:
        where = ("--cluster", "c", "--at", fleet.time(hour).isoformat(), "--warehouse", warehouse)
        return run(*NODELEDGER, "import", write(dump, hour), *where, *options)

    fleet, firsts = Fleet(2_000), []
    for _ in range(3):
        shutil.rmtree(warehouse, ignore_errors=True)
        load(fleet, 0, fleet.write)
        firsts.append(load(fleet, 0, lambda path, hour: pods.write(fleet, path, hour), "--config", config))
    show("first import of 60,000 pods", typical(firsts))
    nexts = [load(fleet, n, lambda path, hour: pods.write(fleet, path, hour), "--config", config) for n in (1, 2, 3)]
    show("next import of them", typical(nexts))
    check_warehouse(warehouse, "select count(*) from pods", (60_000,))

    # The smallest shows what a load costs whatever its size.
    for size, tries, hours in ((100, 3, 5), (5_000, 3, 9), (50_000, 1, 3)):
        fleet, firsts = Fleet(size), []
        for _ in range(tries):
            shutil.rmtree(warehouse, ignore_errors=True)
            firsts.append(load(fleet, 0, fleet.write))
        show(f"first load of {fleet.size:,} nodes", typical(firsts))
        show("next snapshot of them", typical([load(fleet, hour + 1, fleet.write) for hour in range(hours)]))
        ended = hours * fleet.size // 100
        check_warehouse(warehouse, "select count(*), count(valid_to) from nodes_history", (fleet.size + ended, ended))


def fleets(folder: Path) -> None:
    warehouse = folder / "warehouse"
    for count, size, hours in ((300, 2, 5), (1_000, 100, 3)):
        shutil.rmtree(warehouse, ignore_errors=True)
        costs = []
        for hour, command in enumerate(fleet_by_hour(folder, count, size=size, hours=hours + 1)):
            if hour < hours:
                costs.append(run(*NODELEDGER, *command, "--warehouse", warehouse))
            else:
                run(*NODELEDGER, *command, "--no-load", "--warehouse", warehouse)
        show(f"first snapshot of {count:,} clusters of {size} nodes", typical(costs[:1]))
        show("next snapshot of them", typical(costs[1:]))
        _serial_share(Warehouse(warehouse))
        query = "select (select count(*) from nodes), count(*) from observations"
        check_warehouse(warehouse, query, (count * size, count * (hours + 1)))


def _serial_share(warehouse: Warehouse) -> None:
    """The steps of a load as Dagster runs them, one after another, and without the start of their processes."""
    config, marks = Config(), [time.perf_counter()]
    found = groups.of_size(warehouse, config, config.batch_size)
    marks.append(time.perf_counter())
    check("why a group was not prepared", {prepare(warehouse, config, group, threads=1) for group in found}, {None})
    marks.append(time.perf_counter())
    load_inbox(warehouse, config)
    dividing, preparing, committing = marks[1] - marks[0], marks[2] - marks[1], time.perf_counter() - marks[2]
    show(f"  dividing its load into {len(found)} groups", f"{dividing:.1f} s")
    show("  preparing them, one after another", f"{preparing:.1f} s")
    show("  the commit, with the facts and the copies", f"{committing:.1f} s")
    show("  the share that is serial", f"{1 - preparing / (dividing + preparing + committing):.0%}")
