"""`status`."""

from dataclasses import fields
from datetime import timedelta
from typing import TYPE_CHECKING, get_type_hints

import click

from nodeledger.cli import output
from nodeledger.cli.options import AGE, fleet_options, format_option, the_config, the_warehouse
from nodeledger.times import format_age, latest_true_time, rfc3339

if TYPE_CHECKING:
    from nodeledger.analytics.status import ClusterStatus, Status


@click.command()
@click.option("--max-age", type=AGE, help="Exit 1 if a cluster that is not retired has no snapshot this recent.")
@format_option(*output.FORMATS, "prometheus")
@fleet_options
def status(max_age: timedelta | None, form: str) -> None:
    """Show how fresh each cluster's data is.

    For each cluster, it shows the last snapshot that was loaded, its age and the last error. It also counts the
    snapshots that are not loaded yet, and those that a load rejected. It exits 1 if loads are failing, except with
    -o prometheus, which reports that as a metric.

    \b
    Examples:
      nodeledger status
      nodeledger status --max-age 1h
      nodeledger status -o prometheus
    """
    from nodeledger.analytics.metrics import exposition
    from nodeledger.analytics.status import ClusterStatus, read_status

    found = read_status(the_warehouse(), the_config().sync)
    if form == "prometheus":
        click.echo(exposition(found).encode(), nl=False)  # UTF-8 and \n on every platform.
    elif form == "table":
        names = ["cluster", "state", "last_ok_at", "age", "nodes", "waiting", "last_error"]
        output.show(names, (_line(cluster, found) for cluster in found.clusters), form)
    else:
        names = [column.name for column in fields(ClusterStatus)]
        rows = ([getattr(cluster, name) for name in names] for cluster in found.clusters)
        output.show(names, rows, form, get_type_hints(ClusterStatus))
    _report_inbox(found, is_quiet=form != "table")
    if form == "table" and found.denied:
        _report_denials(found.denied)
    _report_future(found)
    for why in filter(None, [*found.behind.values(), found.iceberg_behind, found.sync.why if found.sync else None]):
        output.warn(why)
    for fault in found.load_faults:
        (output.warn if form == "prometheus" else output.error)(f"loads fail. {fault}")
    problems = [] if max_age is None else _too_old(found, max_age)
    for problem in problems:
        output.error(problem)
    if problems or (found.load_faults and form != "prometheus"):
        raise SystemExit(1)


def _line(cluster: "ClusterStatus", found: "Status") -> list[object]:
    error = None
    if cluster.last_error_at:
        error = f"{format_age(found.checked_at - cluster.last_error_at)} ago: {cluster.last_error or 'failed'}"
    counts = ("unknown" if count is None else count for count in (cluster.nodes, cluster.waiting))
    return [cluster.cluster, cluster.state, cluster.last_ok_at, cluster.age, *counts, error]


def _report_inbox(found: "Status", *, is_quiet: bool) -> None:
    """Cron mails whatever is written, so output for machines comes with warnings only."""
    if found.is_inbox_hidden:
        output.warn(
            "the inbox cannot be read, so snapshots that are not loaded yet are not counted. Run this as its owner."
        )
    elif not is_quiet and found.waiting:
        since = found.oldest_waiting_at
        oldest = f", the oldest taken {format_age(found.checked_at - since)} ago" if since else ""
        advice = "" if since and since > latest_true_time() else f'{oldest}. Run "nodeledger load"'
        output.info(f"Not loaded yet: {output.count(found.waiting, 'snapshot')}{advice}.")
    elif not is_quiet:
        output.info("There are no new snapshots to load.")
    if found.set_aside:
        count = output.count(found.set_aside, "snapshot")
        output.warn(
            f'rejected and kept in inbox/set-aside/: {count}. Fix the cause, then run "nodeledger load --retry".'
        )
    for reason in dict.fromkeys(found.reasons):
        output.warn(reason.message, error_class=reason.cause)


def _report_denials(denied: dict[str, list[str]]) -> None:
    from nodeledger.extract.api.outcomes import some
    from nodeledger.kinds import KINDS

    clusters = some(sorted({cluster for names in denied.values() for cluster in names}))
    output.info(
        f"Not collected from {clusters}: {some(denied)}. Grant list and watch on "
        f'{some(KINDS[kind].resource for kind in denied)}, as in "nodeledger schema rbac", '
        "or change kinds in the config."
    )


def _report_future(found: "Status") -> None:
    from nodeledger.extract.api.outcomes import describe_early

    if found.early:
        output.warn(describe_early(found.early))
    for cluster, time in found.future.items():
        undo = the_warehouse().forget_command(cluster, time)
        output.warn(
            f"{cluster}: a snapshot is dated {rfc3339(time)}, in the future, and was loaded before its time. "
            f"Unless this machine's clock is behind, undo it with: {undo}"
        )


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
        if any(attempt.cluster == each.cluster for attempt in found.early):
            way_out = "Its newer ones are dated in the future, so check the clocks."
        problems.append(f"{each.cluster}: {problem}. {way_out}")
    return problems
