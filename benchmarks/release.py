"""Loads beside those of the last release. The two take turns, so that a slow minute of the machine's falls on both."""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks import pods
from benchmarks.fleet import Fleet
from benchmarks.measure import NODELEDGER, Cost, check, check_warehouse, judge, run, show, typical
from benchmarks.servers import fleet_by_hour
from nodeledger.config import Config
from nodeledger.load import groups
from nodeledger.load.prepare import prepare
from nodeledger.load.run import load_inbox
from nodeledger.warehouse.location import Warehouse

_RELEASE, _COMMIT = "0.2.0", "763a224"


class _Rivals:
    """Each has a warehouse of its own. The release runs on this environment's libraries."""

    def __init__(self, folder: Path) -> None:
        source, installed = folder / "source", folder / "installed"
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", Path(__file__).parents[1], source], check=True)
        subprocess.run(["git", "-C", source, "checkout", "--quiet", _COMMIT], check=True)
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", installed, source]
        subprocess.run(install, check=True)
        self.ours, self._theirs = folder / "ours", folder / "theirs"
        self._release = ("env", f"PYTHONPATH={installed}", *NODELEDGER)

    def start_afresh(self) -> None:
        for warehouse in (self.ours, self._theirs):
            shutil.rmtree(warehouse, ignore_errors=True)

    def run(self, *arguments: object) -> tuple[Cost, Cost]:
        ours = run(*NODELEDGER, *arguments, "--warehouse", self.ours)
        theirs = run(*self._release, *arguments, "--warehouse", self._theirs)
        check("the release's format", Warehouse(self._theirs).manifest().format, 2)
        return ours, theirs


def imports(folder: Path) -> None:
    rivals, dump, config = _Rivals(folder), folder / "dump.json", folder / "pods.toml"
    config.write_text('extra_kinds = ["Pod"]')

    def load(fleet: Fleet, hour: int, write: Callable[[Path, int], Path], *options: object) -> tuple[Cost, Cost]:
        return rivals.run("import", write(dump, hour), "--cluster", "c", "--at", fleet.time(hour).isoformat(), *options)

    fleet, firsts = Fleet(2_000), []
    for _ in range(3):
        rivals.start_afresh()
        load(fleet, 0, fleet.write)
        firsts.append(load(fleet, 0, lambda path, hour: pods.write(fleet, path, hour), "--config", config))
    _compare("first import of 60,000 pods", firsts, 2.5)
    nexts = [load(fleet, n, lambda path, hour: pods.write(fleet, path, hour), "--config", config) for n in (1, 2, 3)]
    _compare("next import of them", nexts, 2.5)
    check_warehouse(rivals.ours, "select count(*) from pods", (60_000,))

    # The smallest shows what a load costs whatever its size.
    for size, tries, hours, least in ((100, 3, 5, (0, 0)), (5_000, 3, 9, (2, 1.4)), (50_000, 1, 3, (0, 2))):
        fleet, firsts = Fleet(size), []
        for _ in range(tries):
            rivals.start_afresh()
            firsts.append(load(fleet, 0, fleet.write))
        _compare(f"first load of {fleet.size:,} nodes", firsts, least[0])
        _compare("next snapshot of them", [load(fleet, hour + 1, fleet.write) for hour in range(hours)], least[1])
        ended = hours * fleet.size // 100
        check_warehouse(rivals.ours, "select count(*), count(valid_to) from nodes_history", (fleet.size + ended, ended))


def fleets(folder: Path) -> None:
    rivals = _Rivals(folder)
    for count, size, hours in ((300, 2, 5), (1_000, 100, 3)):
        rivals.start_afresh()
        costs = []
        for hour, command in enumerate(fleet_by_hour(folder, count, size=size, hours=hours + 1)):
            if hour < hours:
                costs.append(rivals.run(*command))
            else:
                run(*NODELEDGER, *command, "--no-load", "--warehouse", rivals.ours)
        _compare(f"first snapshot of {count:,} clusters of {size} nodes", costs[:1], 0)
        _compare("next snapshot of them", costs[1:], 2)
        _serial_share(Warehouse(rivals.ours))
        query = "select (select count(*) from nodes), count(*) from observations"
        check_warehouse(rivals.ours, query, (count * size, count * (hours + 1)))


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


def _compare(work: str, costs: list[tuple[Cost, Cost]], least: float) -> None:
    ours, theirs = (typical(each) for each in zip(*costs, strict=True))
    show(work, f"{ours}; {_RELEASE} {theirs}")
    if least:
        judge("times as fast", theirs.seconds / ours.seconds, least=least)
    judge("times the memory", ours.megabytes / theirs.megabytes, most=1)
