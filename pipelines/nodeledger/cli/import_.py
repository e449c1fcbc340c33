"""`import`."""

from datetime import datetime

import click

from nodeledger.cli import output
from nodeledger.cli.load import report_load
from nodeledger.cli.options import PARTIAL, TIME, fleet_options, the_config, the_warehouse
from nodeledger.times import rfc3339

_LISTED = 10


@click.command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--cluster", metavar="NAME", required=True, help="The cluster that the files were saved from.")
@click.option("--at", type=TIME, help="When the files were saved. [default: each PATH's newest heartbeat or Event]")
@click.option("--force", is_flag=True, help="Accept input that may hold only a part of the cluster.")
@fleet_options
def import_(paths: tuple[str, ...], cluster: str, at: datetime | None, force: bool) -> None:
    """Load saved kubectl output, backups and support bundles.

    Each PATH (a file, a folder, a tar, tar.gz or zip archive, or - for stdin) is one snapshot of each collected kind in
    it. It may be JSON or YAML, a watch stream, an event exporter's log, a cluster-info dump, a must-gather, a Velero
    backup, a support bundle or an Insights archive. A node that is missing from it counts as deleted at that time.
    The order of imports does not matter.

    \b
    Examples:
      kubectl get nodes -o json | nodeledger import - --cluster prod --at now
      nodeledger import dumps/* --cluster prod
      nodeledger import must-gather.tar.gz --cluster openshift
      nodeledger import event-exporter.log --cluster prod
      nodeledger import runtimeclasses.yaml --cluster prod --at 2026-03-01
    """
    from nodeledger.jobs.importing import import_files

    with output.progress("Importing") as advance:
        result = import_files(
            paths, cluster, the_warehouse(), at=at, force=force, config=the_config(), progress=advance
        )
    if len(result.imported) <= _LISTED:
        for path, attempt in result.imported:
            objects = f"{attempt.kind} list of {attempt.object_count:,}"
            output.info(f"{'stdin' if path == '-' else path}: {objects} at {rfc3339(attempt.taken_at)}.")
    load = result.load
    if load.loaded or load.repeated or load.set_aside:
        report_load(load)
    for warning in result.warnings:
        output.warn(warning)
    for path, message in result.refused.items():
        output.error(message, path=path)
    if result.refused:
        raise SystemExit(PARTIAL if result.imported else 1)
