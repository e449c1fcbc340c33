import click

from nodeledger.cli import output
from nodeledger.cli.options import fleet_options, format_option, the_warehouse
from nodeledger.formatting import printable


@click.command()
@format_option()
@fleet_options
def verify(form: str) -> None:
    """Check the warehouse for damage.

    It reads every file, compares the checksums, and checks that the history is consistent. It changes nothing. If it
    finds a problem, it describes it and exits 1.

    \b
    Example:
      nodeledger verify
    """
    from nodeledger.maintain.verify import Finding
    from nodeledger.maintain.verify import verify as check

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
    output.info(f"{warehouse} has no problems.")
