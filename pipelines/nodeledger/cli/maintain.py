"""The commands that change the past."""

import sys
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

import click

from nodeledger.cli import output
from nodeledger.cli.options import PARTIAL, TIME, dry_run_option, fleet_options, the_config, the_warehouse
from nodeledger.errors import NodeledgerError
from nodeledger.formatting import printable
from nodeledger.times import now, rfc3339

if TYPE_CHECKING:
    from nodeledger.maintain.run import Outcome

_DRY_RUN = "This was a dry run: nothing was changed."
yes_option = click.option("--yes", is_flag=True, help="Do not ask for confirmation. Without a terminal, it never asks.")


@click.command()
@click.option("--cluster", metavar="NAME", help="The cluster that the snapshot belongs to.")
@click.option("--at", type=TIME, help="The snapshot's exact time, which is taken_at in the table snapshots.")
@click.option(
    "--undo", is_flag=True, help="Restore the last snapshot that was forgotten, or the one of --cluster and --at."
)
@yes_option
@dry_run_option
@fleet_options
def forget(cluster: str | None, at: datetime | None, undo: bool, yes: bool, dry_run: bool) -> None:
    """Remove one snapshot, with seven days to undo it.

    This removes every kind that was listed at that time, as if it had never been taken. It also undoes a "retire" at
    that time.

    \b
    Examples:
      nodeledger forget --cluster prod-eu --at 2026-03-01T12:00:00Z --dry-run
      nodeledger forget --undo
    """
    from nodeledger.maintain.forget import forget

    def run(dry_run: bool) -> "Outcome":
        return forget(the_warehouse(), cluster, at, the_config(), undo=undo, dry_run=dry_run)

    what = f"the snapshot of {cluster} at {at and rfc3339(at)}"
    if not (undo or yes or dry_run):
        _ask(run, f"This removes {what}.", "Forget it?")
    outcome = run(dry_run)
    done = f'Forgot {what}. For seven days, "forget --undo" brings it back.'
    if outcome.restored:
        done = f"Brought back the snapshot of {outcome.restored[0]} at {rfc3339(outcome.restored[1])}."
    report_outcome(outcome, dry_run, done)


@click.command()
@click.argument("cluster")
@click.option("--at", type=TIME, help="When the cluster was deleted. [default: now]")
@dry_run_option
@fleet_options
def retire(cluster: str, at: datetime | None, dry_run: bool) -> None:
    """Mark a cluster as deleted, and keep its history.

    Its nodes leave the latest state without counting as churn, and it is no longer reported as stale.

    \b
    Example:
      nodeledger retire staging-old --at 2026-03-01
    """
    from nodeledger.maintain.retire import retire

    at = at or now()
    outcome = retire(the_warehouse(), cluster, at, the_config(), dry_run=dry_run)
    undo = the_warehouse().forget_command(cluster, at)
    report_outcome(outcome, dry_run, f"Retired {cluster}. To undo it: {undo}", "ended")


@click.command()
@click.argument("old")
@click.argument("new", required=False)
@click.option(
    "--forget", is_flag=True, help="Stop redirecting snapshots named OLD, so that another cluster can use the name."
)
@dry_run_option
@fleet_options
def rename(old: str, new: str | None, forget: bool, dry_run: bool) -> None:
    """Rename a cluster throughout its history.

    NEW must be a name that no cluster has yet. Later snapshots that still use the old name are loaded under the new
    one. To give the old name to another cluster, run this again with --forget and no NEW.

    \b
    Examples:
      nodeledger rename arn:aws:eks:eu-west-1:111122223333:cluster/prod prod-eu
      nodeledger rename --forget default
    """
    from nodeledger.maintain.rename import rename

    outcome = rename(the_warehouse(), old, new, the_config(), forget=forget, dry_run=dry_run)
    follows = f'Snapshots named {old} go there too; if another cluster is to have that name, use "rename --forget".'
    report_outcome(
        outcome, dry_run, f"{old} now starts its own history." if forget else f"Renamed {old} to {new}. {follows}"
    )


@click.command()
@click.option(
    "--before",
    type=TIME,
    help="Delete the row versions that ended before this time. Six months is 180d: m means minutes.",
)
@click.option(
    "--table",
    "tables",
    multiple=True,
    metavar="NAME",
    help="Prune only this table. Can be repeated. nodes cannot be pruned alone.",
)
@click.option("--undo", is_flag=True, help="Restore what the last prune deleted. Run it again to undo the one before.")
@yes_option
@dry_run_option
@fleet_options
def prune(before: datetime | None, tables: tuple[str, ...], undo: bool, yes: bool, dry_run: bool) -> None:
    """Delete old history, with seven days to undo it.

    Afterwards you cannot load or forget a snapshot from before that time, or query it with nodes_at() and the like.

    \b
    Examples:
      nodeledger prune --before 730d --dry-run
      nodeledger prune --before 90d --table images
      nodeledger prune --undo
    """
    from nodeledger.maintain.prune import prune

    def run(dry_run: bool) -> "Outcome":
        return prune(the_warehouse(), before, tables, the_config(), undo=undo, dry_run=dry_run)

    what = ", ".join(tables) or "the history"
    if before and not (undo or yes or dry_run):
        when = f"{before:%A} {before.day} {before:%B %Y, %H:%M} UTC, which is {_in_words(now() - before)} ago"
        _ask(run, f"This drops {what} before {when}.", "Prune it?")
    outcome = run(dry_run)
    done = "Nothing was pruned."
    if outcome.before and undo:
        done = f"Brought back what was pruned before {rfc3339(outcome.before)}."
    elif outcome.before:
        done = f'Pruned {what} before {rfc3339(outcome.before)}. For seven days, "prune --undo" brings it back.'
    report_outcome(outcome, dry_run, done)


