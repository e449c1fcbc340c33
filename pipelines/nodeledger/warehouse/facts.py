"""Facts: the answers that are stored as files, and not worked out at every query.

A fact is a file of `sql/facts/`: a query under a header, whose `name: text` lines are the fields of `Fact` and the
comments on its columns. The query may use `start` and `stop`. It must give every row whose time lies between them, and
each of those rightly. Whatever else it gives is dropped. Each fact becomes three things:

    computed_NAME(start, stop)    the query
    NAME_within(start, stop)      the stored rows where those are right, and the query's for the rest
    NAME                          a view of all of them
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import NamedTuple

from nodeledger.package_data import names_in, read_header, statement, without_header
from nodeledger.warehouse.engine import literal, timestamp

BEGINNING, END = datetime(1, 1, 2, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)
"""Beyond any record, with room left for a day's arithmetic."""


@dataclass(frozen=True)
class Fact:
    name: str
    doc: str
    column_docs: dict[str, str]
    query: str
    grain: str
    """The columns that no two of its rows share. Its files are sorted by them."""
    inputs: str
    """What it follows: kinds with their ledgers, and `snapshots`, `bill_charges`, `prices` and `software_matches`."""
    reach: str = "0s"
    """How long before its own time a snapshot of a kind other than nodes can change a row."""
    time: str = ""
    """The column that places a row in time. If it is `day`, the rows hold sums, and the query cuts them at `start`
    and `stop`. A fact with none is made anew at each load."""
    begins: str = ""
    """For a fact of periods, the column that starts one. Its time ends one, and is NULL while that is open."""
    open: str = ""
    """What a period that has not ended is stored with, each as `value as column`."""
    changing: str = ""
    """The columns that may move on after an open period, or a row with no time, is stored."""
    current: str = ""
    """`with each load` for a summary, whose files have the unfinished day too."""
    at: str = ""
    """`midnight` if its rows have no other time, so that most loads change none."""
    joins: str = ""
    """A table without whose rows it has none. Even an empty answer takes time to plan."""
    stored: str = "*"
    """The columns of its files, if those differ from its view's."""

    @property
    def is_summary(self) -> bool:
        return bool(self.current)

    @property
    def is_daily(self) -> bool:
        return self.time == "day"

    def follows(self, source: str) -> bool:
        return source in self.inputs.split()


class Group(NamedTuple):
    """Clusters whose rows are worked out together, from one time on."""

    since: datetime
    clusters: list[str]


@cache
def facts() -> dict[str, Fact]:
    found = {}
    for name in names_in("sql", "facts"):
        sql = statement(f"facts/{name}")
        doc, lines = read_header(sql)
        declared = {field.name: lines.pop(field.name) for field in fields(Fact)[4:] if field.name in lines}
        found[name] = Fact(name, doc, lines, without_header(sql), **declared)
    return found


def grouped(starts: Mapping[str, datetime]) -> list[Group]:
    """Those within a day of the latest, then the others, so that a cluster that lags does not set back the rest."""
    latest = max(starts.values(), default=END)
    recent = {name for name, since in starts.items() if latest - since <= timedelta(days=1)}
    return [
        Group(min(starts[name] for name in names), sorted(names)) for names in (recent, starts.keys() - recent) if names
    ]


def is_among(clusters: Collection[str]) -> str:
    return f"cluster in ({', '.join(map(literal, sorted(clusters)))})" if clusters else "false"


def narrowed(query: str, relations: Collection[str], clusters: Collection[str]) -> str:
    """A query that sees only some clusters' rows of these relations. A macro finds a name among its caller's CTEs."""
    hiding = (f"{name} as not materialized (from main.{name} where {is_among(clusters)})" for name in relations)
    return f"with {', '.join(hiding)} {query}"


def within_macro(
    fact: Fact,
    stored: str = "",
    groups: list[Group] | None = None,
    relations: Collection[str] = (),
    linked: Collection[str] = (),
) -> str:
    """The statement that makes `NAME_within`. The rows of `stored` are right for each group before its time.

    The first group stands for all clusters that the second lacks. The second is worked out from its own clusters' rows
    of `relations`, and from those of the `linked` ones.
    """
    if not groups:
        parts = [_computed(fact, "start")]
    else:
        stored_from, parts = "start", []
        if fact.is_daily:  # A part of a day is worked out.
            stored_from = _midnight("epoch_us(start) + 86399999999")
            parts.append(f"from computed_{fact.name}(start, least(stop, {stored_from})) where start < {stored_from}")
        lagging = groups[1].clusters if groups[1:] else []
        for group, is_own in zip(groups, (f"not ({is_among(lagging)})", is_among(lagging)), strict=False):
            until = timestamp(group.since)
            if fact.is_daily:
                until = f"least({until}, {_midnight('epoch_us(stop)')})"
                first_day, next_day = (f"make_timestamp(epoch_us({each}))::date" for each in (stored_from, until))
                is_stored = f"day >= {first_day} and day < {next_day}"
            else:
                is_stored = _is_stored(fact, until)
            rest = _computed(fact, f"greatest({stored_from}, {until})")
            if group.clusters is lagging:
                rest = narrowed(rest, relations, {*lagging, *linked})
            if stored:
                parts.append(f"from ({stored}) where {is_stored} and {is_own}")
            parts.append(f"from ({rest}) where {is_own}")
    return f"create or replace macro {fact.name}_within(start, stop) as table\n" + "\nunion all\n".join(parts)


def within_kept(fact: Fact, stored: str, since: datetime, table: str) -> str:
    """As `within_macro`, for a fact that is not daily and whose rows from `since` on have been put in a table."""
    parts = [f"from ({stored}) where {_is_stored(fact, timestamp(since))}"] if stored else []
    parts.append(f"from {table} where {_is_within(fact, 'start')}")
    return f"create or replace macro {fact.name}_within(start, stop) as table\n" + "\nunion all\n".join(parts)


def is_not_stored(fact: Fact, groups: list[Group]) -> str:
    """A condition that holds for every row with a time that `within_macro` works out, and does not read."""
    if not groups:
        return "true"
    lagging = (f" or {is_among(names)} and {fact.time} >= {timestamp(since)}" for since, names in groups[1:])
    return f"{fact.time} >= {timestamp(groups[0].since)}{''.join(lagging)}"


def _midnight(microseconds: str) -> str:
    return f"make_timestamptz(epoch_us(make_timestamp({microseconds})::date))"


def _computed(fact: Fact, start: str) -> str:
    stop = timestamp(END) if fact.begins else "stop"
    return f"from computed_{fact.name}({start}, {stop}) where {_is_within(fact, start)}"


def _is_stored(fact: Fact, until: str) -> str:
    return f"{fact.time} >= start and {fact.time} < {until} and {fact.begins or fact.time} <= stop"


def _is_within(fact: Fact, start: str) -> str:
    if fact.begins:
        return f"coalesce({fact.time} >= {start}, true) and {fact.begins} <= stop"
    is_within = f"{start} <= stop" if fact.is_daily else f"{fact.time} between {start} and stop"
    return f"{is_within} and {start} <= stop"
