"""`sync`."""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from nodeledger.cli import output
from nodeledger.cli.options import fleet_options, format_option, the_config, the_warehouse
from nodeledger.errors import UsageError

if TYPE_CHECKING:
    from nodeledger.postgres.run import SyncResult

_LOG_EVERY_SECONDS = 10


# Click's own error would quote an extra argument, which may be a part of a password.
@click.command(context_settings={"allow_extra_args": True})
@click.argument("url", required=False)
@click.option("--schema", metavar="NAME", help="The schema that holds the copy. [default: nodeledger]")
@click.option("--verify", is_flag=True, help="Then compare each table's count and checksum. Exit 1 if any differs.")
@click.option("--full", is_flag=True, help="Empty every table of the copy and fill it again, in one transaction.")
@click.option("--follow", is_flag=True, help="Keep running, and sync after each commit, until SIGTERM or Ctrl-C.")
@format_option()
@fleet_options
def sync(url: str | None, schema: str | None, verify: bool, full: bool, follow: bool, form: str) -> None:
    """Keep an exact copy of the warehouse in PostgreSQL.

    Each run applies what has changed since the last, in one transaction. URL defaults to that of [sync] in the config.
    libpq's variables, such as PGPASSWORD, supply what it leaves out.

    \b
    Examples:
      nodeledger sync postgresql://nodeledger@db.example.org/analytics
      nodeledger sync postgresql://nodeledger@db.example.org/analytics --schema fleet --verify
      nodeledger sync --follow
    """
    if click.get_current_context().args:
        raise UsageError("Give one URL, in quotes.")
    if follow and (verify or full):
        raise UsageError("--follow cannot go with --verify or --full. Run those by themselves.")
    from nodeledger.postgres import run
    from nodeledger.postgres.follow import follow_commits
    from nodeledger.postgres.verify import Comparison

    if follow:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        for outcome in follow_commits(url, the_warehouse(), schema, the_config(), _logging()):
            if isinstance(outcome, str):
                output.error(outcome)
            elif outcome.added or outcome.removed or outcome.warnings:
                _report(outcome)
        return
    with _progress() as advance:
        result = run.sync(
            url, the_warehouse(), schema=schema, config=the_config(), verify=verify, full=full, progress=advance
        )
    if verify:
        output.show(Comparison._fields, result.comparisons, form)
    if differing := [each.table for each in result.comparisons if not each.is_equal]:
        output.error(f"the copy differs from the warehouse in {', '.join(differing)}. Run this again with --full.")
        raise SystemExit(1)
    _report(result)


def _report(result: "SyncResult") -> None:
    for warning in result.warnings:
        output.warn(warning)
    if result.refilled:
        output.info(f"Filled {output.count(len(result.refilled), 'table')} again from the start.")
    change = f"Wrote {output.count(result.added, 'row')} and removed {result.removed:,}."
    output.info(
        f"{change if result.added or result.removed else 'No row was new.'} The copy has commit {result.commit}.",
        commit=result.commit,
        added=result.added,
        removed=result.removed,
    )


@contextmanager
def _progress() -> Iterator[Callable[[int, int], None]]:
    with output.progress("Copying rows") as advance:
        yield advance if output.shows_progress() else _logging()


def _logging() -> Callable[[int, int], None]:
    """Progress where there is no terminal. It first speaks when a run has been sending rows for some seconds."""
    last_done, logged_at = sys.maxsize, 0.0

    def advance(done: int, total: int) -> None:
        nonlocal last_done, logged_at
        if done <= last_done:  # A run has begun.
            logged_at = time.monotonic()
        elif time.monotonic() - logged_at >= _LOG_EVERY_SECONDS:
            logged_at = time.monotonic()
            output.info(f"Sent {done:,} rows. The warehouse has about {total:,}.", done=done, total=total)
        last_done = done

    return advance
