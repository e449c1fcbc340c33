"""Imports of saved lists, beside dlt."""

import shutil
import sys
from datetime import timedelta
from pathlib import Path

import duckdb
import msgspec

from benchmarks.fleet import Fleet
from benchmarks.measure import NODELEDGER, Cost, check, check_warehouse, judge, run, show, typical
from benchmarks.year import recent_fleet
from nodeledger.kinds import PRIMARY
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.location import Warehouse

_PEER = (sys.executable, Path(__file__).with_name("dlt_peer.py"))
_COUNTS = "select (select count(*) from nodes), (select count(*) from nodes_history), (select count(*) from images)"


def beside_dlt(folder: Path) -> None:
    small = _compare(folder / "small", Fleet(5_000), firsts=3, nexts=5)
    judge("first load, times as fast as dlt", small["dlt first"].seconds / small["first"].seconds, least=5)
    judge("next snapshot, times as fast as dlt", small["dlt next"].seconds / small["next"].seconds, least=10)
    judge("peak memory, MB", max(small["first"].megabytes, small["next"].megabytes), most=700)
    large = _compare(folder / "large", Fleet(50_000), firsts=1, nexts=3)
    judge("next snapshot, times as fast as dlt", large["dlt next"].seconds / large["next"].seconds, least=20)
    judge("next snapshot, times our own for 5,000", large["next"].seconds / small["next"].seconds, most=10)
    judge("peak memory, MB", max(large["first"].megabytes, large["next"].megabytes), most=1500)


def shuffled(folder: Path) -> None:
    """The worst case for fingerprints: no two lists have the same spacing, or keys or conditions in the same order."""
    fleet, warehouse = Fleet(5_000), folder / "warehouse"
    costs = [_import(warehouse, fleet.write(folder / "nodes.json", hour, shuffled=True)) for hour in range(6)]
    check_warehouse(warehouse, _COUNTS, _expected(fleet, 5))
    show("next snapshot, 5,000 nodes, indented and reordered", typical(costs[1:]))


def beside_a_fleet(folder: Path) -> None:
    """One small cluster on a schedule of its own. The others are ten clusters of 5,000 nodes."""
    start, dump = recent_fleet(50, hours_ago=8).epoch, folder / "nodes.json"
    small, costs = Fleet(50, "cluster-5-small", epoch=start), {"alone": [], "beside": []}
    for number in range(10):
        other = Fleet(5_000, f"cluster-{number}", epoch=start)
        attempt = Attempt(other.name, PRIMARY.name, start)
        Warehouse(folder / "beside").inbox.put(attempt, map(msgspec.json.encode, other.nodes(0)))
    run(*NODELEDGER, "load", "--warehouse", folder / "beside")
    for hour in range(8):
        small.write(dump, 60 + hour)  # In each of these hours, one of its nodes is replaced.
        at = (start + timedelta(hours=hour)).isoformat()
        for name, runs in costs.items():
            arguments = ("--cluster", small.name, "--at", at, "--warehouse", folder / name)
            runs.append(run(*NODELEDGER, "import", dump, *arguments))
    check_warehouse(folder / "beside", "select count(*), count(valid_to) from nodes_history", (50_057, 7))
    alone, beside = (typical(runs[1:]) for runs in costs.values())
    show("next snapshot of 50 nodes, alone", alone)
    show("the same beside 50,000 other nodes", beside)
    judge("times as long", beside.seconds / alone.seconds, most=1.5)


def many_dumps(folder: Path) -> None:
    fleet, warehouse = Fleet(500), folder / "warehouse"
    dumps = [fleet.write(folder / f"{hour}.json", hour) for hour in range(500)]
    cost = _import(warehouse, *sorted(dumps))
    check_warehouse(warehouse, _COUNTS, _expected(fleet, 499))
    show(f"one import of 500 dumps of 500 nodes, {sum(dump.stat().st_size for dump in dumps) / 1e9:.1f} GB", cost)


def _compare(folder: Path, fleet: Fleet, *, firsts: int, nexts: int) -> dict[str, Cost]:
    """The two take turns, so that a slow minute of the machine's falls on both."""
    folder.mkdir()
    ours, theirs = folder / "warehouse", folder / "dlt"
    costs: dict[str, list[Cost]] = {name: [] for name in ("first", "dlt first", "next", "dlt next")}
    for hour in [0] * firsts + list(range(1, nexts + 1)):
        file, which = fleet.write(folder / "nodes.json", hour), "next" if hour else "first"
        for old in () if hour else (ours, theirs):
            shutil.rmtree(old, ignore_errors=True)
        costs[which].append(_import(ours, file))
        costs[f"dlt {which}"].append(run(*_PEER, file, theirs))
    check_warehouse(ours, _COUNTS, _expected(fleet, nexts))
    with duckdb.connect(theirs / "peer.duckdb", read_only=True) as peer:
        found = peer.execute("select count(*) filter (_dlt_valid_to is null), count(*) from fleet.nodes").fetchall()
    # To dlt, a node that pulls an image is a new version of the whole node.
    check("dlt's open rows and versions", found, [(fleet.size, fleet.size + nexts * fleet.size // 50)])
    results = {name: typical(runs) for name, runs in costs.items()}
    for which in ("first", "next"):
        show(f"{which} load, {fleet.size:,} nodes", f"{results[which]}; dlt {results[f'dlt {which}']}")
    return results


def _import(warehouse: Path, *files: Path) -> Cost:
    return run(*NODELEDGER, "import", *files, "--cluster", "bench", "--warehouse", warehouse)


def _expected(fleet: Fleet, hour: int) -> tuple[int, int, int]:
    images = sum(len(node["status"]["images"]) for node in fleet.nodes(hour))
    return fleet.size, fleet.size + hour * fleet.size // 100, images
