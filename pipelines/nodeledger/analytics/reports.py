"""The ready answers: each is one file in `sql/reports/`, a query under a header.

The header's first paragraph is the question. Its `name: text` lines are the fields of `Report`. A report takes the
options whose placeholders it has:

    $scope                          the chosen clusters: cluster, is_stale, and the tags to group by
    $by                             the columns to group by, each followed by a comma
    $start, $stop, $step, $at       --from, --to, --step, --at
    $match, $below, $component      the options of those names, or NULL
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from string import Template

from nodeledger.analytics.selection import Selection, check_order
from nodeledger.errors import UsageError, suggest
from nodeledger.resources import names_in, statement
from nodeledger.times import now, parse_age
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import literal, scalar, timestamp

_FLAGS = {
    "start": "--from",
    "stop": "--to",
    "step": "--step",
    "at": "--at",
    "match": "--match",
    "below": "--below",
    "component": "--component",
}
_MOST_POINTS = 100_000
_LATEST = "'9999-12-31'"


@dataclass(frozen=True)
class Report:
    name: str
    question: str
    sql: str
    range: str = "0s"
    """How far back it looks by default."""
    groups: str = ""
    """The columns that `--by` may name. A report with none is a list, which `--by` sorts by a tag."""
    by: str = ""
    """The default for `--by`."""
    trend: str = ""
    """The columns to draw over the first one, which is a time."""
    no_row: str = ""
    """What to draw where a trend has no row. By default, nothing."""
    note: str = ""
    """What the answer cannot say."""

    @property
    def flags(self) -> list[str]:
        placeholders = Template(self.sql).get_identifiers()
        return [flag for name, flag in _FLAGS.items() if name in placeholders]


@dataclass(frozen=True)
class Request:
    by: Sequence[str] = ()
    start: datetime | None = None
    stop: datetime | None = None
    step: timedelta | None = None
    at: datetime | None = None
    match: str | None = None
    below: str | None = None
    component: str | None = None


@dataclass(frozen=True)
class Query:
    """A report with every value in place, so the SQL that is shown is the SQL that runs."""

    sql: str
    by: list[str]
    start: datetime | None
    stop: datetime | None
    step: timedelta


@cache
def reports() -> dict[str, Report]:
    found = {}
    for file in names_in("sql", "reports"):
        sql, name = statement(f"reports/{file}"), file.replace("_", "-")
        question, fields = catalog.read_header(sql)
        found[name] = Report(name, question, re.sub(r"\A(--.*\n)+", "", sql), **fields)
    return found


def report_named(name: str) -> Report:
    if found := reports().get(name.replace("_", "-")):
        return found
    view = name.replace("-", "_")
    if view in catalog.definitions() and catalog.definitions()[view].is_view:
        raise UsageError(f'"{name}" is a view: nodeledger sql "from {view}". For a report: {suggest(name, reports())}')
    raise UsageError(f'There is no report "{name}". {suggest(name, reports())} "nodeledger report" lists them.')


def build(report: Report, selection: Selection, request: Request) -> Query:
    for name, flag in _FLAGS.items():
        if getattr(request, name) is not None and flag not in report.flags:
            own = f"It takes {', '.join(report.flags)}" if report.flags else "It shows the latest known state"
            others = ", ".join(other.name for other in reports().values() if flag in other.flags)
            raise UsageError(f"The report {report.name} takes no {flag}. {own}. These take {flag}: {others}.")
    if request.below is not None:
        query = "select version_key(?::varchar) is null"
        if scalar(selection.reader.prepared(query), query, [request.below]):
            raise UsageError(f'--below takes a version such as 5.15 or v1.29.3, not "{request.below}".')

    # With no time given, a record that has stopped still shows its last days.
    stop = request.stop or (max(now(), request.start) if request.start else selection.last_attempt_at)
    start = request.start or stop - min(parse_age(report.range), stop - datetime.min.replace(tzinfo=stop.tzinfo))
    check_order(start, stop)
    is_hourly = "--step" in report.flags and stop - start <= timedelta(days=2)
    step = timedelta(hours=1 if is_hourly else 24) if request.step is None else request.step
    if "--step" in report.flags and (not step or (min(stop, now()) - start) / step > _MOST_POINTS):
        raise UsageError(f"That is over {_MOST_POINTS:,} points in time. Give a longer --step or a later --from.")

    by = _grouping(report, selection, request.by)
    tags = "".join(f", coalesce(tags[{literal(key)}], 'unknown') as {name}" for name, key in by.items() if key)
    chosen = f"from clusters where cluster in {selection.as_sql()}"
    values = {
        "scope": f"(select cluster, state = 'stale' as is_stale{tags} {chosen})",
        "by": "".join(f"{name}, " for name in by).rstrip(),
        "start": timestamp(start),
        "stop": timestamp(stop),
        "step": f"interval '{step.total_seconds():f} seconds'".replace(".000000", ""),
        "at": timestamp(request.at) if request.at else _LATEST,
    }
    for name in ("match", "below", "component"):
        values[name] = "null::varchar" if (text := getattr(request, name)) is None else literal(text)
    sql = Template(report.sql).substitute(values)
    if "--from" in report.flags:
        return Query(sql, list(by), start, stop, step)
    return Query(sql, list(by), request.at, request.at, step)


def _grouping(report: Report, selection: Selection, asked: Sequence[str]) -> dict[str, str | None]:
    """Each column to group by, with the key of the tag that it holds, if any."""
    columns = report.groups.split()
    by: dict[str, str | None] = {}
    for word in [word for words in asked for word in words.split(",")] or report.by.split():
        key = word if word in selection.tag_keys else word.removeprefix("tag_")
        if word in columns:
            by[word] = None
        elif key in selection.tag_keys:
            name = "tag_" + re.sub(r"[^a-z0-9]", "_", key.lower())
            while by.get(name, key) != key:
                name += "_"
            by[name] = key
        elif word != "cluster":  # A list is by cluster already.
            known = [*columns, *selection.tag_keys]
            raise UsageError(
                f'The report {report.name} has no tag or column "{word}" to group by. {suggest(word, known)}'
            )
    return by
