"""The clusters that a question is about, and what its reader should know of their record."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from typing import NamedTuple

from nodeledger.analytics.connection import Reader
from nodeledger.errors import NodeledgerError, UsageError, choices, suggest
from nodeledger.kinds import PRIMARY
from nodeledger.times import now, rfc3339
from nodeledger.warehouse.engine import literal

END_OF_TIME = "9999-12-31"
"""The time at which the state is the latest known."""
_CLUSTERS = """
    select cluster, state, tags, first_ok_at, last_ok_at, greatest(last_ok_at, last_error_at, retired_at), stale_at
    from clusters
    order by cluster
"""
_TAGS = "select cluster, valid_from, valid_to, tags from cluster_tag_periods order by all"


class TagPeriod(NamedTuple):
    start: datetime | None
    stop: datetime | None
    tags: dict[str, str]


class Cluster(NamedTuple):
    name: str
    state: str
    tags: dict[str, str]
    first_ok_at: datetime | None
    last_ok_at: datetime | None
    last_attempt_at: datetime | None
    stale_at: datetime | None


class Selection:
    """The clusters that match any of the globs and every tag key, where a repeated key means any of its values.

    A filter that matches nothing is an error, so that a mistyped check cannot pass. Tags are today's, unless `ever`
    is set. Then they are those of any time, until `narrow` says which.
    """

    def __init__(
        self, reader: Reader, globs: Sequence[str] = (), tags: Sequence[str] = (), *, ever: bool = False
    ) -> None:
        self.reader, self.globs, self._asked = reader, globs, tags
        known = [Cluster(*row) for row in reader.query(_CLUSTERS).fetchall()]
        past: dict[str, list[TagPeriod]] = {}
        for name, *period in reader.query(_TAGS).fetchall() if ever else ():
            past.setdefault(name, []).append(TagPeriod(*period))
        self._periods = {cluster.name: [TagPeriod(None, None, cluster.tags)] for cluster in known} | past
        self.tag_keys = {key for periods in self._periods.values() for period in periods for key in period.tags}
        self.wanted_tags = self._wanted(tags)
        self.clusters = [cluster for cluster in self._named(known, globs) if self._matching(cluster)]
        if not self.clusters and tags:
            raise NodeledgerError(f"No cluster matches all of {', '.join([*globs, *tags])}. Leave a filter out.")

    def narrow(self, start: datetime, stop: datetime) -> None:
        """Keep the clusters that had the tags at some time from `start` to `stop`."""
        self.clusters = [
            cluster
            for cluster in self.clusters
            if any((p.start or stop) <= stop and (not p.stop or p.stop > start) for p in self._matching(cluster))
        ]
        if not self.clusters and self._asked:
            when = f"at {rfc3339(stop)}" if start == stop else f"from {rfc3339(start)} to {rfc3339(stop)}"
            raise NodeledgerError(
                f"No chosen cluster had {', '.join(self._asked)} {when}. A changed tag counts from when it was loaded: "
                'nodeledger sql "from cluster_tags_history".'
            )

    @property
    def names(self) -> list[str]:
        return [cluster.name for cluster in self.clusters]

    @property
    def last_attempt_at(self) -> datetime:
        return max((cluster.last_attempt_at for cluster in self.clusters if cluster.last_attempt_at), default=now())

    def as_sql(self) -> str:
        return f"[{', '.join(map(literal, self.names))}]"

    def pruned(self, tables: Collection[str], time: datetime) -> dict[datetime, list[str]]:
        """What is gone at this time, by horizon: the whole history, and any of the tables that was pruned further."""
        horizons = self.reader.manifest.horizons
        whole = horizons.get(PRIMARY.table, time)
        found = {whole: ["the history"]} if time < whole else {}
        for table in sorted(tables):
            if horizons.get(table, time) > max(time, whole):
                found.setdefault(horizons[table], []).append(table)
        return found

    def prunes_in_words(self, tables: Collection[str], time: datetime) -> Iterator[str]:
        for horizon, names in self.pruned(tables, time).items():
            yield f"{', '.join(names)} {'were' if names[1:] else 'was'} pruned before {rfc3339(horizon)}."

    def caveats(
        self, start: datetime | None = None, stop: datetime | None = None, tables: Collection[str] = ()
    ) -> Iterator[str]:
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
        pruned = list(self.prunes_in_words(tables, start)) if start else []
        yield from pruned
        if not pruned and first and stop and stop < first:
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

    def _wanted(self, tags: Iterable[str]) -> dict[str, set[str]]:
        had = [period.tags for periods in self._periods.values() for period in periods]
        pairs = {f"{key}={given.get(key, 'unknown')}" for given in had for key in self.tag_keys}
        wanted: dict[str, set[str]] = {}
        for tag in tags:
            key, equals, value = tag.partition("=")
            if not equals:
                raise UsageError(f'--tag takes KEY=VALUE, not "{tag}". {choices(tag, pairs) if pairs else ""}'.strip())
            if tag not in pairs:
                where = choices(tag, pairs) if pairs else "Give tags under [clusters.NAME] in the config, then load."
                raise NodeledgerError(f'No cluster has the tag "{tag}". {where}')
            wanted.setdefault(key, set()).add(value)
        return wanted

    def _matching(self, cluster: Cluster) -> list[TagPeriod]:
        return [
            period
            for period in self._periods[cluster.name]
            if all(period.tags.get(key, "unknown") in values for key, values in self.wanted_tags.items())
        ]


def check_order(start: datetime, stop: datetime) -> None:
    if start > stop:
        raise UsageError(f"--from ({rfc3339(start)}) is after --to ({rfc3339(stop)}). Give the earlier time first.")
