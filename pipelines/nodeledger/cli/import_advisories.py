"""`import-advisories` and `import-support-dates`."""

from itertools import groupby

import click

from nodeledger.cli import output
from nodeledger.cli.options import PARTIAL, fleet_options, the_config, the_warehouse

_OUTCOMES = {
    "new": "new",
    "updated": "updated",
    "withdrawn": "withdrawn",
    "unchanged": "unchanged",
    "older": "older than the stored copy",
    "other": "about other software or withdrawn earlier",
}


@click.command("import-advisories")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@fleet_options
def import_advisories(paths: tuple[str, ...]) -> None:
    """Load security advisories, to tell which nodes they apply to.

    Each PATH is a JSON file of OSV records, a zip or a folder of them, or an https URL. With no PATH, it reads those
    that the config lists under advisories. It keeps the records about the kubelet, container runtimes and kernels. A
    bad record is named and skipped, and the exit status is then 3.

    \b
    Examples:
      nodeledger import-advisories https://storage.googleapis.com/osv-vulnerabilities/Go/all.zip
      nodeledger import-advisories cve-feed-osv/vulns/ ubuntu.zip
      nodeledger report vulnerabilities --at now --severity high
    """
    from nodeledger.jobs import advisories

    result = advisories.import_advisories(paths, the_warehouse(), config=the_config())
    for source in result.sources:
        output.info(f"Read {output.count(source.records, 'record')} from {source.source}.", source=source.source)
    if counts := [f"{result.counts[key]:,} {words}" for key, words in _OUTCOMES.items() if key in result.counts]:
        output.info(f"Records: {', '.join(counts)}.", **result.counts)
    for warning in result.warnings:
        output.warn(warning)
    for problem in result.skipped:
        output.error(f"skipped {problem}")
    if result.skipped:
        click.get_current_context().exit(PARTIAL)


@click.command("import-support-dates")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@fleet_options
def import_support_dates(paths: tuple[str, ...]) -> None:
    """Load newer dates on which support for Kubernetes versions ends.

    Each PATH is a file or an https URL. It holds a product from the API of endoflife.date, or CSV with the columns
    service, version, end_of_life and end_of_extended_support. A date replaces the one that was built in or imported
    for the same service and version. If any file is rejected, nothing changes.

    \b
    Examples:
      nodeledger import-support-dates https://endoflife.date/api/v1/products/amazon-eks
      nodeledger import-support-dates dates.csv
    """
    from nodeledger.jobs import advisories

    dates, warnings = advisories.import_support_dates(paths, the_warehouse(), config=the_config())
    for service, own in groupby(dates, key=lambda each: each.service):
        minors = [each.minor for each in own]
        output.info(f"Imported the dates of {output.count(len(minors), 'version')} of {service}, up to 1.{minors[-1]}.")
    for warning in warnings:
        output.warn(warning)
