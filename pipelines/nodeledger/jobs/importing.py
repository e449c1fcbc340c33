"""Saved output into a warehouse: each path to the inbox, then one load."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from nodeledger.config import Config, ConfigSource, read_config
from nodeledger.errors import UsageError
from nodeledger.extract.files.path import STDIN, Saved, read_path
from nodeledger.extract.files.refusals import Refused
from nodeledger.jobs.paths import PathName, each_path
from nodeledger.kinds import default_kinds
from nodeledger.load import start_importing
from nodeledger.load.result import LoadResult, Progress
from nodeledger.text import check_cluster_name, storable
from nodeledger.times import latest_true_time, parse_time, rfc3339
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.location import Location, NoWarehouse, Warehouse


class Imported(NamedTuple):
    path: str
    attempt: Attempt


@dataclass
class ImportResult:
    imported: list[Imported] = field(default_factory=list)
    """One per path and kind that the warehouse now holds, whether or not it did before."""
    refused: dict[str, str] = field(default_factory=dict)
    """A message for each path that was not imported, or not all of whose kinds were."""
    warnings: list[str] = field(default_factory=list)
    load: LoadResult = field(default_factory=LoadResult)
    """It also covers whatever else waited in the inbox. This import's own refusals are not in its `set_aside`."""


def import_files(
    paths: PathName | Iterable[PathName],
    cluster: str,
    warehouse: Location = None,
    *,
    at: str | datetime | None = None,
    force: bool = False,
    config: ConfigSource = None,
    progress: Progress | None = None,
) -> ImportResult:
    """Import each path (a file, a folder, an archive or `-`) as one snapshot of each kind in it.

    It is taken at `at`, else at its newest heartbeat. `force` accepts input that may not be the whole cluster. A path
    that is refused changes nothing and stops no other.
    """
    check_cluster_name(cluster)
    names = list(dict.fromkeys(each_path(paths)))
    settings = read_config(config)
    time = None if at is None else parse_time(at)
    if time and time.year < 1970:
        raise UsageError(f"{rfc3339(time)} is before 1970. Check the year.")
    if time and time > latest_true_time():
        raise UsageError(f"{rfc3339(time)} is in the future. Check its date and zone: a time with no zone is UTC.")
    warehouse = Warehouse(warehouse)
    name_now = warehouse.name_now(cluster)
    run = _Import(warehouse, settings, name_now, time, force)
    if name_now != cluster:
        run.result.warnings.append(f'"{cluster}" was renamed to "{name_now}", so this is imported there.')
    advance = progress or (lambda done, total: None)
    for done, name in enumerate(names):
        advance(done, len(names))
        run.read(name)
    run.settle_lone_nodes()
    if run.entries:
        start_importing().join()
        from nodeledger.load.run import load_inbox

        run.result.load = load_inbox(run.warehouse, settings, progress=progress)
        run.collect()
    return run.result


