"""The ready answers: each is one file in `sql/reports/`, a query under a header.

The header's first paragraph is the question. Its `name: text` lines are the fields of `Report`. A report takes the
options whose placeholders it has:

    $scope, $scope_periods,         the chosen clusters or nodes, with the tags and labels to group by: each is a file
    $node_scope, $node_hours        in `sql/scopes/`
    $by                             the columns to group by, each followed by a comma
    $groups                         their names, as a list
    $start, $stop, $step, $at       --from, --to, --step, --at
    $match, $below, $component      the options of those names, or NULL
    $is_at                          whether --at was given
    $affected                       the bounds of --affected, as a list of {branch, bound, signs}
    $label_keys, $wanted_labels     --by label:KEY and --label, for the macros only_labels and has_labels
    $labels                         the label columns to group by, from a map `labels`, each followed by a comma
    $clusters                       the names of the chosen clusters, as a list
"""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from functools import cache
from string import Template

from nodeledger.analytics.grouping import Grouping, condition, group, selected, text_list, wanted_list
from nodeledger.analytics.request import Request, flag_of
from nodeledger.analytics.selection import END_OF_TIME, Selection, check_order
from nodeledger.analytics.versions import bounds_list, check_below
from nodeledger.errors import UsageError, choices
from nodeledger.kinds import KINDS
from nodeledger.package_data import names_in, statement
from nodeledger.times import now, parse_age
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import literal, timestamp

# The fields of a request that only some reports take, each with the placeholder that shows it.
_PLACEHOLDERS = {name: name for name in ("start", "stop", "step", "at", "match", "below", "component", "affected")} | {
    "labels": "wanted_labels"
}
COMPONENTS = ("kubelet", "kernel", "runtime", "os", "node_image")
_MOST_POINTS = 100_000


@dataclass(frozen=True)
class Report:
    name: str
    question: str
    sql: str
    range: str = "0s"
    """How far back it looks by default, or `all`."""
    recalls: str = ""
    """How much of the history a report of the latest known state reads."""
    groups: str = ""
    """The columns that `--by` may name. A report with none is a list, which `--by` sorts by a tag or a label."""
    by: str = ""
    """The default for `--by`."""
    trend: str = ""
    """The columns to draw over the first one, which is a time."""
    no_row: str = ""
    """What to draw where a trend has no row. By default, nothing."""
    first: str = ""
    """The columns that a table for people starts with, since it may have no room for the last ones."""
    note: str = ""
    """What the answer cannot say."""
    needs: str = ""
    """The kinds that it reads beside nodes. `A|B` is either, and `A(x,y)` is needed only where --by or
    --component is x or y. `images` is the nodes' lists of images, which `images|Pod` adds any pods to."""
    unless: str = ""
    """A query for the clusters that it can tell without those kinds."""
    gaps: str = "warned"
    """`shown` if its own rows say what was not observed."""
    days: str = ""
    """`whole` if it counts all of the range's first and last day."""
    takes: str = ""
    """`at` if it takes --at as a range of no length."""
    requires: str = ""
    """The options that it cannot do without, each as `name=an example`."""

    @property
    def example(self) -> dict[str, str]:
        """The least options that it runs with."""
        return dict(pair.split("=", 1) for pair in self.requires.split())

    @property
    def flags(self) -> list[str]:
        """The options that it takes, beside --cluster, --tag and --by."""
        placeholders = [*Template(self.sql).get_identifiers(), *self.takes.split()]
        return [flag_of(field) for field, name in _PLACEHOLDERS.items() if name in placeholders]

    def kinds_needed(self, asked: list[str]) -> list[list[str]]:
        """Each list holds kinds of which one must have been collected."""
        return [kinds for kinds, is_needed in self._needs(asked) if is_needed]

    def tables_spared(self, asked: list[str]) -> set[str]:
        """The tables that its query names, but reads only for other options than these."""
        spared = (name for kinds, is_needed in self._needs(asked) if not is_needed for name in kinds)
        return {KINDS[name].table if name in KINDS else name for name in spared}

    def _needs(self, asked: list[str]) -> Iterator[tuple[list[str], bool]]:
        for kinds, only in re.findall(r"([\w|]+)(?:\((.*?)\))?", self.needs):
            yield kinds.split("|"), not only or not set(re.findall(r"\w+", only)).isdisjoint(asked)


@dataclass(frozen=True)
class Query:
    """A report with every value in place, so the SQL that is shown is the SQL that runs."""

    sql: str
    grouping: Grouping
    start: datetime | None
    stop: datetime | None
    """Both are None for the latest known state."""
    step: timedelta

    @property
    def by(self) -> list[str]:
        return self.grouping.columns


@cache
def reports() -> dict[str, Report]:
    found = {}
    for file in names_in("sql", "reports"):
        sql, name = statement(f"reports/{file}"), file.replace("_", "-")
        question, fields = catalog.read_header(sql)
        found[name] = Report(name, question, _with_scopes(sql), **fields)
    return found


def _with_scopes(sql: str) -> str:
    def scope(match: re.Match[str]) -> str:
        return f"(\n{_with_scopes(statement(f'scopes/{match[1]}'))})"

    return re.sub(rf"\$({'|'.join(names_in('sql', 'scopes'))})\b", scope, catalog.without_header(sql))


