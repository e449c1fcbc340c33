import click

from nodeledger.cells import printable
from nodeledger.cli import output
from nodeledger.cli.options import fleet_options, format_option, the_warehouse


@click.command()
@format_option()
@fleet_options
def verify(form: str) -> None:
    """Check the stored data against the promises.

    Reads every file. Exits 1 and names the damage if there is any.

    \b
    Example:
      nodeledger verify
    """
    from nodeledger.load.verify import Finding
    from nodeledger.load.verify import verify as check

    warehouse = the_warehouse()
    with output.progress("Verifying") as advance:
        findings = check(warehouse, progress=advance)
    if form != "table":
        output.show(Finding._fields, findings, form)
    for finding in findings if form == "table" else ():
        click.echo(printable(f"{finding.check}: {finding.table}: {finding.problem}"))
    if findings:
        output.error(f"{warehouse} has {output.count(len(findings), 'problem')}.")
        raise SystemExit(1)
    output.info(f"{warehouse} is sound.")
