"""What a year of history costs: a load on top of it, its size on disk, and the checks over it."""

import gzip
import sys
from pathlib import Path

from benchmarks import year
from benchmarks.measure import NODELEDGER, Cost, check_warehouse, judge, run, show, typical

_LOADS = 7


def a_year(folder: Path) -> None:
    fleet, dump = year.recent_fleet(5_000, hours_ago=_LOADS), folder / "nodes.json"
    costs: dict[int, list[Cost]] = {24: [], year.YEAR: []}
    for hours in costs:
        year.build(folder / str(hours), fleet, hours)
    for hour in range(1, _LOADS + 1):
        fleet.write(dump, hour)
        for hours, runs in costs.items():
            runs.append(run(*NODELEDGER, "import", dump, "--cluster", fleet.name, "--warehouse", folder / str(hours)))
    warehouse = folder / str(year.YEAR)
    check_warehouse(warehouse, "select count(*) from nodes_history", (5_000 + 50 * (year.YEAR - 1 + _LOADS),))
    on_day, on_year = map(typical, costs.values())
    show("a load on top of a day", on_day)
    show("a load on top of a year", on_year)
    judge("times as long", on_year.seconds / on_day.seconds, most=1.3)

    sizes = [file.stat().st_size for file in warehouse.glob("parquet/*/*.parquet")]
    dumps = len(gzip.compress(dump.read_bytes(), 6)) * (year.YEAR + _LOADS)
    show("that year's Parquet", f"{sum(sizes) / 1e6:,.0f} MB; gzipped dumps {dumps / 1e6:,.0f} MB")
    show("its DuckDB file", f"{(warehouse / 'nodeledger.duckdb').stat().st_size / 1e6:,.0f} MB")
    judge("times smaller than the dumps", dumps / sum(sizes), least=100)
    judge("files", len(sizes), most=999)

    checks = "import sys, nodeledger; sys.exit(nodeledger.check(sys.argv[1], dry_run=True).status == 1)"
    show("every check over that year", typical([run(sys.executable, "-c", checks, warehouse) for _ in range(3)]))
