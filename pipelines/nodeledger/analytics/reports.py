"""The ready answers: each is one file in `sql/reports/`, a query under a header.

The header's first paragraph is the question. Its `name: text` lines are the fields of `Report`. A report takes the
options whose placeholders it has:

    $join_scope                     joins rows that have `cluster` and `node_uid` to the chosen nodes
    $scope, $scope_periods,         the chosen clusters, departures or hours, with all that they are grouped by: each
    $departures, $node_hours,       is a file in `sql/scopes/`
    $observed_hours
    $by, $order                     the columns to group by, each followed by a comma; $by lacks those that a list shows
    $calendar                       day, week and month, if they are asked for, as items of a select list
    $attributes                     over a row of `nodes`: the struct `attributes` to group by, and `is_wanted`
    $node_columns                   over a row of `nodes`: a map of all the columns that --by may name
    $unpacked                       the fields of `attributes`, as items of a select list
    $source                         the rows of one of the header's `sources` in the range
    $workload_labels,               over a row with a namespace and the two maps of labels: those to group by, as items
    $is_wanted_workload             of a select list, and whether --pod-label and --namespace-label let it through
    $start, $stop, $step, $at       --from, --to, --step, --at
    $match, $below, $component,     the options of those names, or NULL
    $severity, $advisory
    $deadlines                      the config's patch_deadlines, as a map of days
    $affected                       the bounds of --affected, as a list of {branch, bound, signs}
    $clusters                       the names of the chosen clusters, as a list

`_values` has the others. A list that has a CTE `listed`, with `cluster` and `node_uid`, takes --count.
"""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta
from functools import cache, cached_property
from string import Template
from typing import Any

from nodeledger.analytics import advisories
from nodeledger.analytics.grouping import Grouping, condition, group, selected
from nodeledger.analytics.request import Request, flag_of
from nodeledger.analytics.selection import END_OF_TIME, Selection, check_order
from nodeledger.analytics.versions import bounds_list, check_below
from nodeledger.analytics.vocabulary import CALENDAR, NODE_COLUMNS, listed
from nodeledger.errors import NodeledgerError, UsageError, choices
from nodeledger.kinds import KINDS
from nodeledger.package_data import names_in, read_header, statement, without_header
from nodeledger.times import now, parse_age
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import literal, timestamp
from nodeledger.warehouse.facts import END, facts
from nodeledger.warehouse.sql_folder import NO_FOLDER, SqlFile, SqlFolder

# The fields of a request that only some reports take, each with the placeholder that shows it.
_PLACEHOLDERS = {name: name for name in ("start", "stop", "step", "at", "match", "below", "component", "affected")} | {
    "month": "start",
    "labels": "attributes",
    "count": "count",
    "pod_labels": "workload_labels",
    "namespace_labels": "workload_labels",
    "share_idle": "share_idle",
    "share_namespaces": "share_namespaces",
    "severity": "severity",
    "advisory": "advisory",
}
_FILTERS = ("labels", "pod_labels", "namespace_labels")
COMPONENTS = ("kubelet", "kernel", "runtime", "os", "node_image")
_MOST_POINTS = 100_000


