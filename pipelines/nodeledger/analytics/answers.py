"""Run a report by its name. The command, the Python function, the dashboard and the checks all come through here."""

from dataclasses import dataclass, replace
from datetime import datetime
from string import Template
from typing import Any

from nodeledger.analytics.advisories import COMPONENTS, components_of
from nodeledger.analytics.connection import Reader
from nodeledger.analytics.grouping import check_labels
from nodeledger.analytics.report_query import Query, build, check_options, is_about_the_past
from nodeledger.analytics.reports import Report, report_named
from nodeledger.analytics.request import Options, read_options
from nodeledger.analytics.selection import Selection
from nodeledger.analytics.unobserved import Span, doubts, histories_in
from nodeledger.analytics.user_sql import kinds_read, of_chosen_clusters, relations_read
from nodeledger.analytics.workload_labels import check_namespaces
from nodeledger.times import parse_age, rfc3339
from nodeledger.warehouse.engine import timestamp


@dataclass(frozen=True)
class Answer:
    report: Report
    query: Query
    clusters: list[str]
    """The clusters that were chosen."""
    notes: list[str]
    """The range, and what this report can never say."""
    warnings: list[str]
    """What this answer may lack."""
    untold: dict[str, str]
    """The chosen clusters of which having no row proves nothing, each with the reason."""
    gaps: dict[str, list[Span]]
    """The parts of the range in which each cluster was not observed."""
    columns: list[str]
    rows: list[tuple[Any, ...]]

    @property
    def is_told(self) -> bool:
        """Whether having no rows would be an all clear."""
        return bool(self.clusters) and not self.untold

    def was_observed(self, start: datetime, stop: datetime) -> bool:
        """Whether any chosen cluster was observed in this part of the range."""
        return any(
            not any(gap.start <= start and stop <= gap.stop for gap in self.gaps.get(name, []))
            for name in self.clusters
        )

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


def prepare_report(reader: Reader, name: str, options: Options) -> Answer:
    """All of an answer but its columns and rows, which `query.sql` gives."""
    report, request = report_named(name, reader.folder), read_options(options)
    check_options(report, request)
    selection = Selection(reader, request.clusters, request.tags, ever=is_about_the_past(report, request))
    if report.file:
        report = replace(report, needs=kinds_read(reader, report.sql))
    query = build(report, selection, request)
    read = query.sql
    if report.file:
        query = replace(query, sql=of_chosen_clusters(selection, report.file, query.sql))
        read = " ".join(relations_read(reader, query.sql))
    notes = [report.note] if report.note else []
    if query.start and query.stop and query.start < query.stop:
        start, stop = (rfc3339(time.replace(microsecond=0)) for time in (query.start, query.stop))
        notes.insert(0, f"From {start} to {stop}.")
    warnings = [*check_labels(reader, query.grouping), *check_namespaces(reader, request.share_namespaces)]
    asked = report.asked(query.grouping, request)
    exempt = {cluster for (cluster,) in reader.query(report.unless).fetchall()} if report.unless else set()
    tables = histories_in(reader, read) - report.tables_spared(asked)
    last_observed = [c.last_ok_at for c in selection.clusters if c.last_ok_at and c.state != "retired"]
    if report.recalls and last_observed:
        warnings += selection.prunes_in_words(tables, min(last_observed) - parse_age(report.recalls))
    components = [request.component] if request.component else [*COMPONENTS]
    if request.advisory:
        components = components_of(reader, request.advisory)
    found = doubts(
        selection,
        query.start,
        query.stop,
        report.kinds_needed(asked),
        tables=tables,
        name_gaps=report.gaps != "shown",
        exempt=exempt,
        by_label=bool(request.labels),
        components=components,
    )
    unknown: dict[str, list[str]] = {}
    times = {name: timestamp(time) for name, time in (("start", query.start), ("stop", query.stop)) if time}
    for cluster, why in (
        sorted(reader.query(Template(report.unknown).substitute(times)).fetchall()) if report.unknown else ()
    ):
        if cluster in selection.names:
            unknown.setdefault(why, []).append(cluster)
            found.untold.setdefault(cluster, why)
    found.warnings.extend(f"{why}: {', '.join(names)}" for why, names in unknown.items())
    return Answer(report, query, selection.names, notes, [*warnings, *found.warnings], found.untold, found.gaps, [], [])


def run_report(reader: Reader, name: str, options: Options) -> Answer:
    """`options` are as `read_options` takes them. A wrong request raises UsageError."""
    answer = prepare_report(reader, name, options)
    result = reader.query(answer.query.sql)
    return replace(answer, columns=[column[0] for column in result.description], rows=result.fetchall())
