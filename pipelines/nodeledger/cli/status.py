"""`status`."""

from dataclasses import fields
from datetime import timedelta
from typing import TYPE_CHECKING

import click

from nodeledger.cli import output
from nodeledger.cli.options import AGE, fleet_options, format_option, the_warehouse
from nodeledger.times import format_age

if TYPE_CHECKING:
    from nodeledger.analytics.status import ClusterStatus, Status


@click.command()
@click.option("--max-age", type=AGE, help="Exit 1 unless every cluster, but for retired ones, has data this fresh.")
@format_option(*output.FORMATS, "prometheus")
@fleet_options
def status(max_age: timedelta | None, form: str) -> None:
    """Show how fresh each cluster's data is.

    Gives each cluster's last good snapshot, its age and the last error, and says what waits in the inbox and what was
    set aside. A snapshot counts as good once it is loaded.

    \b
    Examples:
      nodeledger status
      nodeledger status --max-age 1h
      nodeledger status -o prometheus
    """
    from nodeledger.analytics.metrics import exposition
    from nodeledger.analytics.status import ClusterStatus, read_status

    found = read_status(the_warehouse())
    if form == "prometheus":
        click.echo(exposition(found).encode(), nl=False)  # UTF-8 and \n on every platform.
    elif form == "table":
        names = ["cluster", "state", "last_ok_at", "age", "nodes", "waiting", "last_error"]
        output.show(names, (_line(cluster, found) for cluster in found.clusters), form)
    else:
        names = [column.name for column in fields(ClusterStatus)]
        output.show(names, ([getattr(cluster, name) for name in names] for cluster in found.clusters), form)
    _report_inbox(found, is_quiet=form != "table")
    if max_age is not None and (problems := _too_old(found, max_age)):
        for problem in problems:
            output.error(problem)
        raise SystemExit(1)


def _line(cluster: "ClusterStatus", found: "Status") -> list[object]:
    error = None
    if cluster.last_error_at:
        error = f"{format_age(found.checked_at - cluster.last_error_at)} ago: {cluster.last_error or 'failed'}"
    return [cluster.cluster, cluster.state, cluster.last_ok_at, cluster.age, cluster.nodes, cluster.waiting, error]


def _report_inbox(found: "Status", *, is_quiet: bool) -> None:
    """Cron mails whatever is written, so output for machines comes with warnings only."""
    if found.is_inbox_hidden:
        output.warn("the inbox cannot be read, so what waits there is not counted. Run this as the warehouse's owner.")
    elif not is_quiet and found.waiting:
        since = found.oldest_waiting_at
        oldest = f", the oldest taken {format_age(found.checked_at - since)} ago" if since else ""
        output.info(f'In the inbox: {output.count(found.waiting, "snapshot")}{oldest}. Run "nodeledger load".')
    elif not is_quiet:
        output.info("Nothing waits in the inbox.")
    if found.set_aside:
        count = output.count(found.set_aside, "snapshot")
        output.warn(f'set aside: {count}. Once the cause is mended, run "nodeledger load --retry".')
    for reason in dict.fromkeys(found.reasons):
        output.warn(reason.message, error_class=reason.cause)


def _too_old(found: "Status", max_age: timedelta) -> list[str]:
    if not found.live:
        return ['there is no cluster, or only retired ones. Run "nodeledger snapshot".']
    problems = []
    for each in found.older_than(max_age):
        problem = "no good snapshot is loaded"
        if each.last_ok_at:
            age = format_age(found.checked_at - each.last_ok_at)
            problem = f"the last good snapshot is {age} old, over {format_age(max_age)}"
        way_out = 'Run "nodeledger load".' if each.waiting else 'Snapshot it, or run "nodeledger retire" if it is gone.'
        if each.last_ok_at and each.last_ok_at > found.checked_at:
            problem, way_out = "the last snapshot is dated in the future", 'Undo it with "nodeledger forget".'
        problems.append(f"{each.cluster}: {problem}. {way_out}")
    return problems
