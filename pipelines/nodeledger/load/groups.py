"""Dividing what waits among groups of clusters, which can be prepared apart.

A group is a range of cluster names, as a file of open rows is, so that few files belong to two groups.
"""

from collections import defaultdict
from itertools import accumulate

import msgspec

from nodeledger.config import Config
from nodeledger.load.limits import most_jobs
from nodeledger.load.migrate import is_declared, is_migrated
from nodeledger.load.settings import adopt_settings
from nodeledger.load.waiting import read_waiting
from nodeledger.warehouse import prepared
from nodeledger.warehouse.inbox import file_of
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.partitions import Partition

_JOB_BYTES = 8 << 20
"""The least of the inbox that is worth a process. It is several thousand nodes."""


class Group(msgspec.Struct, frozen=True):
    first: str
    following: str | None
    """Where the next group starts."""
    files: list[str]
    """Of the inbox."""

    @property
    def clusters(self) -> Partition:
        return Partition(self.first, self.following, [])


def for_jobs(warehouse: Warehouse, config: Config, jobs: int | None) -> list[Group]:
    """One for each job, with about as much to read. By default the jobs follow the machine and the work."""
    sizes = warehouse.inbox.waiting_bytes() if jobs != 1 else {}
    if jobs is None:
        jobs = sum(sizes.values()) // _JOB_BYTES if len(set(map(file_of, sizes))) > 1 else 1
        jobs = min(jobs, most_jobs(config)) if jobs > 1 else 1
    clusters = _by_cluster(warehouse, config, sizes) if jobs > 1 else {}
    weights = [sum(sizes[entry] for entry in entries) for entries in clusters.values()]
    middles, whole = (total - own / 2 for total, own in zip(accumulate(weights), weights, strict=True)), sum(weights)
    return _grouped(clusters, [int(jobs * middle / whole) for middle in middles])


def of_size(warehouse: Warehouse, config: Config, size: int) -> list[Group]:
    """Each with that many clusters, but for the last."""
    clusters = _by_cluster(warehouse, config, warehouse.inbox.waiting_bytes())
    return _grouped(clusters, [place // size for place in range(len(clusters))])


def _by_cluster(warehouse: Warehouse, config: Config, names: dict[str, int]) -> dict[str, list[str]]:
    """Nothing where the commit has a migration to make first, or has results to take in already."""
    manifest, _ = warehouse.newest()
    adopt_settings(manifest, config)
    is_ready = is_migrated(manifest) and is_declared(manifest, config.registry.custom)
    if not is_ready or prepared.results(warehouse.storage, manifest):
        return {}
    found = defaultdict(list)
    for name, attempt in read_waiting(warehouse.inbox, manifest, names).entries:
        found[attempt.cluster].append(name)
    return dict(sorted(found.items()))


def _grouped(clusters: dict[str, list[str]], numbers: list[int]) -> list[Group]:
    """There are none in place of one, which the commit may as well load itself."""
    members = defaultdict(list)
    for name, number in zip(clusters, numbers, strict=True):
        members[number].append(name)
    firsts = [names[0] for names in members.values()][1:]
    if not firsts:
        return []
    return [
        Group(first, following, sorted({file_of(entry) for name in names for entry in clusters[name]}))
        for first, following, names in zip(["", *firsts], [*firsts, None], members.values(), strict=True)
    ]
