"""The clusters that a question is about, and what its reader should know of their record."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from typing import NamedTuple

from nodeledger.analytics.connection import Reader
from nodeledger.errors import NodeledgerError, UsageError, suggest
from nodeledger.times import now, rfc3339
from nodeledger.warehouse.engine import literal

_CLUSTERS = """
    select cluster, state, tags, first_ok_at, last_ok_at, greatest(last_ok_at, last_error_at, retired_at)
    from clusters
    order by cluster
"""


class Cluster(NamedTuple):
    name: str
    state: str
    tags: dict[str, str]
    first_ok_at: datetime | None
    last_ok_at: datetime | None
    last_attempt_at: datetime | None


class Selection:
    """The clusters that match any of the globs and every tag key, where a repeated key means any of its values.

    A filter that matches nothing is an error, so that a mistyped check cannot pass.
    """

    def __init__(self, reader: Reader, globs: Sequence[str] = (), tags: Sequence[str] = ()) -> None:
        self.reader = reader
        known = [Cluster(*row) for row in reader.query(_CLUSTERS).fetchall()]
        self.tag_keys = {key for cluster in known for key in cluster.tags}
        self.clusters = self._tagged(known, self._named(known, globs), tags)
        if not self.clusters and tags:
            raise NodeledgerError(f"No cluster matches all of {', '.join([*globs, *tags])}. Leave a filter out.")

    @property
    def names(self) -> list[str]:
        return [cluster.name for cluster in self.clusters]

    @property
    def last_attempt_at(self) -> datetime:
        return max((cluster.last_attempt_at for cluster in self.clusters if cluster.last_attempt_at), default=now())

    def as_sql(self) -> str:
        return f"[{', '.join(map(literal, self.names))}]"

    def caveats(self, start: datetime | None = None, stop: datetime | None = None) -> Iterator[str]:
        """Why an answer about this time, or about the latest known state, may mislead."""
        if not self.clusters:
            yield f"{self.reader.warehouse} holds no cluster yet. Run nodeledger snapshot or nodeledger import."
        by_last: dict[datetime, list[str]] = {}
        for cluster in self.clusters:
            if cluster.state == "stale" and cluster.last_ok_at:
                by_last.setdefault(cluster.last_ok_at.replace(second=0, microsecond=0), []).append(cluster.name)
        for last, names in by_last.items():
            yield f"stale, last observed at {last:%Y-%m-%dT%H:%MZ}: {', '.join(names)}"
        if unseen := [cluster.name for cluster in self.clusters if cluster.state == "never_seen"]:
            yield f"never observed: {', '.join(unseen)}"
        first = min((cluster.first_ok_at for cluster in self.clusters if cluster.first_ok_at), default=None)
        horizons = self.reader.manifest.horizons
        if start and (pruned := [table for table in horizons if start < horizons[table]]):
            what = "the history" if "nodes" in pruned else ", ".join(pruned)
            yield f"{what} was pruned before {rfc3339(max(horizons[table] for table in pruned))}."
        elif first and stop and stop < first:
            yield f"nothing was observed by {rfc3339(stop)}. The nearest observation is at {rfc3339(first)}."

    def _named(self, known: list[Cluster], globs: Sequence[str]) -> list[Cluster]:
        names, chosen = [cluster.name for cluster in known], set()
        for glob in globs:
            # A name is free text, so it may hold what a glob would read as a pattern.
            if not (matches := [glob] if glob in names else [name for name in names if fnmatchcase(name, glob)]):
                raise NodeledgerError(
                    f'There is no cluster "{glob}" in {self.reader.warehouse}. {suggest(glob, names)}'
                )
            chosen.update(matches)
        return [cluster for cluster in known if not globs or cluster.name in chosen]

    def _tagged(self, known: list[Cluster], clusters: list[Cluster], tags: Iterable[str]) -> list[Cluster]:
        pairs = {f"{key}={cluster.tags.get(key, 'unknown')}" for cluster in known for key in self.tag_keys}
        wanted: dict[str, set[str]] = {}
        for tag in tags:
            key, equals, value = tag.partition("=")
            if not equals:
                raise UsageError(f'--tag takes KEY=VALUE, not "{tag}". {suggest(tag, pairs) if pairs else ""}'.strip())
            if tag not in pairs:
                where = suggest(tag, pairs) if pairs else "Give tags under [clusters.NAME] in the config, then load."
                raise NodeledgerError(f'No cluster has the tag "{tag}". {where}')
            wanted.setdefault(key, set()).add(value)
        return [c for c in clusters if all(c.tags.get(key, "unknown") in values for key, values in wanted.items())]


def check_order(start: datetime, stop: datetime) -> None:
    if start > stop:
        raise UsageError(f"--from ({rfc3339(start)}) is after --to ({rfc3339(stop)}). Give the earlier time first.")
