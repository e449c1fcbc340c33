"""`sync` to a PostgreSQL on this machine: the first run, one after a load, and one with nothing new."""

from pathlib import Path

from benchmarks import answers, year
from benchmarks.measure import NODELEDGER, judge, run, show, typical
from nodeledger.postgres.contents import relations
from nodeledger.warehouse.location import Warehouse
from tests.support.services import postgres_server

_NODES, _HOURS = 5_000, 30 * 24


def a_month(folder: Path) -> None:
    warehouse, dump, fleet = folder / "warehouse", folder / "nodes.json", year.recent_fleet(_NODES, hours_ago=4)
    answers.build(warehouse, _HOURS, fleet)
    manifest = Warehouse(warehouse).manifest()
    rows = sum(file.rows for each in relations(manifest.registry) for file in manifest.files.get(each.stored_as, ()))
    with postgres_server() as url:
        sync = (*NODELEDGER, "sync", url, "--warehouse", warehouse)
        show(f"the first sync of {rows:,} rows", first := run(*sync))
        judge("its memory in MB", first.megabytes, most=1000)
        judge("seconds with nothing new", typical([run(*sync) for _ in range(5)]).seconds, most=1)
        after_loads = []
        for hour in (1, 2, 3):
            fleet.write(dump, hour)
            run(*NODELEDGER, "import", dump, "--cluster", fleet.name, "--warehouse", warehouse)
            after_loads.append(run(*sync))
        show("after a load", typical(after_loads))
        show("with --verify", run(*sync, "--verify"))
