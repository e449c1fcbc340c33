"""`snapshot`, and the options of every command that reads clusters."""

import signal
import sys
import threading
from typing import TYPE_CHECKING

import click

from nodeledger.cli import output
from nodeledger.cli.load import report_load
from nodeledger.cli.options import PARTIAL, F, fleet_options, the_config, the_warehouse

if TYPE_CHECKING:
    from nodeledger.jobs.collect import SnapshotResult

kubeconfig_option = click.option(
    "--kubeconfig", metavar="FILE", help="The kubeconfig file. [env: KUBECONFIG; default: ~/.kube/config]"
)


def cluster_options(command: F) -> F:
    for add in (
        click.option(
            "--no-load", is_flag=True, help='Only collect. "nodeledger load" adds the snapshots to the history later.'
        ),
        click.option(
            "--timeout",
            type=float,
            metavar="SECONDS",
            help="The time limit for each cluster, login included. [default: timeout in the config, else 120]",
        ),
        click.option("--all-contexts", is_flag=True, help="Read every context that the config does not exclude."),
        click.option(
            "--context",
            "contexts",
            multiple=True,
            metavar="NAME",
            help="Read this context, or this cluster of the config. Can be repeated.",
        ),
        kubeconfig_option,
    ):
        command = add(command)
    return command


@click.command()
@cluster_options
@click.option("--allow-partial", is_flag=True, help="Exit 0 instead of 3 when only some clusters failed.")
@fleet_options
def snapshot(
    kubeconfig: str | None,
    contexts: tuple[str, ...],
    all_contexts: bool,
    timeout: float | None,
    no_load: bool,
    allow_partial: bool,
) -> None:
    """Record the current state of your clusters.

    It lists the clusters in parallel, and stores only what has changed. With no options it reads the clusters in the
    config, or the current context if the config names none. If a cluster fails, its history is unchanged.

    \b
    Examples:
      nodeledger snapshot
      nodeledger snapshot --all-contexts --timeout 30
      nodeledger snapshot --context prod-eu --context prod-us
      nodeledger snapshot --no-load --warehouse s3://fleet/nodes
    """
    from nodeledger.jobs import collect

    _unwind_on_sigterm()
    with output.progress("Taking snapshots") as advance:
        result = collect.snapshot(
            the_warehouse(),
            config=the_config(),
            kubeconfig=kubeconfig,
            contexts=contexts,
            all_contexts=all_contexts,
            timeout=timeout,
            load=not no_load,
            progress=advance,
        )
    report_clusters(result)
    if listed := [a.object_count or 0 for a in result.attempts if a.is_primary and a.status == "ok"]:
        total = len(result.succeeded) + len(result.failed)
        clusters = (f"{len(listed):,} of " if len(listed) < total else "") + output.count(total, "cluster")
        message = f"Listed {output.count(sum(listed), 'node')} in {clusters}."
        output.info(
            message + no_load * ' Run "nodeledger load" to add them to the history.',
            nodes=sum(listed),
            clusters=len(listed),
        )
    if result.load and (result.load.loaded or result.load.set_aside or result.load.warnings):
        report_load(result.load)
    if not result.succeeded:
        raise SystemExit(1)
    if result.failed and not allow_partial:
        raise SystemExit(PARTIAL)


def _unwind_on_sigterm() -> None:
    """As for Ctrl-C, which ends the login commands. With no handler, a container's first process ignores SIGTERM."""
    if threading.current_thread() is threading.main_thread():
        previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        click.get_current_context().call_on_close(lambda: signal.signal(signal.SIGTERM, previous))


def report_clusters(result: "SnapshotResult") -> None:
    for warning in result.warnings:
        output.warn(warning)
    for cause in result.failures:
        output.error(str(cause), error_class=cause.error_class, clusters=cause.clusters)
