"""`check`."""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING

import click

from nodeledger.cli import output
from nodeledger.cli.options import fleet_options, format_option, selection_options, the_config, the_warehouse

if TYPE_CHECKING:
    from nodeledger.checks.run import CheckResult

_COLUMNS = {
    "check": str,
    "cluster": str,
    "node_name": str,
    "subject": str,
    "age": timedelta,
    "started_at": datetime,
    "since": datetime,
    "detail": str,
}
_IN_A_TABLE = ["check", "cluster", "subject", "age", "detail"]
_MOST_NAMES = 10


@click.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@selection_options
@click.option("--dry-run", is_flag=True, help="Show the findings, but record nothing and send nothing.")
@format_option()
@fleet_options
def check(names: tuple[str, ...], clusters: tuple[str, ...], tags: tuple[str, ...], dry_run: bool, form: str) -> None:
    """Look for problems in the fleet, and send notifications.

    A check is a query that should return no rows, and each row is a finding. This runs the named checks, or all of
    them, records and shows the open findings, and sends those that started or ended to the config's notify URLs.

    It exits 0 if all is well, 4 if there are findings, 3 if a cluster's data is stale or missing, and 1 for an error.

    \b
    Examples:
      nodeledger check
      nodeledger check not_ready cordoned --tag env=prod
      nodeledger check --dry-run -o json
    """
    from nodeledger.checks import run

    result = run.check(the_warehouse(), names, cluster=clusters, tag=tags, config=the_config(), dry_run=dry_run)
    columns = _IN_A_TABLE if form == "table" else list(_COLUMNS)
    records = (
        vars(finding) | {"check": finding.check_name, "age": result.checked_at - finding.started_at}
        for finding in result.findings
    )
    if result.findings or form != "table":
        output.show(columns, ([record[name] for name in columns] for record in records), form, _COLUMNS)
    if form == "table" and result.clusters:
        _summarise(result, dry_run)
    untold = {name: why for verdict in result.verdicts for name, why in verdict.untold.items()}
    for line in _by_reason(untold):
        output.warn(f"too little data, {line}")
    for warning in result.warnings:
        output.warn(warning)
    for verdict in (verdict for verdict in result.verdicts if verdict.error):
        output.error(f"the check {verdict.check.name} could not run: {verdict.error}", check=verdict.check.name)
    for error in result.errors:
        output.error(error)
    click.get_current_context().exit(result.status)


def _summarise(result: "CheckResult", dry_run: bool) -> None:
    output.info(
        f"Ran {output.count(len(result.verdicts), 'check')} on {output.count(len(result.clusters), 'cluster')}: "
        f"{len(result.findings):,} open, {len(result.started):,} started, {len(result.ended):,} ended."
        + (" Nothing was recorded or sent." if dry_run else "")
    )
    for verdict in result.verdicts:
        for line in _by_reason(verdict.not_applicable):
            output.info(f"{verdict.check.name} does not apply, {line}")
    if result.sent:
        output.info(f"Sent a message to {', '.join(result.sent)}.")


def _by_reason(reasons: dict[str, str]) -> list[str]:
    clusters: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        clusters.setdefault(reason, []).append(name)
    return [
        f"{reason}: {', '.join(names[:_MOST_NAMES])}"
        + (f" and {len(names) - _MOST_NAMES:,} more" if names[_MOST_NAMES:] else "")
        for reason, names in clusters.items()
    ]
