"""The demo's month, taken by the real extractor and loaded by the real loader."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Raw, json
from msgspec.structs import replace

from nodeledger.analytics.connection import Reader
from nodeledger.config import Config, read_config
from nodeledger.demo.advisories import made_up_records
from nodeledger.demo.events import event_document
from nodeledger.demo.machines import DAY, HOUR
from nodeledger.demo.month import STEP, Moment
from nodeledger.demo.pods import PRICES
from nodeledger.demo.server import SimulatedCluster, SimulatedFleet
from nodeledger.demo.sites import SITES
from nodeledger.errors import NodeledgerError, UsageError
from nodeledger.extract.advisories.records import Source
from nodeledger.extract.api.fleet import extract
from nodeledger.extract.api.targets import resolve_targets
from nodeledger.jobs import advisories
from nodeledger.jobs.bills import import_bill
from nodeledger.kinds import KINDS
from nodeledger.load.advisories import Staging
from nodeledger.load.result import LoadResult, Progress
from nodeledger.load.run import load_inbox
from nodeledger.package_data import statement
from nodeledger.times import now, parse_time, rfc3339
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.engine import literal
from nodeledger.warehouse.inbox import Inbox
from nodeledger.warehouse.location import Location, Warehouse

DEFAULT_WAREHOUSE = "demo-warehouse"
MONTH = 30 * DAY
_CONFIG, _KUBECONFIG, _PRICES = "nodeledger.toml", "kubeconfig", "prices.csv"


def build(
    warehouse: Location = None, until: datetime | str = "now", progress: Progress = lambda done, total: None
) -> LoadResult:
    """Replace what a demo warehouse holds with the month that ends at `until`. The same time gives the same rows."""
    end = _month_end(until)
    target = Warehouse(warehouse or DEFAULT_WAREHOUSE)
    _clear(target)
    steps = MONTH // STEP
    moment = end

    def clock() -> datetime:
        return moment

    with TemporaryDirectory() as folder, _fleet(Path(folder), clock, end) as path:
        config = read_config(path)
        targets = resolve_targets(config, kubeconfig=path.with_name(_KUBECONFIG))
        nodes_only = replace(config, kinds=["Node"], extra_kinds=[])
        for step in range(steps + 1):
            moment = end - MONTH + step * STEP
            is_whole = not (end - moment) % (5 * DAY)  # The other kinds hardly change, so every fifth day is enough.
            for _, attempt in extract(targets, target.inbox, config if is_whole else nodes_only, clock=clock).entries:
                if attempt.is_primary and attempt.status == "ok":
                    _put_beside(attempt, Moment(moment, end), target.inbox, has_all_kinds=is_whole)
            progress(step, 2 * steps)
        _import_advisories(Path(folder), end, target, config)
        result = load_inbox(
            target, config, progress=lambda done, total: progress(steps + steps * done // total, 2 * steps)
        )
        with Reader(target) as reader:
            reader.query(f"copy ({statement('commands/demo/bill')}) to {literal(bill := f'{folder}/bill.parquet')}")
        import_bill(bill, target, config=config)
    return result


@contextmanager
def serve(warehouse: Location = None, progress: Progress = lambda done, total: None) -> Iterator[Path]:
    """Build the month up to now, then go on serving its clusters as they are at each request.

    Yields a config in the warehouse's folder that names them all. It is removed when they stop.
    """
    target, end = Warehouse(warehouse or DEFAULT_WAREHOUSE), _month_end("now")
    if target.storage.folder is None:
        raise UsageError(f"{target}: serving writes a kubeconfig beside the data. Name a folder with --warehouse.")
    build(target, end, progress)
    with _fleet(target.storage.folder, lambda: now().replace(microsecond=0), end) as path:
        yield path


def _import_advisories(folder: Path, end: datetime, target: Warehouse, config: Config) -> None:
    (path := folder / "advisories.json").write_bytes(json.encode(made_up_records(end)))
    staging = Staging(folder / "ranges.json")
    advisories.stage(staging, Source(path, "the demo's made-up advisories"), end)
    advisories.commit(staging, target, config)


def _put_beside(nodes: Attempt, at: Moment, inbox: Inbox, *, has_all_kinds: bool) -> None:
    """Add the kinds that change with the nodes, and the lists of Events since the last step.

    Asking the server for them would take as long again as the nodes.
    """
    [site] = (site for site in SITES if site.name == nodes.cluster)
    lists = [] if has_all_kinds else [(kind, 0, documents) for kind, documents in at.changing_kinds(site).items()]
    lists += [("Event", ago, list(map(event_document, at.events(site, ago)))) for ago in range(1, STEP // HOUR)]
    for kind, hours_ago, documents in lists:
        kept = (KINDS[kind].extract(Raw(json.encode(document))) for document in documents)
        inbox.put(replace(nodes, kind=kind, taken_at=nodes.taken_at - hours_ago * HOUR), filter(None, kept))


def _month_end(until: datetime | str) -> datetime:
    end = parse_time(until).replace(microsecond=0)
    if end > now() or end.year < 2015:
        raise UsageError(f"The demo cannot end at {rfc3339(end)}. Give a time from 2015 up to now.")
    return end


def _clear(warehouse: Warehouse) -> None:
    storage = warehouse.storage
    # A folder with other files may have a real nodeledger.toml, or a parquet/ that is not a warehouse's.
    if not warehouse.is_demo() and storage.folder and storage.exists() and any(storage.folder.iterdir()):
        raise NodeledgerError(
            f"{warehouse} holds files that are not the demo's, so the demo leaves it alone. "
            "Name a new folder with --warehouse."
        )
    warehouse.admit(Config(demo=True))
    warehouse.clear()


@contextmanager
def _fleet(folder: Path, clock: Callable[[], datetime], until: datetime) -> Iterator[Path]:
    """Serve every site as it is by the clock, and yield a config for them in the folder."""
    state = lru_cache(len(SITES))(Moment.cluster)

    def cluster(number: int) -> SimulatedCluster:
        return state(Moment(clock(), until), SITES[number])

    with SimulatedFleet({site.name: partial(cluster, number) for number, site in enumerate(SITES)}) as fleet:
        try:
            fleet.write_kubeconfig(folder / _KUBECONFIG)
            (folder / _CONFIG).write_text(_config_text(), encoding="utf-8")
            (folder / _PRICES).write_text(PRICES, encoding="utf-8")
            yield folder / _CONFIG
        finally:
            for name in (_CONFIG, _KUBECONFIG, _PRICES):
                (folder / name).unlink(missing_ok=True)


def _config_text() -> str:
    # Were stale_after left to follow the cadence, a snapshot a minute would turn the whole month into gaps.
    lines = ["demo = true", 'schedule = "* * * * *"', f'stale_after = "{3 * STEP // HOUR}h"']
    lines += ['extra_kinds = ["Pod"]', f'prices = "{_PRICES}"']
    for site in SITES:
        tags = f'tags = {{ env = "{site.env}", team = "{site.team}" }}'
        lines += ["", f"[clusters.{site.name}]", f'kubeconfig = "{_KUBECONFIG}"', tags]
    return "\n".join(lines) + "\n"
