"""Where a panel's rows come from: a report, or a file of `sql/panels/`. The text shown is the text that runs."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from string import Template

from nodeledger.analytics.answers import prepare_report
from nodeledger.analytics.report_query import build, is_about_the_past
from nodeledger.analytics.reports import report_named
from nodeledger.analytics.request import read_options
from nodeledger.dashboard.links import Parameter
from nodeledger.dashboard.scope import END_OF_TIME, Scope, choosing_clusters
from nodeledger.package_data import read_header, statement, without_header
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


class Fragment(str):
    """SQL that the dashboard wrote itself, in which every value has been through `constant`."""


Value = Query | str | int | datetime | timedelta | list[str] | None


def report(scope: Scope, name: str, **options: Parameter) -> Query:
    """A report about the chosen clusters: over the window if it takes a range, or at its end if it takes a time."""
    chosen = report_named(name)
    shared: dict[str, Parameter] = {"cluster": scope.globs, "tag": scope.tags}
    if "--from" in chosen.flags and "at" not in options:
        shared |= {"from": scope.start, "to": scope.stop}
    elif "--at" in chosen.flags:
        shared |= {"at": scope.until}
    if "--step" in chosen.flags:
        shared |= {"step": f"{scope.step.total_seconds():.0f}s"}
    request = read_options(shared | options)
    with choosing_clusters():
        built = build(chosen, scope.selection(ever=is_about_the_past(chosen, request)), request)
    return Query(built.sql, chosen.note, built.stop is None, name, shared | options)


def recent_report(scope: Scope, name: str, **options: Parameter) -> tuple[Query, str]:
    """A report that is too slow for a year, over at most the window's last 30 days. The text says so, if it is cut."""
    start = max(scope.start, scope.stop - _RECENT)
    cut = f" Only the window's last {_RECENT.days} days are counted: the report {name} takes any range."
    return report(scope, name, **{"from": start}, **options), cut if start > scope.start else ""


def not_collected(scope: Scope, query: Query | None) -> list[str]:
    """What a report lacks beyond what the page's own warnings and shading say."""
    if not (query and query.report and report_named(query.report).needs):
        return []
    warnings = prepare_report(scope.reader, query.report, query.options).warnings
    told = ("stale,", "never observed", "not observed", "the latest state")
    return [warning for warning in warnings if not warning.startswith(told)]


def sql(scope: Scope, name: str, /, **values: Value) -> Query:
    """A file of `sql/panels/`. It may use `values`, $clusters, $start, $stop, $step, and $report_NAME for a report."""
    text = statement(name if "/" in name else f"panels/{name}")
    template = Template(without_header(text))  # On a command line, a comment would be taken for an option.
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
