"""From Prometheus to history: one snapshot for each step to the inbox, then one load."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from math import ceil
from os import PathLike

from nodeledger.analytics.connection import Reader
from nodeledger.config import NO_CONFIG, Config, ConfigSource, key_lists, read_config, rules_for
from nodeledger.errors import NodeledgerError, UsageError
from nodeledger.extract.prometheus.capitals import Capitals
from nodeledger.extract.prometheus.client import Prometheus
from nodeledger.extract.prometheus.names import Names, rule_names
from nodeledger.extract.prometheus.nodes import NodeBuilder
from nodeledger.extract.prometheus.reader import EXPECTED, NodeReader
from nodeledger.flatten.policy import KeyLists, Policy, still_redacting
from nodeledger.flatten.rules import Rule
from nodeledger.kinds import PRIMARY
from nodeledger.load.admission import horizon
from nodeledger.load.result import LoadResult, Progress
from nodeledger.load.run import load_inbox
from nodeledger.package_data import statement
from nodeledger.text import check_cluster_name
from nodeledger.times import format_age, now, parse_age, parse_time, rfc3339
from nodeledger.warehouse.attempt import BACKFILL, Attempt
from nodeledger.warehouse.location import Location, NoWarehouse, Warehouse
from nodeledger.warehouse.manifest import Manifest

MAX_STEPS = 200_000
_STEPS_AT_ONCE = 1000
_NODES_AT_ONCE = 100_000
"""Nodes times steps in one query, which bounds the memory of the server and of this process."""


@dataclass
class BackfillResult:
    start: datetime
    stop: datetime
    """The first and the last step."""
    taken: int = 0
    """The steps that gave a snapshot."""
    most_nodes: int = 0
    gaps: int = 0
    """The steps at which the server had no scrape."""
    skipped: int = 0
    """The steps that an earlier backfill or a real snapshot covers."""
    warnings: list[str] = field(default_factory=list)
    load: LoadResult = field(default_factory=LoadResult)
    unclear: dict[datetime, str] = field(default_factory=dict)
    """The steps that gave no snapshot because a node's state is not known, each with the reason."""


@dataclass
class _Record:
    """What the warehouse has of the cluster. Times are in seconds since 1970."""

    real: list[float] = field(default_factory=list)
    backfilled: set[float] = field(default_factory=set)
    stale_after: float = 0
    horizon: datetime | None = None
    rules: Sequence[Rule] = ()
    names: list[str] = field(default_factory=list)
    values: list[tuple[str, str]] = field(default_factory=list)
    condition_globs: list[str] = field(default_factory=list)

    def covers(self, time: int, step: int) -> bool:
        """A real snapshot holds until it is stale. A step in that time would replace it with less."""
        before = bisect_right(self.real, time)
        return time in self.backfilled or (before > 0 and time - self.real[before - 1] < max(step, self.stale_after))


def backfill(
    url: str,
    cluster: str,
    warehouse: Location = None,
    *,
    start: str | datetime,
    stop: str | datetime | None = None,
    step: str | timedelta = "1h",
    selector: str = "",
    token: str | None = None,
    user: str | None = None,
    headers: Mapping[str, str] | None = None,
    ca_file: str | PathLike[str] | None = None,
    dry_run: bool = False,
    config: ConfigSource = None,
    progress: Progress | None = None,
) -> BackfillResult:
    """Load a cluster's past from its kube-state-metrics series. Steps that the warehouse has are not read again.

    `stop` is by default the cluster's first real snapshot, else now. `user` is `name:password`.
    """
    check_cluster_name(cluster)
    settings, store = read_config(config), Warehouse(warehouse)
    seconds = (parse_age(step) if isinstance(step, str) else step).total_seconds()
    if seconds < 1 or seconds % 1:
        raise UsageError("--step must be a whole number of seconds, such as 15m or 1h.")
    with Prometheus(url, token=token, user=user, headers=headers, ca_file=ca_file) as server:
        inbox = None if dry_run else store.admit(settings)
        if inbox and inbox.waiting():  # What an interrupted run left, and real snapshots that decide where to end.
            load_inbox(store, settings)
        record, warnings = _read_record(store, store.name_now(cluster)), []
        first = parse_time(start)
        if record.horizon and first < record.horizon:
            first = record.horizon
            warnings.append(f"history before {rfc3339(first)} was pruned, so the backfill starts there.")
        steps = _steps(first, None if stop is None else parse_time(stop), int(seconds), record)
        result = BackfillResult(_time(steps[0]), _time(steps[-1]), warnings=warnings)
        rules = [*rules_for(settings), *record.rules]
        names = Names([*rule_names(rules), *record.names])
        capitals = Capitals(record.values, rules, [*settings.bad_conditions, *record.condition_globs])
        reader = NodeReader(server, selector, NodeBuilder(names, capitals, _key_lists(store, settings)))
        source = f"{BACKFILL}{server.host};step={steps.step}"
        for time, documents in _read(reader, steps, record, result, progress):
            if inbox:
                inbox.put(Attempt(cluster, PRIMARY.name, _time(time), source=source), documents)
    if result.unclear:
        time_of_first, reason = min(result.unclear.items())
        unclear = (
            f"the series do not show the state of every node at {len(result.unclear):,} of the steps, which stay not "
            f"observed. At {rfc3339(time_of_first)}, {reason}."
        )
        if not (result.taken or result.skipped):
            raise NodeledgerError(f"{server.host}: {unclear}")
        result.warnings.append(unclear)
    if not (result.taken or result.skipped):
        raise NodeledgerError(
            f"{server.host} has no kube_node_info series from {rfc3339(result.start)} to {rfc3339(result.stop)}. "
            "Check the times and --selector, and that it scrapes kube-state-metrics."
        )
    if result.taken:
        result.warnings += [
            f"kube_node_{m} is not exported, so {so}." for m, so in EXPECTED.items() if m not in reader.found
        ]
    if result.taken and not dry_run:
        result.load = load_inbox(store, settings, progress=progress)
    return result


