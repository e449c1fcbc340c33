from datetime import datetime

import click

from nodeledger.cells import as_json
from nodeledger.cli import output
from nodeledger.cli.options import TIME, fleet_options, format_option, the_warehouse


@click.command()
@click.argument("resource")
@click.argument("name", required=False)
@click.option("--cluster", metavar="NAME", help="The cluster. Needed when the warehouse has several.")
@click.option("--at", type=TIME, help="The time. [default: the latest known state]")
@format_option("table", "json", "yaml")
@fleet_options
def get(resource: str, name: str | None, cluster: str | None, at: datetime | None, form: str) -> None:
    """Print nodes, runtimeclasses or nodepools as they were.

    JSON and YAML are a Kubernetes List, or one object when it is named.

    \b
    Examples:
      nodeledger get nodes --cluster prod-eu --at 7d
      nodeledger get nodes ip-10-0-1-17 --cluster prod-eu --at 2026-03-01T12:00:00Z -o yaml
      nodeledger get nodepools --cluster prod-eu
    """
    from nodeledger.analytics import documents
    from nodeledger.analytics.connection import Reader

    kind = documents.kind_named(resource)
    with Reader(the_warehouse()) as reader:
        cluster = documents.known_cluster(reader, cluster)
        if caveat := documents.caveat(reader, kind, cluster, at):
            output.warn(caveat)
        if name is not None:
            documents.require(reader, kind, cluster, at, name)
        if form == "table":
            output.show_result(documents.overview(reader, kind, cluster, at, name), form)
            return
        found = documents.documents_at(reader, kind, cluster, at, name)
    document = found[0] if name is not None and len(found) == 1 else documents.as_list(found)
    click.echo(as_json(document, indent=4) if form == "json" else documents.as_yaml(document).removesuffix("\n"))
