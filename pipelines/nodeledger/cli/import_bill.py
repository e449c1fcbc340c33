"""`import-bill`."""

import click

from nodeledger.cli import output
from nodeledger.cli.options import fleet_options, the_config, the_warehouse


@click.command("import-bill")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--replace", is_flag=True, help="Allow a drop of over a quarter, and replace stored corrections.")
@click.option("--dry-run", is_flag=True, help="Show the effect on the stored cost, and change nothing.")
@fleet_options
def import_bill(paths: tuple[str, ...], replace: bool, dry_run: bool) -> None:
    """Load a cloud bill, to give nodes their cost.

    Each PATH is a FOCUS export (CSV, gzipped CSV or Parquet), or a folder of them. They replace the stored charges of
    the instances and times that they hold, and their corrections are added. Other rows are kept as totals by
    sub-account, service and day. Give all the parts of an export in one command.
    If any file is rejected, nothing changes.

    \b
    Examples:
      nodeledger import-bill focus-2026-03.csv.gz
      nodeledger import-bill exports/billing_period=2026-03/
      nodeledger report bill --month 2026-03
    """
    from nodeledger.extract.api.outcomes import some
    from nodeledger.jobs import bills

    with output.progress("Reading") as advance:
        result = bills.import_bill(
            paths, the_warehouse(), replace=replace, dry_run=dry_run, config=the_config(), progress=advance
        )
    for period in result.periods:
        matched = ""
        if period.matched_cost is not None and period.matched_nodes is not None:
            share = f" ({period.matched_cost / period.instance_cost:.0%})" if period.instance_cost > 0 else ""
            matched = (
                f", of which {period.matched_cost:,.2f}{share} matched {output.count(period.matched_nodes, 'node')}"
            )
        output.info(
            f"Account {period.billing_account}, period from {period.billing_period.date()}: "
            f"{output.count(period.row_count, 'row')} with {period.cost:,.2f} {period.currency}. "
            f"The known cost of its instances {'would be' if dry_run else 'is now'} "
            f"{period.instance_cost:,.2f}{matched}.",
            **period._asdict(),
        )
    for effect in result.effects if result.is_changed else ():
        replaced = f" Charges of {effect.replaced:,.2f} give way to {effect.replacement:,.2f}." * bool(effect.replaced)
        output.info(
            f"The stored cost of all instances {'would go' if dry_run else 'went'} from {effect.cost_before:,.2f} to "
            f"{effect.cost_after:,.2f} {effect.currency}.{replaced}",
            **effect._asdict(),
        )
    if not result.is_changed:
        output.info("The warehouse already held this bill, so nothing changed.")
    elif dry_run:
        output.info("This was a dry run, so nothing changed.")
    if not (dry_run or any(period.matched_nodes for period in result.periods)):
        output.warn(
            "No charge matched a node. One will once the warehouse has a snapshot of its instance from that time."
        )
    for is_estimated, state in ((True, "a cost from the prices only"), (False, "an unknown cost")):
        if names := [f"{n.cluster}/{n.node_name}" for n in result.unbilled if n.is_estimated == is_estimated]:
            verb = "has" if len(names) == 1 else "have"
            counted = output.count(len(names), "node")
            output.warn(
                f"{counted} of that time {verb} no charge of known cost, and so {state}: {some(names)}.", nodes=names
            )
    for warning in result.warnings:
        output.warn(warning)
