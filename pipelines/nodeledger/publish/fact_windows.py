"""Which rows of each fact the commits since the last catch-up can have changed."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from nodeledger.kinds import PRIMARY
from nodeledger.package_data import statement
from nodeledger.times import now, parse_age, utc_midnight
from nodeledger.warehouse.engine import timestamp
from nodeledger.warehouse.facts import BEGINNING, END, Fact
from nodeledger.warehouse.manifest import Facts, Outdated
from nodeledger.warehouse.transaction import Transaction
from nodeledger.warehouse.views import Views

_MARK = {
    "mark": "integer",
    "cluster": "varchar",
    "since": "timestamptz",
    "through": "timestamptz",
    "is_correction": "boolean",
}
_EVIDENCE = ("Event", "NodeClaim")


class Record(NamedTuple):
    first_at: datetime
    until: datetime
    is_retired: bool
    has_events: bool
    known_until: datetime


class Window(NamedTuple):
    """A cluster's rows from `since` up to `stop` are made again, and its files have none from `until` on."""

    since: datetime
    stop: datetime
    until: datetime


def read_records(views: Views) -> dict[str, Record]:
    return {name: Record(*row) for name, *row in views.query(statement("load/facts/finished_days")).fetchall()}


def _first_reached(fact: Fact, mark: Outdated) -> datetime:
    return mark.since if mark.source == PRIMARY.name else max(mark.since, BEGINNING) - parse_age(fact.reach)


class Windows:
    def __init__(self, tx: Transaction, views: Views, is_new_day: bool) -> None:
        """At a new day, the summaries also get the clusters that were not loaded."""
        self._tx, self._views, self._before = tx, views, tx.manifest.facts
        self.records, self.linked = read_records(views), self._before.linked
        self._names = self.records.keys() | self._before.until.keys()
        self._has_bills = tx.manifest.has_rows("bill_charges")
        self._going_on = set()
        if is_new_day:
            going_on = "select cluster from cluster_cadence where stale_at >= ?"
            found = views.query(going_on, [tx.manifest.summarised_at or BEGINNING]).fetchall()
            self._going_on = {name for (name,) in found}
        self._marks = [
            replace(mark, cluster=name) for mark in self._before.outdated for name in self._clusters_of(mark)
        ]
        self._reach()

    def of(self, fact: Fact) -> dict[str, Window]:
        marks: dict[str | None, list[Outdated]] = {}
        for mark in (mark for mark in self._marks if fact.follows(mark.source)):
            marks.setdefault(mark.cluster, []).append(mark)
        found = {name: self._window(fact, name, marks.get(name, [])) for name in self._names}
        return {name: window for name, window in found.items() if window}

    def state(self) -> Facts:
        """What the manifest says once every fact has caught up."""
        until = {name: record.until for name, record in self.records.items()}
        retired = {name for name, record in self.records.items() if record.is_retired}
        return Facts(self._tx.generation, until, retired, self.linked)

    def _window(self, fact: Fact, name: str, marks: list[Outdated]) -> Window | None:
        was = self._before.until.get(name, BEGINNING)
        until = self.records[name].until if name in self.records else BEGINNING
        spans = [(_first_reached(fact, mark), mark.through or END) for mark in marks]
        if not self._tx.manifest.files.get(fact.name):
            spans.append((BEGINNING, END))
        if (behind := self._before.behind.get(fact.name)) and name in behind.since:
            spans.append((behind.since[name], END))
        changed_from = min((span[0] for span in spans), default=END)
        if until != was or (fact.is_summary and (spans or name in self._going_on)):
            spans.append((min(was, until), END))
        if not fact.is_summary:
            spans = [span for span in spans if span[0] < max(was, until)]
        is_quiet = until == was and name not in self._going_on
        if fact.at == "midnight" and is_quiet and not self._has_midnight(fact, name, changed_from):
            return None
        if not spans:
            return None
        since, through = max(min(span[0] for span in spans), BEGINNING), max(span[1] for span in spans)
        stop = utc_midnight(through) + timedelta(days=1) if fact.is_daily and through < END else END
        return Window(utc_midnight(since), stop, END if fact.is_summary else until)

    def _has_midnight(self, fact: Fact, name: str, since: datetime) -> bool:
        """Whether a cluster had a row from some time on, or may have one now."""
        if since >= END or name not in self.records:
            return since < END
        is_stored = bool(self._tx.manifest.select(fact.name, current=False, since=since))
        return since <= utc_midnight(now()) and (is_stored or since <= utc_midnight(self.records[name].known_until))

    def _clusters_of(self, mark: Outdated) -> list[str]:
        return sorted(self._names) if mark.cluster is None else [mark.cluster]

    def _reach(self) -> None:
        """A change also reaches times other than its own. What was stored says how things stood before it."""
        lifetimes, departures = (self._views.fact_rows(name) for name in ("node_lifetimes", "node_departures"))
        for name, source in (("node_lifetimes", PRIMARY.name), ("node_departures", _EVIDENCE[0])):
            if behind := self._before.behind.get(name):
                self._marks += [Outdated(source, *each, is_correction=True) for each in behind.since.items()]
        if not (lifetimes and departures):
            self._marks += [Outdated(PRIMARY.name, name, BEGINNING) for name in self._names]
        else:
            self._widen(
                "nodes", lambda mark: mark.source == PRIMARY.name, f"lifetimes as not materialized ({lifetimes})"
            )
            self._widen("evidence", lambda mark: mark.source in _EVIDENCE, f"departures as ({departures})")
        if not self._has_bills:
            return
        self._marks += [
            replace(
                mark,
                source="bill_charges",
                since=min(since, mark.since),
                through=mark.through and max(through, mark.through),
            )
            for mark, since, through in self._reached("charges", lambda mark: mark.source == PRIMARY.name)
        ]
        if billed := [mark for mark in self._marks if mark.source == "bill_charges"]:
            self.linked = sorted(
                name for (name,) in self._views.query(statement("load/facts/linked_clusters")).fetchall()
            )
            linked = {*self.linked, *self._before.linked}
            if shared := [mark.since for mark in billed if mark.cluster in linked]:
                self._marks += [Outdated("bill_charges", name, min(shared)) for name in linked]

    def _widen(self, name: str, is_chosen: Callable[[Outdated], bool], *given: str) -> None:
        self._marks += [
            replace(
                mark,
                since=min(max(since or END, self._earliest_reach(mark)), mark.since),
                through=mark.through and max(through or BEGINNING, mark.through),
            )
            for mark, since, through in self._reached(name, is_chosen, *given)
        ]

    def _earliest_reach(self, mark: Outdated) -> datetime:
        """A node may be far older than its cluster's record. For that time it has no rows, but it shares charges."""
        is_bounded = mark.cluster in self.records and not (mark.is_correction or self._has_bills)
        return self.records[mark.cluster or ""].first_at if is_bounded else BEGINNING

    def _reached(
        self, name: str, is_chosen: Callable[[Outdated], bool], *given: str
    ) -> Iterator[tuple[Outdated, datetime, datetime]]:
        if not (marks := list(filter(is_chosen, self._marks))):
            return
        rows = (
            (number, mark.cluster, mark.since, mark.through, mark.is_correction) for number, mark in enumerate(marks)
        )
        query = statement(f"load/facts/reach_of_{name}").format(earliest=timestamp(min(mark.since for mark in marks)))
        ctes = ", ".join([f"marks as ({self._tx.values(_MARK, rows)})", *given])
        for number, since, through in self._views.prepared(query).execute(f"with {ctes} from ({query})").fetchall():
            yield marks[number], since, through