class _Import:
    def __init__(self, warehouse: Warehouse, config: Config, cluster: str, at: datetime | None, force: bool) -> None:
        wanted, self._inbox = {*default_kinds(), *config.collected_kinds}, warehouse.admit(config)
        self._kinds = {name: kind for name, kind in config.registry.kinds.items() if name in wanted}
        self.warehouse, self._cluster, self._at, self._force = warehouse, cluster, at, force
        self.result = ImportResult()
        self.entries: dict[str, Imported] = {}
        self._lone: dict[str, Saved] = {}
        self._revisions: dict[str, int] = {}

    def read(self, path: str) -> None:
        try:
            saved = read_path(path, self._at, force=self._force, kinds=self._kinds)
        except Refused as error:
            self._refuse(path, str(error))
            return
        if saved.lone_node is None or self._force:
            self._put(path, saved)
        else:
            saved.documents = {kind: [raw.copy() for raw in raws] for kind, raws in saved.documents.items()}
            self._lone[path] = saved

    def settle_lone_nodes(self) -> None:
        """These wait for the other paths, so that the order of the arguments does not decide."""
        counts = _node_counts(self.warehouse, self._cluster) if self._lone else {}
        differ = len({saved.lone_node for saved in self._lone.values()}) > 1
        for path, saved in self._lone.items():
            before = max((time for time in counts if time <= saved.taken_at), default=None)
            after = min((time for time in counts if time >= saved.taken_at), default=None)
            held = max((counts[time] for time in (before, after) if time), default=0)
            if held > 1 or differ:
                others = f'"{self._cluster}" holds {held:,} around that time' if held > 1 else "other paths hold others"
                self._refuse(
                    path,
                    f"it is a lone Node, and {others}, which would count as deleted. "
                    "Pass a list or a folder with every node, or --force if this one was the whole cluster.",
                )
            else:
                self._put(path, saved)

    def collect(self) -> None:
        """See what became of each entry. The inbox is asked, because another process may have loaded them."""
        aside = self.warehouse.inbox.aside()
        for name, entry in self.entries.items():
            self.result.load.set_aside.pop(name, None)
            if name not in aside:
                self.result.imported.append(entry)
            elif aside[name].cause in ("conflict", "horizon") and entry.path != STDIN:
                self.warehouse.inbox.discard([name])  # The file is still there to be imported again.
                self._turn_away(entry, self._way_out(entry.attempt, aside[name].cause))
            else:
                self._turn_away(entry, aside[name].message)
        self._check_order()
        for ending in self.result.load.mass_endings:
            if ending.cluster == self._cluster:
                self.result.warnings.append(
                    f"{ending.cluster}: the snapshot of {rfc3339(ending.taken_at)} ends {ending.ended:,} of "
                    f"{ending.before:,} nodes. If it was not the whole cluster, undo it with: "
                    + self._forget(ending.taken_at)
                )

    def _turn_away(self, entry: Imported, cause: str) -> None:
        """A dump is imported for its nodes. The Events beside them, which have a time of their own, do not fail it."""
        has_nodes = any(other.path == entry.path and other.attempt.is_primary for other in self.entries.values())
        if has_nodes and self._kinds[entry.attempt.kind].is_append_only:
            self.result.warnings.append(f"{_label(entry.path)}: passed over each {entry.attempt.kind}: {cause}")
        else:
            self._refuse(entry.path, cause)

    def _way_out(self, attempt: Attempt, cause: str) -> str:
        time = rfc3339(attempt.taken_at)
        if cause == "horizon":
            return f"its time, {time}, is in a period that was pruned. Import it into another warehouse."
        return (
            f'"{self._cluster}" has a different {attempt.kind} snapshot at {time}. Import this one alone with its own '
            f"--at, or first drop the other with: {self._forget(attempt.taken_at)}"
        )

    def _check_order(self) -> None:
        """Heartbeats move every five minutes and go with their node, so they can tie or put two dumps the wrong way."""
        nodes = [(one.attempt.taken_at, one.path) for one in self.result.imported if one.attempt.is_primary]
        for (time, first), (next_time, second) in pairwise(sorted(nodes)):
            both = f"{_label(first)} and {_label(second)}"
            if time == next_time:
                self.result.warnings.append(
                    f"{both} have the same content and time, {rfc3339(time)}, so they are one snapshot. "
                    "To record both, import the later with its own --at."
                )
            elif self._revisions[first] > self._revisions[second] > 0:
                self.result.warnings.append(
                    f"{both} are in this order by their heartbeats, and in the other by their resourceVersions. "
                    f"If {_label(second)} was saved first, import {_label(first)} with its own --at after: "
                    + self._forget(time)
                )

    def _put(self, path: str, saved: Saved) -> None:
        start_importing()
        source = "stdin" if path == STDIN else f"file:{storable(os.path.basename(os.path.abspath(path)))}"
        for kind, documents in saved.documents.items():
            attempt = Attempt(self._cluster, kind, saved.own_times.get(kind, saved.taken_at), source=source)
            entry = self._inbox.put(attempt, documents)
            self.entries[entry.name] = Imported(path, entry.attempt)
        self._revisions[path] = saved.revision
        self.result.warnings += [f"{_label(path)}: {warning}" for warning in saved.warnings]

    def _refuse(self, path: str, cause: str) -> None:
        earlier = f"{self.result.refused[path]}\n" if path in self.result.refused else ""
        self.result.refused[path] = f"{earlier}{_label(path)}: {cause}"

    def _forget(self, time: datetime) -> str:
        return self.warehouse.forget_command(self._cluster, time)


def _node_counts(warehouse: Warehouse, cluster: str) -> dict[datetime, int]:
    """How many nodes each snapshot of a cluster has. The inbox is read first, so a load meanwhile hides none."""
    from nodeledger.analytics.connection import Reader

    counts = {
        attempt.taken_at: attempt.object_count
        for attempt in warehouse.inbox.attempts(warehouse.inbox.waiting()).values()
        if isinstance(attempt, Attempt) and attempt.is_primary and attempt.cluster == cluster
        if attempt.object_count is not None
    }
    with suppress(NoWarehouse), Reader(warehouse) as reader:
        query = (
            "select taken_at, object_count from snapshots where cluster = ? and kind = 'Node' and status != 'failed'"
        )
        counts.update(reader.query(query, [cluster]).fetchall())
    return counts


def _label(path: str) -> str:
    return "stdin" if path == STDIN else storable(path)
