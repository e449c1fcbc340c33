"""The commands that change the past."""

from datetime import datetime
from typing import TYPE_CHECKING

import click

from nodeledger.cli import output
from nodeledger.cli.options import PARTIAL, TIME, dry_run_option, fleet_options, the_config, the_warehouse
from nodeledger.times import now, rfc3339

if TYPE_CHECKING:
    from nodeledger.load.maintain import Outcome


@click.command()
@click.option("--cluster", required=True, metavar="NAME", help="The cluster.")
@click.option("--at", required=True, type=TIME, help="The snapshot's exact time, as in the table snapshots.")
@dry_run_option
@fleet_options
def forget(cluster: str, at: datetime, dry_run: bool) -> None:
    """Undo a snapshot, as if it had never been taken.

    \b
    Example:
      nodeledger forget --cluster prod-eu --at 2026-03-01T12:00:00Z --dry-run
    """
    from nodeledger.load import maintain

    outcome = maintain.forget(the_warehouse(), cluster, at, the_config(), dry_run=dry_run)
    _report(outcome, dry_run, f"Forgot the snapshot of {cluster} at {rfc3339(at)}.")


@click.command()
@click.argument("cluster")
@click.option("--at", type=TIME, help="When the cluster went. [default: now]")
@dry_run_option
@fleet_options
def retire(cluster: str, at: datetime | None, dry_run: bool) -> None:
    """End a cluster that is gone. Its history stays.

    \b
    Example:
      nodeledger retire staging-old --at 2026-03-01
    """
    from nodeledger.load import maintain

    at = at or now()
    outcome = maintain.retire(the_warehouse(), cluster, at, the_config(), dry_run=dry_run)
    undo = the_warehouse().forget_command(cluster, at)
    _report(outcome, dry_run, f"Retired {cluster}. To undo it: {undo}", "ended")


@click.command()
@click.argument("old")
@click.argument("new")
@dry_run_option
@fleet_options
def rename(old: str, new: str, dry_run: bool) -> None:
    """Give a cluster's history a new name.

    \b
    Example:
      nodeledger rename arn:aws:eks:eu-west-1:111122223333:cluster/prod prod-eu
    """
    from nodeledger.load import maintain

    outcome = maintain.rename(the_warehouse(), old, new, the_config(), dry_run=dry_run)
    _report(outcome, dry_run, f"Renamed {old} to {new}. Name it so in the config, or snapshots will use the old name.")


@click.command()
@click.option("--before", required=True, type=TIME, help="Drop the versions that ended before this time.")
@click.option("--table", "tables", multiple=True, metavar="NAME", help="Prune only this table. May be repeated.")
@dry_run_option
@fleet_options
def prune(before: datetime, tables: tuple[str, ...], dry_run: bool) -> None:
    """Drop old history, for good.

    Loads, forgets and T_at before that time are refused afterwards.

    \b
    Examples:
      nodeledger prune --before 730d --dry-run
      nodeledger prune --before 90d --table images
    """
    from nodeledger.load import maintain

    outcome = maintain.prune(the_warehouse(), before, tables, the_config(), dry_run=dry_run)
    _report(outcome, dry_run, f"Pruned {', '.join(tables) or 'the history'} before {rfc3339(before)}.")


@click.command()
@click.argument("key")
@click.option("--redact", is_flag=True, help="Keep the key and drop only its values.")
@dry_run_option
@fleet_options
def scrub(key: str, redact: bool, dry_run: bool) -> None:
    """Take a label or annotation out of the past, for good.

    KEY may be a glob. Versions that differed only in it are joined, and later loads leave it out too.

    \b
    Examples:
      nodeledger scrub example.com/last-probe --dry-run
      nodeledger scrub 'example.com/token-*' --redact
    """
    from nodeledger.load import correct

    warehouse = the_warehouse()
    outcome = correct.scrub(warehouse, key, the_config(), redact=redact, dry_run=dry_run)
    if aside := warehouse.inbox.aside():
        output.warn(
            f"inbox/set-aside/ holds {output.count(len(aside), 'snapshot')} as taken, which may still have the key."
        )
    _report(
        outcome,
        dry_run,
        f"Scrubbed {key}." if outcome.affected else f"No stored key matches {key}. Loads will leave it out.",
    )
    if outcome.is_behind:
        output.error('What is behind still holds the key. Mend the cause, and run "nodeledger load".')
        raise SystemExit(PARTIAL)


@click.command()
@dry_run_option
@fleet_options
def rederive(dry_run: bool) -> None:
    """Adopt new rules for the derived columns, and correct the past.

    The rules are the config's, then this release's. No version starts or ends.

    \b
    Example:
      nodeledger rederive --dry-run
    """
    from nodeledger.load import correct

    outcome = correct.rederive(the_warehouse(), the_config(), dry_run=dry_run)
    _report(outcome, dry_run, "The rules are adopted.")


def _report(outcome: "Outcome", dry_run: bool, done: str, verb: str = "corrected") -> None:
    for warning in outcome.warnings:
        output.warn(warning)
    for table, count in outcome.affected.items():
        click.echo(f"{table}: {output.count(count, 'row')} {verb}")
    for table, (before, after) in outcome.rows.items():
        click.echo(f"{table}: {output.count(before, 'row')} before, {after:,} after")
    output.info("This was a dry run: nothing was changed." if dry_run else done)
