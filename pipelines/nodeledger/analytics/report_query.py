"""A report and its options as one query. reports.py lists the placeholders that this fills in."""

import shlex
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta
from string import Template

from nodeledger.analytics import advisories
from nodeledger.analytics.grouping import Grouping, condition, group, selected
from nodeledger.analytics.reports import PLACEHOLDERS, Report, reports, with_scopes
from nodeledger.analytics.request import Request, flag_of
from nodeledger.analytics.selection import END_OF_TIME, Selection, check_order
from nodeledger.analytics.versions import bounds_list, check_below
from nodeledger.analytics.vocabulary import CALENDAR, NODE_COLUMNS, listed
from nodeledger.errors import NodeledgerError, UsageError, choices
from nodeledger.package_data import statement
from nodeledger.times import now, parse_age, utc_month
from nodeledger.warehouse.engine import literal, timestamp
from nodeledger.warehouse.facts import END, facts

_FILTERS = ("labels", "pod_labels", "namespace_labels")
COMPONENTS = ("kubelet", "kernel", "runtime", "os", "node_image")
_MOST_POINTS = 100_000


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


def check_options(report: Report, request: Request) -> None:
    """Refuse what is wrong whatever the warehouse holds."""
    if report.file and report.file.error:
        raise NodeledgerError(report.file.error)
    if report.file and request.by:
        raise UsageError(f"The report {report.name} takes no --by. Its groups are those of {report.file.file}.")
    for field in PLACEHOLDERS:
        if request.has(field) and (flag := flag_of(field)) not in report.flags:
            own = ", ".join(report.all_flags)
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
    sql = with_scopes(sql, is_by_node=bool(attributes or grouping.wanted_labels)).replace("$source", source)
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
    counts = ["count(distinct (cluster, node_uid)) as nodes", report.counts, "bool_or(is_stale) as is_stale"]
    columns = ", ".join(filter(None, counts))
    return (
        f"{steps(report.sql)}\nselect $order {columns}\nfrom listed\ngroup by all\nhaving count(*) > 0\norder by all\n"
    )


def steps(sql: str) -> str:
    """A report's query less its last `select`."""
    return sql[: sql.rindex("\nselect ")]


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
        end = utc_month(request.month, 1) - timedelta.resolution
        return request.month, min(end, max(now(), request.month))
    if report.range == "bills":
        [(first, last)] = selection.reader.query(statement("commands/bills/range")).fetchall()
        if first and not (request.start or request.stop):
            return first, last
        if first and request.stop and not request.start:
            return min(first, request.stop), request.stop
        report = replace(report, range="30d")
    # With no time given, a record that has stopped still shows its last days.
    stop = request.stop or (max(now(), request.start) if request.start else last_snapshot(report, selection, request))
    if request.start:
        check_order(request.start, stop)
        return request.start, stop
    if report.range == "all":
        return min([stop, *(cluster.first_ok_at for cluster in selection.clusters if cluster.first_ok_at)]), stop
    return stop - min(parse_age(report.range), stop - datetime.min.replace(tzinfo=stop.tzinfo)), stop


def last_snapshot(report: Report, selection: Selection, request: Request) -> datetime:
    """The kinds whose state a report reads may have been listed, or saved, after the nodes."""
    needed, known = report.kinds_needed([request.component or ""]), selection.reader.registry.kinds
    kinds = [name for either in needed for name in either if name in known]
    if not (kinds := [name for name in kinds if not known[name].is_append_only]):
        return selection.last_attempt_at
    query = """select max(taken_at) from ledger_landmarks()
        where list_contains(?, kind) and list_contains(?::varchar[], cluster) and taken_at <= now()"""
    [(last,)] = selection.reader.query(query, [kinds, selection.names]).fetchall()
    return max(filter(None, (last, selection.last_attempt_at)))
