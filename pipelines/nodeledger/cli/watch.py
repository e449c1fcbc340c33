"""`watch`."""

import signal
import threading
from datetime import timedelta

import click

from nodeledger.cli import output
from nodeledger.cli.load import report_load
from nodeledger.cli.options import AGE, fleet_options, the_config, the_warehouse
from nodeledger.cli.snapshot import cluster_options, report_clusters
from nodeledger.errors import NodeledgerError


@click.command()
@cluster_options
@click.option(
    "--interval",
    default=30.0,
    show_default=True,
    metavar="SECONDS",
    help="How often a cluster's changes are written.",
)
@click.option(
    "--resync",
    type=AGE,
    default="15m",
    show_default=True,
    help="How often to list everything again, and write a snapshot even if nothing changed.",
)
@fleet_options
def watch(
    kubeconfig: str | None,
    contexts: tuple[str, ...],
    all_contexts: bool,
    timeout: float | None,
    no_load: bool,
    interval: float,
    resync: timedelta,
) -> None:
    """Record clusters continuously, as they change.

    It follows the Kubernetes watch API, so it records the short-lived nodes that periodic snapshots miss. It runs until
    SIGTERM or Ctrl-C, and then writes any changes that it still holds. Clusters are chosen as for "snapshot".

    \b
    Examples:
      nodeledger watch --all-contexts
      nodeledger watch --context prod-eu --interval 10
      nodeledger watch --no-load --warehouse s3://fleet/nodes
    """
    from nodeledger.jobs import collect

    stop = threading.Event()
    rounds = collect.watch(
        the_warehouse(),
        config=the_config(),
        kubeconfig=kubeconfig,
        contexts=contexts,
        all_contexts=all_contexts,
        timeout=timeout,
        load=not no_load,
        interval=interval,
        resync=resync.total_seconds(),
        stop=stop,
    )
    handlers = {number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGTERM, signal.SIGINT)}
    output.info("Watching. Stop with Ctrl-C.")
    has_listed = False
    try:
        for result in rounds:
            has_listed |= bool(result.succeeded)
            report_clusters(result)
            if result.load:
                report_load(result.load)
            elif no_load and result.succeeded:
                output.info(f"Left a snapshot of {output.count(len(result.succeeded), 'cluster')} in the inbox.")
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if not has_listed:
        raise NodeledgerError("no cluster was listed before the watch ended.")
