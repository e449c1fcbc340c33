"""`report`, and the options that choose clusters."""

from typing import Any

import click

from nodeledger.cli import output
from nodeledger.cli.options import AGE, TIME, F, fleet_options, format_option, the_warehouse
from nodeledger.errors import UsageError
from nodeledger.times import rfc3339

COMPONENTS = ("kubelet", "kernel", "runtime", "os", "node_image")


def selection_options(command: F) -> F:
    """`--cluster` and `--tag`, passed to the command as `clusters` and `tags`."""
    tag = click.option("--tag", "tags", metavar="KEY=VALUE", multiple=True, help="Only clusters with this tag.")
    cluster = click.option("--cluster", "clusters", metavar="GLOB", multiple=True, help="Only these clusters.")
    return cluster(tag(command))


@click.command()
@click.argument("name", required=False)
@selection_options
@click.option("--by", metavar="KEY", multiple=True, help="Group by a cluster tag, or by a column such as pool.")
@click.option("--from", "start", type=TIME, help="The start of the range. [default: the report's own]")
@click.option("--to", "stop", type=TIME, help="Its end. [default: now with --from, else the last snapshot]")
@click.option("--step", type=AGE, help="The time between a trend's points. [default: 1d, or 1h up to two days]")
@click.option("--at", type=TIME, help="The time. [default: the latest known state]")
@click.option("--match", metavar="TEXT", help="Only rows with this text, in any letter case.")
@click.option("--below", metavar="VERSION", help="Only older versions, and those that cannot be told.")
@click.option("--component", type=click.Choice(COMPONENTS), help="Only this part of a node's software.")
@click.option("--fail-if-rows", is_flag=True, help="Exit 1 if the report has any row.")
@click.option("--show-sql", is_flag=True, help="Print the query instead of running it.")
@format_option()
@fleet_options
def report(
    name: str | None,
    clusters: tuple[str, ...],
    tags: tuple[str, ...],
    fail_if_rows: bool,
    show_sql: bool,
    form: str,
    **asked: Any,
) -> None:
    """Give a ready answer, or with no NAME list the questions.

    \b
    Examples:
      nodeledger report
      nodeledger report incidents --cluster 'prod-*' --from 2d
      nodeledger report node-hours --from 2026-03-01 --to 2026-04-01 --by team -o csv
      nodeledger report software --component kernel --below 5.15 --fail-if-rows
    """
    from nodeledger.analytics import reports
    from nodeledger.analytics.connection import Reader
    from nodeledger.analytics.selection import Selection
    from nodeledger.analytics.sparklines import trends

    if name is None:
        if fail_if_rows or show_sql:
            raise UsageError('Name a report. "nodeledger report" lists them.')
        output.show(["report", "question"], [(r.name, r.question) for r in reports.reports().values()], form)
        return
    chosen = reports.report_named(name)
    with Reader(the_warehouse()) as reader:
        selection = Selection(reader, clusters, tags)
        query = reports.build(chosen, selection, reports.Request(**asked))
        if show_sql:
            click.echo(query.sql, nl=False)
            return
        result = reader.query(query.sql)
        names, rows = [column[0] for column in result.description], result.fetchall()
    output.show(names, rows, form)
    if form == "table" and chosen.trend and rows:
        records = [dict(zip(names, row, strict=True)) for row in rows]
        lines = trends(
            records, query.by, chosen.trend.split(), query.step, int(chosen.no_row) if chosen.no_row else None
        )
        click.echo()
        output.show([*query.by, "of", "trend", "min", "max"], lines, form)
    if query.start and query.stop and query.start < query.stop:
        start, stop = (rfc3339(time.replace(microsecond=0)) for time in (query.start, query.stop))
        output.info(f"From {start} to {stop}.")
    if chosen.note:
        output.info(chosen.note)
    for caveat in selection.caveats(query.start, query.stop):
        output.warn(caveat)
    if fail_if_rows and rows:
        output.error(f"the report {chosen.name} has {output.count(len(rows), 'row')}.")
        click.get_current_context().exit(1)
