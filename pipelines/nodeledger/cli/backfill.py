"""`backfill`."""

from datetime import datetime, timedelta
from typing import Any

import click
from click.core import ParameterSource

from nodeledger.cli import output
from nodeledger.cli.load import report_load
from nodeledger.cli.options import AGE, PARTIAL, TIME, dry_run_option, fleet_options, the_config, the_warehouse
from nodeledger.errors import UsageError
from nodeledger.times import rfc3339


@click.command()
@click.argument("url", required=False)
@click.option("--cluster", metavar="NAME", required=True, help="The cluster's name in the warehouse.")
@click.option(
    "--from", "start", type=TIME, help="The start of the range, such as 90d. Required unless --undo is given."
)
@click.option(
    "--to", "stop", type=TIME, help="The end of the range. [default: the cluster's first real snapshot, else now]"
)
@click.option("--step", type=AGE, default="1h", show_default=True, help="The time between snapshots.")
@click.option(
    "--selector",
    default="",
    metavar="MATCHERS",
    help="""Label matchers that choose one cluster's series, such as 'cluster="prod"'.""",
)
@click.option("--token", envvar="NODELEDGER_PROMETHEUS_TOKEN", show_envvar=True, help="A bearer token.")
@click.option(
    "--user",
    metavar="NAME:PASSWORD",
    envvar="NODELEDGER_PROMETHEUS_USER",
    show_envvar=True,
    help="A login for HTTP basic authentication.",
)
@click.option(
    "--header", "headers", metavar="'NAME: VALUE'", multiple=True, help="An extra HTTP header. Can be repeated."
)
@click.option(
    "--ca-file", type=click.Path(exists=True, dir_okay=False), help="The CA that signed the server's certificate."
)
@click.option("--undo", is_flag=True, help="Remove all of the cluster's backfilled snapshots.")
@dry_run_option
@fleet_options
def backfill(
    url: str | None,
    cluster: str,
    start: datetime | None,
    step: timedelta,
    headers: tuple[str, ...],
    undo: bool,
    dry_run: bool,
    **options: Any,
) -> None:
    """Load a cluster's past from Prometheus.

    URL is a Prometheus, Thanos, Mimir or VictoriaMetrics server that has the cluster's kube-state-metrics series. Each
    step becomes a snapshot. Images, volumes, boot ids and most labels are not in the metrics, and stay unknown. If
    the command is interrupted, run it again and it resumes.

    \b
    Examples:
      nodeledger backfill http://localhost:9090 --cluster prod --from 90d
      nodeledger backfill https://mimir.example.com/prometheus --cluster prod-eu --from 2026-01-01 \\
          --selector 'cluster="prod-eu"' --header 'X-Scope-OrgID: platform'
      nodeledger backfill --undo --cluster prod
    """
    if undo:
        source = click.get_current_context().get_parameter_source
        if any(source(name) is ParameterSource.COMMANDLINE for name in ("url", "start", "stop", "step", "selector")):
            raise UsageError("--undo removes all of the cluster's backfilled snapshots, so it needs only --cluster.")
        return _undo(cluster, dry_run)
    if url is None or start is None:
        raise UsageError("Give the server's URL and --from, as in: nodeledger backfill URL --cluster NAME --from 90d")
    if any(":" not in header for header in headers):
        raise UsageError('Write a --header like "Name: value".')
    from nodeledger.jobs.backfill import backfill

    options |= {"start": start, "step": step, "headers": dict(header.split(":", 1) for header in headers)}
    with output.progress("Backfilling") as advance:
        result = backfill(
            url, cluster, the_warehouse(), dry_run=dry_run, config=the_config(), progress=advance, **options
        )
    found = f"{output.count(result.taken, 'snapshot')} of up to {output.count(result.most_nodes, 'node')}"
    output.info(f"From {rfc3339(result.start)} to {rfc3339(result.stop)}: {found if result.taken else 'nothing new'}.")
    if result.skipped:
        output.info(f"Skipped {output.count(result.skipped, 'step')} that the warehouse already covers.")
    if result.gaps:
        output.warn(f"the server has no scrape at {output.count(result.gaps, 'step')}, which stay not observed.")
    for warning in result.warnings:
        output.warn(warning)
    if dry_run:
        output.info("This was a dry run: nothing was changed.")
    elif result.taken:
        report_load(result.load)
    if result.load.set_aside:
        raise SystemExit(PARTIAL if result.load.loaded else 1)
    return None


def _undo(cluster: str, dry_run: bool) -> None:
    from nodeledger.cli.maintain import report_outcome
    from nodeledger.maintain.undo_backfill import undo_backfill

    outcome = undo_backfill(the_warehouse(), cluster, the_config(), dry_run=dry_run)
    report_outcome(outcome, dry_run, f"Removed the backfilled snapshots of {cluster}.")