@dataclass(frozen=True)
class Report:
    name: str
    question: str
    sql: str
    range: str = "0s"
    """How far back it looks by default, or `all`, or `bills` for the time that the stored bills cover."""
    recalls: str = ""
    """How much of the history a report of the latest known state reads."""
    has: str = ""
    """Those names of the vocabulary that its rows have already. The others are looked up on the node."""
    shows: str = ""
    """For a list, those that it shows anyway. `--by` sorts it by them."""
    groups: str = ""
    """Further columns that `--by` may name in this report."""
    day: str = ""
    """For a report of a range, the expression for a row's UTC day."""
    sources: str = ""
    """What `$source` stands for: a fact by node, a fact by its `groups`, and a macro that gives rows by both."""
    counts: str = ""
    """A further column for --count."""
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
    """The kinds that it reads beside nodes. `A|B` is either, and `A(x,y)` is needed only where x or y
    is among what is `asked`. `images` is the nodes' lists of images, which `images|Pod` adds any pods to, and
    `advisories` are the imported ones."""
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
    unknown: str = ""
    """A query for other clusters that it cannot wholly tell, each with the reason. It may use $start and $stop."""
    file: SqlFile | None = None
    """That of a user's own report, which has few placeholders and no grouping."""

    @property
    def example(self) -> dict[str, str]:
        """The least options that it runs with."""
        return dict(pair.split("=", 1) for pair in self.requires.split())

    @cached_property
    def flags(self) -> list[str]:
        """The options that it takes, beside --cluster, --tag and --by."""
        if self.file:
            return [flag_of(field) for field, name in _PLACEHOLDERS.items() if name in self.file.placeholders]
        placeholders = [*Template(_with_scopes(self.sql, is_by_node=True)).get_identifiers(), *self.takes.split()]
        placeholders += ["count"] * ("listed as (" in self.sql) + ["start", "stop"] * bool(self.sources)
        return [flag_of(field) for field, name in _PLACEHOLDERS.items() if name in placeholders]

    @property
    def columns(self) -> list[str]:
        """What `--by` may name, beside tags and labels."""
        if self.file:
            return []
        of_nodes = NODE_COLUMNS if "--label" in self.flags else ()
        return ["cluster", *of_nodes, *(CALENDAR if self.day else ()), *self.groups.split()]

    def own_groups(self, grouping: Grouping) -> list[str]:
        """Those of the columns to group by that are no cluster's or node's."""
        return [name for name in grouping.columns if name in (*self.groups.split(), *grouping.of_workloads.columns)]

    def is_of_workloads(self, grouping: Grouping) -> bool:
        """Whether it must tell the workloads on a node apart."""
        return bool(self.own_groups(grouping) or grouping.of_workloads.wanted)

    def asked(self, grouping: Grouping, request: Request) -> list[str]:
        """The words that decide which kinds it needs."""
        of_workloads = ["workloads", *grouping.of_workloads.maps] * self.is_of_workloads(grouping)
        return [*grouping.columns, request.component or "", *of_workloads, *["advisory"] * request.has("advisory")]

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


def reports(folder: SqlFolder = NO_FOLDER) -> dict[str, Report]:
    """The built-in ones, and then the user's."""
    own = {}
    for name, file in folder.reports.items():
        length = file.fields.get("range", "7d") if {"start", "stop"} & set(file.placeholders) else "0s"
        question = "This file is broken." if file.error else file.doc or f"The rows of {file.file}."
        own[name] = Report(name, question, file.sql, length, note=file.fields.get("note", ""), file=file)
    return _built_in() | own


@cache
def _built_in() -> dict[str, Report]:
    found = {}
    for file in names_in("sql", "reports"):
        sql, name = statement(f"reports/{file}"), file.replace("_", "-")
        question, header = read_header(sql)
        fields: dict[str, Any] = header
        found[name] = Report(name, question, without_header(sql), **fields)
    return found


def _with_scopes(sql: str, *, is_by_node: bool) -> str:
    """Unless something must be looked up on the nodes, their clusters are scope enough."""

    def scope(match: re.Match[str]) -> str:
        return f"(\n{_with_scopes(without_header(statement(f'scopes/{match[1]}')), is_by_node=is_by_node)})"

    joined = (
        "$node_scope as scope using (cluster, node_uid)" if is_by_node else "$scope_periods as scope using (cluster)"
    )
    return re.sub(rf"\$({'|'.join(names_in('sql', 'scopes'))})\b", scope, sql.replace("$join_scope", f"join {joined}"))


def report_named(name: str, folder: SqlFolder = NO_FOLDER) -> Report:
    known, view = reports(folder), name.replace("-", "_")
    if found := known.get(name.replace("_", "-")):
        return found
    if view in folder.views or (view in catalog.definitions() and catalog.definitions()[view].is_view):
        raise UsageError(f'"{name}" is a view: nodeledger sql "from {view}". For a report: {choices(name, known)}')
    raise UsageError(f'There is no report "{name}". {folder.error or choices(name, known)}')