def _steps(start: datetime, stop: datetime | None, step: int, record: _Record) -> range:
    """Whole multiples of the step, to which Thanos and Mimir would move any others, and where a second run agrees."""
    is_default = stop is None and bool(record.real)
    stop = min(stop or (_time(record.real[0]) if record.real else now()), now())
    steps = range(ceil(start.timestamp() / step) * step, int(stop.timestamp()) + 1, step)
    if not steps or start.year < 1970:
        end = "the cluster's first real snapshot" if is_default else "--to"
        raise UsageError(
            f"There is no step of {format_age(timedelta(seconds=step))} from {rfc3339(start)} to {end}, "
            f"{rfc3339(stop)}. Give an earlier --from, a later --to or a shorter --step."
        )
    if len(steps) > MAX_STEPS:
        raise UsageError(f"That is {len(steps):,} steps, and the most is {MAX_STEPS:,}. Give a longer --step.")
    return steps


def _read(
    reader: NodeReader, steps: range, record: _Record, result: BackfillResult, progress: Progress | None
) -> Iterator[tuple[int, list[bytes]]]:
    wanted = [time for time in steps if not record.covers(time, steps.step)]
    result.skipped, done = len(steps) - len(wanted), 0
    while done < len(wanted):
        # Until a scrape has been found, the cluster's size is not known.
        length = max(1, min(_NODES_AT_ONCE // result.most_nodes, _STEPS_AT_ONCE)) if result.most_nodes else 24
        times = wanted[done : bisect_right(wanted, wanted[done] + (length - 1) * steps.step)]
        readings = reader.read(range(times[0], times[-1] + 1, steps.step))
        for time in times:
            if (found := readings.get(time)) is None:
                result.gaps += 1
            elif isinstance(found, str):
                result.unclear[_time(time)] = found
            else:
                result.taken, result.most_nodes = result.taken + 1, max(result.most_nodes, len(found))
                yield time, found
        done += len(times)
        if progress:
            progress(done, len(wanted))


def _read_record(warehouse: Warehouse, cluster: str) -> _Record:
    with suppress(NoWarehouse), Reader(warehouse) as reader:
        query = statement("commands/backfill/record")
        [(real, backfilled, stale_after, names)] = reader.query(query, {"cluster": cluster}).fetchall()
        return _Record(
            real=real or [],
            backfilled=set(backfilled or ()),
            stale_after=stale_after or 0,
            horizon=horizon(reader.manifest, PRIMARY.name),
            rules=reader.manifest.rules,
            names=names or [],
            values=reader.query(statement("commands/backfill/real_values")).fetchall(),
            condition_globs=list(reader.manifest.settings.bad_conditions),
        )
    return _Record()


def _key_lists(warehouse: Warehouse, config: Config) -> KeyLists:
    """The keys that a load with this config would ignore and redact."""
    try:
        manifest = warehouse.manifest()
    except NoWarehouse:
        manifest = Manifest()
    had = manifest.settings.keys
    keys = had if config is NO_CONFIG else still_redacting(had, key_lists(config))
    return Policy(keys, manifest.rules, manifest.scrubbed).keys.lists


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
