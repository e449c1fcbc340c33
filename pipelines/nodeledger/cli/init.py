"""`init`."""

import os
from pathlib import Path

import click

from nodeledger.cli import output
from nodeledger.cli.options import fleet_options, given
from nodeledger.cli.snapshot import kubeconfig_option
from nodeledger.errors import NodeledgerError


@click.command()
@kubeconfig_option
@click.option("--timeout", default=20.0, show_default=True, metavar="SECONDS", help="The time limit for each context.")
@click.option("--force", is_flag=True, help="Overwrite an existing config file.")
@click.option("--dry-run", is_flag=True, help="Print the config instead of writing it.")
@fleet_options
def init(kubeconfig: str | None, timeout: float, force: bool, dry_run: bool) -> None:
    """Test each kubeconfig context, and write a config file.

    EKS ARNs get short names, contexts that do not work are disabled, and comments list the missing permissions.

    \b
    Examples:
      nodeledger init
      nodeledger init --kubeconfig ~/.kube/fleet --config fleet.toml
      nodeledger init --dry-run
    """
    from nodeledger.cli.first_config import config_text
    from nodeledger.config import DEFAULT_PATH, NO_CONFIG
    from nodeledger.extract.api.probe import probe
    from nodeledger.extract.api.targets import resolve_targets
    from nodeledger.jobs.collect import checked_seconds

    path = Path(given("config") or os.environ.get("NODELEDGER_CONFIG") or DEFAULT_PATH).expanduser()
    if path.exists() and not (force or dry_run):
        raise NodeledgerError(f"{path} exists already. Replace it with --force, or compare with --dry-run.")
    targets = resolve_targets(NO_CONFIG, kubeconfig=kubeconfig, all_contexts=True)
    with output.progress("Trying contexts") as advance:
        findings = probe(targets, checked_seconds("the timeout", timeout), advance)
    text = config_text(findings, name_kubeconfig=bool(kubeconfig))
    working = sum(not finding.off for finding in findings)
    if dry_run:
        click.echo(text, nl=False)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        output.show(
            ["cluster", "version", "result"], [(f.name, f.facts.server_version, f.verdict) for f in findings], "table"
        )
        then = 'Next, run "nodeledger snapshot"' if working else "It says why each failed"
        then += " with the same --config." if working and given("config") else "."
        output.info(f"Wrote {path}, with {working:,} of {output.count(len(findings), 'context')} switched on. {then}")
        if working:
            output.info('If Prometheus has kube-state-metrics for a cluster, "nodeledger backfill" loads its past too.')
    if not working:
        raise SystemExit(1)
