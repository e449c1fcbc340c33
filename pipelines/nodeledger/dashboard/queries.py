"""Where a panel's rows come from: a report, or a file of `sql/panels/`. The text shown is the text that runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from string import Template

from nodeledger.analytics.answers import Answer, prepare_report
from nodeledger.analytics.report_query import build, is_about_the_past, last_snapshot
from nodeledger.analytics.reports import report_named, with_scopes
from nodeledger.analytics.request import Request, read_options
from nodeledger.dashboard.links import Parameter
from nodeledger.dashboard.scope import END_OF_TIME, Scope, choosing_clusters
from nodeledger.package_data import read_header, statement, without_header
from nodeledger.times import now
from nodeledger.warehouse.engine import literal, timestamp

_RECENT = timedelta(days=30)


@dataclass(frozen=True)
class Query:
    sql: str
    about: str = ""
    is_latest: bool = False
    """It shows the latest known state, whatever the window."""
    report: str | None = None
    options: dict[str, Parameter] = field(default_factory=dict)
    by: Sequence[str] = ()
    """The columns that the report is grouped by."""


class Fragment(str):
    """SQL that the dashboard wrote itself, in which every value has been through `constant`."""


Value = Query | str | int | datetime | timedelta | list[str] | None


def report(scope: Scope, name: str, **options: Parameter) -> Query:
    """A report about the chosen clusters: over the window if it takes a range, or at its end if it takes a time.

    With `by=[]` it has no groups, not even those that the report has by default.
    """
    chosen = replace(report_named(name), by="") if options.get("by") == [] else report_named(name)
    shared: dict[str, Parameter] = {"cluster": scope.globs, "tag": scope.tags}
    if "--from" in chosen.flags and not {"at", "month"} & {*options}:
        shared |= {"from": scope.start, "to": end_for(scope, name)}
    elif "--at" in chosen.flags and "month" not in options:
        shared |= {"at": scope.until}
    if "--step" in chosen.flags:
        shared |= {"step": f"{scope.step.total_seconds():.0f}s"}
    request = read_options(shared | options)
    with choosing_clusters():
        built = build(chosen, scope.selection(ever=is_about_the_past(chosen, request)), request)
    return Query(built.sql, chosen.note, built.stop is None, name, shared | options, built.by)


def end_for(scope: Scope, name: str) -> datetime:
    """The window's end, or where the command would end if the report reads a kind that was saved after the nodes."""
    if scope.until or not (chosen := report_named(name)).needs:
        return scope.stop
    last = partial(last_snapshot, chosen, scope.selection(), Request())
    return min(now(), scope.reader.remembered(f"the end of {name} for {[*scope.clusters]}", last))


def ordered(query: Query, order: str, where: str = "true") -> Query:
    return replace(query, sql=f"from {constant(query)}\nwhere {where}\norder by {order}\n")


def recent_report(scope: Scope, name: str, **options: Parameter) -> tuple[Query, str]:
    """A report that is too slow for a year, over at most the window's last 30 days. The text says so, if it is cut."""
    start = max(scope.start, scope.stop - _RECENT)
    cut = f" Only the window's last {_RECENT.days} days are counted: the report {name} takes any range."
    return report(scope, name, **{"from": start}, **options), cut if start > scope.start else ""


def answer(scope: Scope, query: Query) -> Answer:
    """What the command would say beside a report's rows."""

    def prepare() -> Answer:
        with choosing_clusters():
            return prepare_report(scope.reader, query.report or "", query.options)

    return scope.reader.remembered(f"the answer of {query.report} to {query.options}", prepare)


def not_collected(scope: Scope, query: Query | None) -> list[str]:
    """What a report lacks beyond what the page's own warnings and shading say."""
    if not (query and query.report and ((chosen := report_named(query.report)).needs or chosen.unknown)):
        return []
    told = ("stale,", "never observed", "not observed", "the latest state")
    return [warning for warning in answer(scope, query).warnings if not warning.startswith(told)]


def sql(scope: Scope, name: str, /, **values: Value) -> Query:
    """A file of `sql/panels/`. It may use `values`, $clusters, $start, $stop, $step, and $report_NAME for a report."""
    text = statement(name if "/" in name else f"panels/{name}")
    template = Template(with_scopes(without_header(text), is_by_node=False))  # A shell takes a comment for an option.
    names = template.get_identifiers()
    shared: dict[str, Value] = {"clusters": [*scope.clusters], "start": scope.start, "stop": scope.stop}
    shared |= {key: report(scope, key.removeprefix("report_")) for key in names if key.startswith("report_")}
    given = shared | {"step": scope.step} | values
    is_latest = all(_is_latest(given[key]) for key in names)
    return Query(template.substitute({key: constant(given[key]) for key in names}), read_header(text)[0], is_latest)


def _is_latest(value: Value) -> bool:
    return value.is_latest if isinstance(value, Query) else not isinstance(value, datetime) or value == END_OF_TIME


def constant(value: Value) -> str:
    match value:
        case Query():
            return f"(\n{value.sql.strip()}\n)"
        case Fragment():
            return value
        case None:
            return "null"
        case int():
            return str(value)
        case datetime():
            return timestamp(value)
        case timedelta():
            return f"to_seconds({int(value.total_seconds())})"
        case list():
            return f"[{', '.join(map(constant, value))}]"
    return f"({' || chr(0) || '.join(map(literal, value.split(chr(0))))})" if "\0" in value else literal(value)