def check_options(report: Report, request: Request) -> None:
    """Refuse what is wrong whatever the warehouse holds."""
    if report.file and report.file.error:
        raise NodeledgerError(report.file.error)
    if report.file and request.by:
        raise UsageError(f"The report {report.name} takes no --by. Its groups are those of {report.file.file}.")
    for field in _PLACEHOLDERS:
        if request.has(field) and (flag := flag_of(field)) not in report.flags:
            own = ", ".join(["--cluster", "--tag", *["--by"] * bool(report.columns), *report.flags])
            others = ", ".join(other.name for other in reports().values() if flag in other.flags)
            raise UsageError(f"The report {report.name} takes no {flag}. It takes {own}. These take {flag}: {others}.")
    if request.at and (request.start or request.stop):
        raise UsageError("Give --at for one time, or --from and --to for a range, and not both.")
    if request.month and (request.at or request.start or request.stop):
        raise UsageError("--month gives the whole range. Leave out --from, --to and --at.")
    if request.advisory and any(map(request.has, ("component", "affected", "match"))):
        raise UsageError("--advisory says which versions are affected. Leave out --component, --affected and --match.")
    if missing := [name for name in report.example if not (request.has(name) or request.advisory)]:
        example = " ".join(f"--{name} {shlex.quote(value)}" for name, value in report.example.items())
        other = ". Or give --advisory ID." * ("--advisory" in report.flags)
        raise UsageError(f"The report {report.name} needs --{' and --'.join(missing)}, as in: {example}{other}")
    components = [*COMPONENTS, *(["image"] if "--affected" in report.flags else [])]
    if "--severity" in report.flags:
        components = [*advisories.COMPONENTS]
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
    return report.range != "0s" or any((request.at, request.start, request.stop, request.month))


def build(report: Report, selection: Selection, request: Request) -> Query:
    check_options(report, request)
    start, stop = _range(report, selection, request)
    is_hourly = "--step" in report.flags and stop - start <= timedelta(days=2)
    step = timedelta(hours=1 if is_hourly else 24) if request.step is None else request.step
    if "--step" in report.flags and (min(stop, now()) - start) / step > _MOST_POINTS:
        raise UsageError(f"That is over {_MOST_POINTS:,} points in time. Give a longer --step or a later --from.")
    if is_past := is_about_the_past(report, request):
        selection.narrow(start, stop)

    filters = {flag[2:]: getattr(request, field) for field in _FILTERS if (flag := flag_of(field)) in report.flags}
    grouping = group(report.name, report.columns, selection, request.by or report.by.split(), filters)
    if report.trend and "day" in report.has.split():  # Its rows are by time, and by day unless another is asked for.
        times = grouping.times or ["day"]
        grouping.columns = [*times, *(name for name in grouping.columns if name not in times)]
    query = Query("", grouping, start if is_past else None, stop if is_past else None, step)
    if report.file:
        values = _values(report, selection, request, query, {}) | {"at": timestamp(request.at or END)}
        return replace(query, sql=report.file.filled(values.__getitem__))
    own = [*report.has.split(), *report.shows.split()]
    source, attributes = _source(report, grouping, own)
    sql = _counted(report) if request.count else report.sql
    sql = _with_scopes(sql, is_by_node=bool(attributes or grouping.wanted_labels)).replace("$source", source)
    return replace(query, sql=Template(sql).substitute(_values(report, selection, request, query, attributes)))


def _source(report: Report, grouping: Grouping, own: list[str]) -> tuple[str, dict[str, str]]:
    """The query that `$source` stands for, and the columns that its rows lack."""
    attributes = grouping.attributes(own)
    if not report.sources:
        return "", attributes
    by_node, by_group, by_both = report.sources.split()
    if not report.is_of_workloads(grouping):
        macro = f"{by_node}_within"
    elif grouping.wanted_labels or grouping.attributes(facts()[by_group].grain.split()):
        macro = by_both
    else:
        macro = f"{by_group}_within"
    names = ", ".join(map(literal, ["", *attributes]))
    return f"(select columns(lambda name: name not in ({names})) from {macro}($start, $stop))", attributes


def _counted(report: Report) -> str:
    """The report's steps, with a count in place of its last `select`."""
    steps = report.sql[: report.sql.rindex("\nselect ")]
    counts = ["count(distinct (cluster, node_uid)) as nodes", report.counts, "bool_or(is_stale) as is_stale"]
    columns = ", ".join(filter(None, counts))
    return f"{steps}\nselect $order {columns}\nfrom listed\ngroup by all\nhaving count(*) > 0\norder by all\n"