def report_named(name: str) -> Report:
    if found := reports().get(name.replace("_", "-")):
        return found
    view = name.replace("-", "_")
    if view in catalog.definitions() and catalog.definitions()[view].is_view:
        raise UsageError(f'"{name}" is a view: nodeledger sql "from {view}". For a report: {choices(name, reports())}')
    raise UsageError(f'There is no report "{name}". {choices(name, reports())}')


def check_options(report: Report, request: Request) -> None:
    """Refuse what is wrong whatever the warehouse holds."""
    for field in _PLACEHOLDERS:
        if request.has(field) and (flag := flag_of(field)) not in report.flags:
            own = ", ".join(["--cluster", "--tag", "--by", *report.flags])
            others = ", ".join(other.name for other in reports().values() if flag in other.flags)
            raise UsageError(f"The report {report.name} takes no {flag}. It takes {own}. These take {flag}: {others}.")
    if request.at and (request.start or request.stop):
        raise UsageError("Give --at for one time, or --from and --to for a range, and not both.")
    if missing := [name for name in report.example if not request.has(name)]:
        example = " ".join(f"--{name} {shlex.quote(value)}" for name, value in report.example.items())
        raise UsageError(f"The report {report.name} needs --{' and --'.join(missing)}, as in: {example}")
    components = [*COMPONENTS, *(["image"] if "--affected" in report.flags else [])]
    if request.component is not None and request.component not in components:
        raise UsageError(f'There is no component "{request.component}". {choices(request.component, components)}')
    if request.component == "image" and not request.match:
        raise UsageError("--component image needs --match with the image's name, such as ingress-nginx/controller.")
    if request.step is not None and request.step <= timedelta():
        raise UsageError("--step must be longer than 0s. Give a time such as 1h or 1d.")
    if request.below is not None:
        check_below(request.below)
    bounds_list(request.affected)


def is_about_the_past(report: Report, request: Request) -> bool:
    return report.range != "0s" or any((request.at, request.start, request.stop))


def build(report: Report, selection: Selection, request: Request) -> Query:
    check_options(report, request)
    start, stop = _range(report, selection, request)
    is_hourly = "--step" in report.flags and stop - start <= timedelta(days=2)
    step = timedelta(hours=1 if is_hourly else 24) if request.step is None else request.step
    if "--step" in report.flags and (min(stop, now()) - start) / step > _MOST_POINTS:
        raise UsageError(f"That is over {_MOST_POINTS:,} points in time. Give a longer --step or a later --from.")
    if is_past := is_about_the_past(report, request):
        selection.narrow(start, stop)

    labels = request.labels if "--label" in report.flags else None
    grouping = group(report.name, report.groups.split(), selection, request.by or report.by.split(), labels)
    values = {
        "clusters": selection.as_sql(),
        "by": " ".join(f"{name}," for name in grouping.columns),
        "groups": text_list(grouping.columns),
        "tags": selected("tags", grouping.tags),
        "tagged": condition("tags", selection.wanted_tags),
        "labels": selected("labels", grouping.labels),
        "wanted_labels": wanted_list(grouping.wanted_labels),
        "label_keys": text_list(grouping.labels.values()),
        "start": timestamp(start) if is_past else f"timestamptz {literal(END_OF_TIME)}",
        "stop": timestamp(stop) if is_past else f"timestamptz {literal(END_OF_TIME)}",
        "step": f"interval '{step.total_seconds():f} seconds'".replace(".000000", ""),
        "at": timestamp(request.at) if request.at else literal(END_OF_TIME),
        "is_at": str(request.at is not None).lower(),
        "affected": bounds_list(request.affected),
    }
    values |= {"earliest": values["start"], "latest": values["stop"]}
    if report.days == "whole":
        values["earliest"] = timestamp(datetime.combine(start, time.min, UTC))
        values["latest"] = timestamp(datetime.combine(stop, time.max, UTC))
    for name in ("match", "below", "component"):
        values[name] = "null::varchar" if (text := getattr(request, name)) is None else literal(text)
    sql = Template(report.sql).substitute(values)
    return Query(sql, grouping, start if is_past else None, stop if is_past else None, step)


def _range(report: Report, selection: Selection, request: Request) -> tuple[datetime, datetime]:
    if request.at:
        return request.at, request.at
    # With no time given, a record that has stopped still shows its last days.
    stop = request.stop or (max(now(), request.start) if request.start else _last_snapshot(report, selection, request))
    if request.start:
        check_order(request.start, stop)
        return request.start, stop
    if report.range == "all":
        return min([stop, *(cluster.first_ok_at for cluster in selection.clusters if cluster.first_ok_at)]), stop
    return stop - min(parse_age(report.range), stop - datetime.min.replace(tzinfo=stop.tzinfo)), stop


def _last_snapshot(report: Report, selection: Selection, request: Request) -> datetime:
    """The kinds whose state a report reads may have been listed, or saved, after the nodes."""
    needed = report.kinds_needed([request.component or ""])
    kinds = [name for either in needed for name in either if name in KINDS]
    if not (kinds := [name for name in kinds if not KINDS[name].is_append_only]):
        return selection.last_attempt_at
    query = """select max(taken_at) from ledger_landmarks()
        where list_contains(?, kind) and list_contains(?::varchar[], cluster) and taken_at <= now()"""
    [(last,)] = selection.reader.query(query, [kinds, selection.names]).fetchall()
    return max(filter(None, (last, selection.last_attempt_at)))
