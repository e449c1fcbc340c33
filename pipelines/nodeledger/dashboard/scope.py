"""What a request asks about: the clusters and the window of time that its filters leave."""

import math
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException

from nodeledger.analytics.reports import with_scopes
from nodeledger.analytics.selection import Selection
from nodeledger.dashboard.links import Links
from nodeledger.dashboard.markup import short_names
from nodeledger.dashboard.source import PageReader, Row
from nodeledger.errors import NodeledgerError, UsageError, choices, suggest
from nodeledger.package_data import statement
from nodeledger.times import now, parse_age, parse_time, rfc3339
from nodeledger.warehouse.location import NoWarehouse

WINDOWS = ("24h", "7d", "30d", "90d", "365d")
DEFAULT_WINDOW = "30d"
_STEPS = 360
END_OF_TIME = datetime(9999, 12, 31, tzinfo=UTC)


class Scope:
    def __init__(
        self,
        reader: PageReader,
        links: Links,
        cluster: str | None = None,
        *,
        is_filtered: bool = True,
        is_blank: bool = False,
    ) -> None:
        """`cluster` is the one that the path names, which takes the place of the filters.

        A blank scope reads no parameter, though its links and forms keep them all.
        """
        self.reader, self.links = reader, replace(links, own_cluster=cluster)
        self._given = QueryParams() if is_blank else links.query
        self.known = known_clusters(reader)
        self.known_tags = sorted(
            {f"{key}={value}" for row in self.known.values() for key, value in row["tags"].items()}
        )
        self.short_names = short_names(self.known)
        self.globs, self.tags = [cluster] if cluster else [], list[str]()
        if is_filtered and not cluster:
            self.globs, self.tags = self.texts("cluster"), self.texts("tag")
        self._selections: dict[bool, Selection] = {}
        self.clusters = {name: self.known[name] for name in self.selection().names}

        self._end_at(self.time("until"))

    def ending_at(self, until: datetime) -> "Scope":
        other = copy(self)
        other._end_at(until)
        return other

    def _end_at(self, until: datetime | None) -> None:
        self.until = until and min(until, now())
        """None stands for the latest known state."""
        self.stop = self.until or last_attempt(self.clusters.values())
        self.start = self.stop - self._length()
        self.step = (self.stop - self.start) / _STEPS

    def selection(self, *, ever: bool = False) -> Selection:
        if ever not in self._selections:
            with choosing_clusters():
                self._selections[ever] = Selection(self.reader, self.globs, self.tags, ever=ever)
        return copy(self._selections[ever])

    def only(self, cluster: str) -> "Scope":
        if cluster not in self.known:
            raise no_such_cluster(cluster, self.known)
        return Scope(self.reader, self.links, cluster)

    def texts(self, name: str) -> list[str]:
        """Less the spaces around them, unless a cluster's name or tag has those. A blank field counts as not given."""
        exact = {"cluster": self.known, "tag": self.known_tags}.get(name, ())
        return [text if text in exact else text.strip() for text in self._given.getlist(name) if text.strip()]

    def text(self, name: str) -> str:
        return next(iter(self.texts(name)), "")

    def time(self, name: str) -> datetime | None:
        with _naming(name):
            return parse_time(text) if (text := self.text(name)) else None

    def choice(self, name: str, known: Collection[str], default: str = "") -> str:
        if (text := self.text(name)) and text not in known:
            raise UsageError(f'{name} cannot be "{text}". {choices(text, known)}')
        return text or default

    def refuse_if_pruned(self, table: str, time: datetime, name: str = "") -> None:
        if time < (horizon := self.reader.manifest.horizons.get(table, time)):
            raise UsageError(f"{name or table} was pruned before {rfc3339(horizon)}. Ask for that time or a later one.")

    def in_state(self, *states: str) -> list[str]:
        return [name for name, row in self.clusters.items() if row["state"] in states]

    def worst_first(self, names: Iterable[str]) -> list[str]:
        return sorted(names, key=lambda name: self.known[name]["cluster_rank"])

    @property
    def is_told(self) -> bool:
        """Whether finding nothing in these clusters would be an all clear."""
        return len(self.in_state("ok", "failing", "retired")) == len(self.clusters)

    @property
    def first_ok_at(self) -> datetime | None:
        return min((row["first_ok_at"] for row in self.clusters.values() if row["first_ok_at"]), default=None)

    def _length(self) -> timedelta:
        """Whole seconds for each step, so that a trend's last point is the window's end. A young record fills it."""
        with _naming("window"):
            length = parse_age(self.text("window") or DEFAULT_WINDOW)
        first = self.first_ok_at
        if self.until and (not first or self.until < first):
            self.refuse_if_pruned("nodes", self.until, "The history")
            record = f"Their record starts at {rfc3339(first)}." if first else "They never have been."
            raise UsageError(f"These clusters had not been observed by {rfc3339(self.until)}. {record}")
        length = min(length, self.stop - first) if first else length
        return timedelta(seconds=_STEPS * max(1, math.ceil(length.total_seconds() / _STEPS)))


@contextmanager
def _naming(parameter: str) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{parameter}: {error}") from None


@contextmanager
def choosing_clusters() -> Iterator[None]:
    """Filters that leave no cluster are the request's fault, and not the warehouse's."""
    try:
        yield
    except UsageError:
        raise
    except NodeledgerError as error:
        raise HTTPException(404, str(error)) from None


def last_attempt(clusters: Iterable[Row]) -> datetime:
    return min(now(), max((row["last_attempt_at"] for row in clusters if row["last_attempt_at"]), default=now()))


def known_clusters(reader: PageReader) -> dict[str, Row]:
    if not (rows := reader.rows(with_scopes(statement("panels/scope"), is_by_node=False))):
        raise NoWarehouse(f"{reader.warehouse}: the warehouse holds no snapshot.")
    return {row["cluster"]: row for row in rows}


def no_such_cluster(name: str, known: Collection[str]) -> HTTPException:
    return HTTPException(404, f'There is no cluster "{name}". {suggest(name, known)}')
