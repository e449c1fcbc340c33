"""Imports of saved lists, beside dlt."""

import shutil
import sys
from pathlib import Path

import duckdb

from benchmarks.fleet import Fleet
from benchmarks.measure import NODELEDGER, Cost, check, check_warehouse, judge, run, show, typical

_PEER = (sys.executable, Path(__file__).with_name("dlt_peer.py"))
_COUNTS = "select (select count(*) from nodes), (select count(*) from nodes_history), (select count(*) from images)"


def beside_dlt(folder: Path) -> None:
    small = _compare(folder / "small", Fleet(5_000), firsts=3, nexts=5)
    judge("first load, times as fast as dlt", small["dlt first"].seconds / small["first"].seconds, least=4)
    judge("next snapshot, times as fast as dlt", small["dlt next"].seconds / small["next"].seconds, least=7)
    judge("peak memory, MB", max(small["first"].megabytes, small["next"].megabytes), most=700)
    large = _compare(folder / "large", Fleet(50_000), firsts=1, nexts=3)
    judge("next snapshot, times as fast as dlt", large["dlt next"].seconds / large["next"].seconds, least=15)
    judge("next snapshot, times our own for 5,000", large["next"].seconds / small["next"].seconds, most=10)
    judge("peak memory, MB", max(large["first"].megabytes, large["next"].megabytes), most=1500)


def shuffled(folder: Path) -> None:
    """The worst case for fingerprints: no two lists have the same spacing, or keys or conditions in the same order."""
    fleet, warehouse = Fleet(5_000), folder / "warehouse"
    costs = [_import(warehouse, fleet.write(folder / "nodes.json", hour, shuffled=True)) for hour in range(6)]
    check_warehouse(warehouse, _COUNTS, _expected(fleet, 5))
    show("next snapshot, 5,000 nodes, indented and reordered", typical(costs[1:]))


def backfill(folder: Path) -> None:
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