@click.command()
@click.argument("key")
@click.option("--redact", is_flag=True, help="Keep the key, and remove only its values.")
@yes_option
@dry_run_option
@fleet_options
def scrub(key: str, redact: bool, yes: bool, dry_run: bool) -> None:
    """Permanently remove a label, annotation or taint from the history.

    KEY may be a glob. Row versions that differed only in that key are merged, and later loads leave it out too. The
    command exits 3 if a copy, such as the DuckDB file, may still hold the key.

    \b
    Examples:
      nodeledger scrub example.com/last-probe --dry-run
      nodeledger scrub 'example.com/token-*' --redact
    """
    from nodeledger.maintain.scrub import scrub

    def run(dry_run: bool) -> "Outcome":
        return scrub(the_warehouse(), key, the_config(), redact=redact, dry_run=dry_run)

    if not (yes or dry_run):
        what = f"{'the values of ' * redact}every label, annotation and taint that matches {key}"
        _ask(run, f"This takes {what} out of the whole history, for all time. It cannot be undone.", "Scrub it?")
    outcome = run(dry_run)
    report_outcome(
        outcome,
        dry_run,
        f"Scrubbed {key}." if outcome.affected else f"No stored key matches {key}. Loads will leave it out.",
    )
    if outcome.is_behind:
        output.error("The copies in the warnings above may still hold the key. Fix the cause, and run this again.")
        raise SystemExit(PARTIAL)


@click.command()
@dry_run_option
@fleet_options
def rederive(dry_run: bool) -> None:
    """Recompute pool, provider and the other derived columns.

    Derived columns are computed from a node's labels by rules, and a warehouse keeps the rules that it started with.
    This applies the config's rules, followed by the built-in ones, to the whole history. Run it after you change the
    rules or upgrade nodeledger. Rows are corrected in place, so it does not look like a change in the fleet.

    \b
    Example:
      nodeledger rederive --dry-run
    """
    from nodeledger.maintain.rederive import rederive

    outcome = rederive(the_warehouse(), the_config(), dry_run=dry_run)
    report_outcome(outcome, dry_run, "The derived columns now follow the current rules.")


@click.command()
@click.option("--force", is_flag=True, help="Continue even if some rows cannot be recovered.")
@dry_run_option
@fleet_options
def repair(force: bool, dry_run: bool) -> None:
    """Rebuild damaged or missing files.

    It also returns to the newest commit if manifest.json is old or damaged. If some rows cannot be recovered, it says
    which and changes nothing, unless --force is given. Snapshots in the inbox are left for the next load.

    \b
    Examples:
      nodeledger repair --dry-run
      nodeledger repair
    """
    from nodeledger.maintain.repair import repair

    warehouse = the_warehouse()
    result = repair(warehouse, the_config(), force=force, dry_run=dry_run)
    for warning in result.warnings:
        output.warn(warning)
    for line in (*result.done, *(f"Lost for good: {rows}" for rows in result.lost)):
        click.echo(printable(line))
    if not (result.done or result.lost):
        output.info("No file is damaged, so there is nothing to repair.")
    elif dry_run:
        output.info(_DRY_RUN)
    else:
        waiting = ' Some snapshots are not loaded yet: run "nodeledger load".' * bool(warehouse.inbox.waiting())
        output.info(f"{warehouse} is repaired.{waiting}")


def _ask(run: Callable[[bool], "Outcome"], plan: str, question: str) -> None:
    """On a terminal, show what a dry run finds, and go on only if the user agrees."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return
    outcome = run(True)
    output.info(plan)
    for warning in outcome.warnings:
        output.warn(warning)
    for line in _changes(outcome, "to change") or ["No stored row is affected."]:
        output.info(f"  {line}")
    if not click.confirm(question, err=True):
        raise NodeledgerError("Nothing was changed.")


def _in_words(age: timedelta) -> str:
    units = {"day": timedelta(days=1), "hour": timedelta(hours=1), "minute": timedelta(minutes=1)}
    return next((output.count(age // unit, name) for name, unit in units.items() if age >= unit), "under a minute")


def _changes(outcome: "Outcome", verb: str) -> list[str]:
    return [
        *(f"{table}: {output.count(count, 'row')} {verb}" for table, count in outcome.affected.items()),
        *(f"{table}: {output.count(was, 'row')} before, {left:,} after" for table, (was, left) in outcome.rows.items()),
    ]


def report_outcome(outcome: "Outcome", dry_run: bool, done: str, verb: str = "corrected") -> None:
    for warning in outcome.warnings:
        output.warn(warning)
    for line in _changes(outcome, verb):
        click.echo(line)
    output.info(_DRY_RUN if dry_run else done)