def _values(
    report: Report, selection: Selection, request: Request, query: Query, attributes: dict[str, str]
) -> dict[str, str]:
    grouping, latest_known = query.grouping, f"timestamptz {literal(END_OF_TIME)}"
    fields = ", ".join(f"{name}: coalesce({value}, 'unknown')" for name, value in attributes.items())
    own_groups, is_wanted = report.own_groups(grouping), condition("labels", grouping.wanted_labels)
    every_column = {"cluster": "cluster"} | NODE_COLUMNS
    deadlines = selection.reader.config.patch_deadlines.in_days()
    values = {
        "clusters": selection.as_sql(),
        "by": listed(name for name in grouping.columns if name not in report.shows.split()),
        "order": listed(grouping.columns),
        "common": listed(name for name in grouping.columns if name not in own_groups),
        "times": listed(grouping.times),
        "calendar": listed(
            f"{CALENDAR[name].format(report.day)} as {name}"
            for name in grouping.times
            if name not in report.has.split()
        ),
        "tags": selected("tags", grouping.tags),
        "tagged": condition("tags", selection.wanted_tags),
        "attributes": f"{f'{{{fields}}}' if fields else 0} as attributes, {is_wanted} as is_wanted",
        "node_columns": f"map {{{listed(f'{literal(name)}: {value}' for name, value in every_column.items())}}}",
        "unpacked": listed(f"coalesce(attributes.{name}, 'unknown') as {name}" for name in attributes),
        "start": timestamp(query.start) if query.start else latest_known,
        "stop": timestamp(query.stop) if query.stop else latest_known,
        "step": f"interval '{query.step.total_seconds():f} seconds'".replace(".000000", ""),
        "at": timestamp(request.at) if request.at else literal(END_OF_TIME),
        "affected": bounds_list(request.affected),
        "deadlines": f"(map {{{listed(f'{literal(name)}: {days}::double' for name, days in deadlines.items())}}})",
        "workload_labels": grouping.of_workloads.selected(),
        "is_wanted_workload": grouping.of_workloads.condition(),
        "share_namespaces": f"[{', '.join(map(literal, request.share_namespaces))}]",
    }
    switches = {
        "is_at": request.at,
        "is_from_the_start": not (request.at or request.start or request.month),
        "is_to_the_end": not (request.at or request.stop or request.month),
        "is_by_time": grouping.times,
        "is_by_time_alone": grouping.times == grouping.columns,
        "is_by_label": grouping.wanted_labels,
        "is_by_node": attributes or grouping.wanted_labels,
        "is_by_own": own_groups,
        "is_of_workloads": report.is_of_workloads(grouping),
        "is_sharing": report.is_of_workloads(grouping) and (request.share_idle or request.share_namespaces),
        "share_idle": request.share_idle,
        "is_narrowed": selection.globs or selection.wanted_tags,
    }
    values |= {name: str(bool(value)).lower() for name, value in switches.items()}
    values |= {"earliest": values["start"], "latest": values["stop"]}
    if report.days == "whole" and query.start and query.stop:
        values["earliest"] = timestamp(datetime.combine(query.start, time.min, UTC))
        values["latest"] = timestamp(datetime.combine(query.stop, time.max, UTC))
    for name in ("match", "below", "component", "severity", "advisory"):
        values[name] = "null::varchar" if (text := getattr(request, name)) is None else literal(text)
    return values


def _range(report: Report, selection: Selection, request: Request) -> tuple[datetime, datetime]:
    if request.at:
        return request.at, request.at
    if request.month:  # A range has both its ends, and the next month's first instant is not this month's.
        end = (request.month + timedelta(days=31)).replace(day=1) - timedelta.resolution
        return request.month, min(end, max(now(), request.month))
    if report.range == "bills":
        [(first, last)] = selection.reader.query(statement("commands/bills/range")).fetchall()
        if first and not (request.start or request.stop):
            return first, last
        if first and request.stop and not request.start:
            return min(first, request.stop), request.stop
        report = replace(report, range="30d")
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
    needed, known = report.kinds_needed([request.component or ""]), selection.reader.registry.kinds
    kinds = [name for either in needed for name in either if name in known]
    if not (kinds := [name for name in kinds if not known[name].is_append_only]):
        return selection.last_attempt_at
    query = """select max(taken_at) from ledger_landmarks()
        where list_contains(?, kind) and list_contains(?::varchar[], cluster) and taken_at <= now()"""
    [(last,)] = selection.reader.query(query, [kinds, selection.names]).fetchall()
    return max(filter(None, (last, selection.last_attempt_at)))
