"""`report`."""

from pathlib import Path
from typing import Any

import click

from nodeledger.cli import output
from nodeledger.cli.options import (
    AGE,
    PARTIAL,
    TIME,
    fleet_options,
    format_option,
    selection_options,
    the_config,
    the_warehouse,
)
from nodeledger.errors import UsageError


@click.command()
@click.argument("name", required=False)
@click.argument("more_ranges", metavar="", nargs=-1)
@selection_options
@click.option(
    "--label",
    "labels",
    metavar="KEY=VALUE",
    multiple=True,
    help="Only the nodes that had this label at the time. Can be repeated.",
)
@click.option(
    "--pod-label",
    "pod_labels",
    metavar="KEY=VALUE",
    multiple=True,
    help="Only the pods that had this label at the time. Can be repeated.",
)
@click.option(
    "--namespace-label",
    "namespace_labels",
    metavar="KEY=VALUE",
    multiple=True,
    help="Only the pods whose namespace had this label at the time. Can be repeated.",
)
@click.option(
    "--by",
    metavar="KEY",
    multiple=True,
    help="Group by a tag, by label:KEY, pod-label:KEY or namespace-label:KEY, by a column such as pool or "
    "kernel_version, or by day, week or month. Can be repeated.",
)
@click.option("--from", "start", type=TIME, help="The start of the range. [default: depends on the report]")
@click.option(
    "--to", "stop", type=TIME, help="The end of the range. [default: now with --from, else the last snapshot]"
)
@click.option("--month", metavar="MONTH", help="A UTC month as the range: one such as 2026-03, or last.")
@click.option(
    "--step", type=AGE, help="The time between a trend's points. [default: 1d, or 1h for a range of up to two days]"
)
@click.option("--at", type=TIME, help="Report on the state at this time. [default: the latest known state]")
@click.option(
    "--match", metavar="TEXT", multiple=True, help="Only the rows that contain this text, in any letter case."
)
@click.option(
    "--below", metavar="VERSION", multiple=True, help="Only older versions, and those that cannot be compared."
)
@click.option(
    "--component",
    metavar="NAME",
    multiple=True,
    help="The software to look at: kubelet, kernel, runtime, os or node_image. exposure also takes image.",
)
@click.option(
    "--affected",
    metavar="RANGE",
    multiple=True,
    help="A range of affected versions, such as '>=1.7.0,<1.7.29'. Can be repeated.",
)
@click.option("--advisory", metavar="ID", multiple=True, help="An imported advisory, by any of its ids.")
@click.option(
    "--severity",
    metavar="LEVEL",
    multiple=True,
    help="Only the advisories that are at least low, medium, high or critical, and those of unknown severity.",
)
@click.option("--count", is_flag=True, help="For a list, count its nodes in each group instead of listing them.")
@click.option("--share-idle", is_flag=True, help="Spread each pool's idle cost for a day over its workloads.")
@click.option(
    "--share-namespace",
    "share_namespaces",
    metavar="NAME",
    multiple=True,
    help="Spread this namespace's cost in the same way. Can be repeated.",
)
@click.option(
    "--fail-if-rows",
    is_flag=True,
    help="Exit 1 if there is a row. Exit 3 if there is none, but a cluster's data is stale or missing.",
)
@click.option(
    "--evidence",
    metavar="DIR",
    type=click.Path(path_type=Path, readable=False),
    help="Also write a new folder for an auditor: the rows, the query, what was observed, the sources and checksums.",
)
@click.option("--show-sql", is_flag=True, help="Print the query instead of running it.")
@format_option()
@fleet_options
def report(
    name: str | None,
    more_ranges: tuple[str, ...],
    fail_if_rows: bool,
    evidence: Path | None,
    show_sql: bool,
    form: str,
    **options: Any,
) -> None:
    """Run a report, or list the reports.

    With no NAME, it lists each report and the question that it answers, with your own from the config's sql_dir. Not
    every report takes every option.

    \b
    Examples:
      nodeledger report
      nodeledger report incidents --cluster 'prod-*' --from 2d
      nodeledger report node-hours --month 2026-03 --by team -o csv
      nodeledger report cost --month last --by pod-label:team --share-idle
      nodeledger report software --component kernel --below 5.15 --fail-if-rows
      nodeledger report exposure --component runtime --affected '>=1.7.0,<1.7.29' '>=2.0.0,<2.0.7'
      nodeledger report vulnerabilities --at now --severity high --evidence audit/2026-03
    """
    from nodeledger.analytics.answers import prepare_report, run_report
    from nodeledger.analytics.connection import Reader
    from nodeledger.analytics.evidence import check_folder, write_evidence
    from nodeledger.analytics.reports import report_named, reports
    from nodeledger.analytics.sparklines import trends
    from nodeledger.warehouse.sql_folder import read_folder

    folder = read_folder(the_config())
    if name is None:
        if fail_if_rows or show_sql or evidence:
            raise UsageError('Name a report. "nodeledger report" lists them.')
        output.show(["report", "question"], [(r.name, r.question) for r in reports(folder).values()], form)
        for problem in folder.problems:
            output.warn(problem)
        return
    if more_ranges and not options["affected"]:
        raise UsageError(f'Got an unexpected extra argument, "{more_ranges[0]}". Name one report.')
    options["affected"] += more_ranges
    chosen = report_named(name, folder)
    if evidence and show_sql:
        raise UsageError("--show-sql runs nothing, so there is no evidence to write. The folder has the query too.")
    if evidence:
        check_folder(evidence)
    with Reader(the_warehouse(), the_config()) as reader:
        if show_sql:
            click.echo(prepare_report(reader, name, options).query.sql, nl=False)
            return
        is_streamed = form in ("jsonl", "parquet")
        answer = (prepare_report if is_streamed and not evidence else run_report)(reader, name, options)
        if evidence:
            write_evidence(reader, answer, options, evidence)
        if is_streamed:
            sql = answer.query.sql
            shown = output.show_result(reader.prepared(sql).sql(sql) if form == "parquet" else reader.query(sql), form)
        else:
            first = [*answer.query.by, *chosen.first.split()] if form == "table" and chosen.first else []
            names = list(dict.fromkeys([*first, *answer.columns]))
            places = [answer.columns.index(name) for name in names]
            shown = output.show(names, ([row[place] for place in places] for row in answer.rows), form)
    # A trend has one point for each day or step.
    if (
        form == "table"
        and chosen.trend
        and answer.rows
        and set(answer.query.grouping.times) <= {answer.columns[0]} & {"day"}
    ):
        by, no_row = [name for name in answer.query.by if name != "day"], int(chosen.no_row) if chosen.no_row else None
        lines = trends(answer.records(), by, chosen.trend.split(), answer.query.step, no_row, answer.was_observed)
        click.echo()
        output.show([*by, "of", "trend", "min", "max"], lines, form)
    for note in answer.notes:
        output.info(note)
    for warning in answer.warnings:
        output.warn(warning)
    if evidence:
        output.info(f"The evidence is in {evidence}.")
    if fail_if_rows and shown:
        output.error(f"the report {chosen.name} has {output.count(shown, 'row')}.")
        click.get_current_context().exit(1)
    if fail_if_rows and not answer.is_told:
        untold = ", ".join(f"{cluster} ({reason})" for cluster, reason in answer.untold.items()) or "any cluster"
        output.error(f"the report {chosen.name} has no rows, but there is not enough data for {untold}.")
        click.get_current_context().exit(PARTIAL)
