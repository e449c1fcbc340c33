"""`load`, and how every command reports one."""

from typing import TYPE_CHECKING

import click

from nodeledger.cli import output
from nodeledger.cli.options import PARTIAL, fleet_options, the_config, the_warehouse

if TYPE_CHECKING:
    from nodeledger.load.result import LoadResult


@click.command()
@click.option(
    "--retry", is_flag=True, help="Also retry the snapshots in inbox/set-aside/, which earlier loads rejected."
)
@click.option(
    "--jobs",
    type=int,
    metavar="N",
    help="How many processes share the clusters. [default: by the cores and the work that waits]",
)
@fleet_options
def load(retry: bool, jobs: int | None) -> None:
    """Add collected snapshots to the history.

    A snapshot stays in the warehouse's inbox folder until it is loaded. "snapshot" and "import" load their own, so you
    need this after --no-load or a failed load. It also updates parquet/ and the DuckDB file, and applies the config's
    tags and prices.

    \b
    Examples:
      nodeledger load
      nodeledger load --retry
      nodeledger load --jobs 8
    """
    from nodeledger.load.run import load_inbox

    with output.progress("Loading") as advance:
        result = load_inbox(the_warehouse(), the_config(), retry=retry, jobs=jobs, progress=advance)
    report_load(result)
    if result.set_aside or result.are_prices_refused:
        raise SystemExit(PARTIAL if result.loaded or result.repeated else 1)


def report_load(result: "LoadResult") -> None:
    for warning in result.warnings:
        output.warn(warning)
    for reason in result.set_aside.values():
        output.error(reason.message, error_class=reason.cause)
    good = [attempt for attempt in result.loaded if attempt.status != "failed"]
    moments = {(attempt.cluster, attempt.taken_at) for attempt in good if attempt.is_primary}
    if good:
        clusters = output.count(len({attempt.cluster for attempt in good}), "cluster")
        output.info(f"Loaded {output.count(len(moments) or len(good), 'snapshot')} of {clusters}.", loaded=len(good))
    if result.repeated:
        output.info(f"Skipped {output.count(len(result.repeated), 'snapshot')} already loaded.")
    if not (result.loaded or result.repeated or result.set_aside or result.early or result.without_base):
        output.info("There are no new snapshots to load.")
