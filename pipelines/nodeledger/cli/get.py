from datetime import datetime

import click

from nodeledger.cli import output
from nodeledger.cli.options import TIME, fleet_options, format_option, the_warehouse


@click.command()
@click.argument("resource")
@click.argument("name", required=False)
@click.option("--cluster", metavar="NAME", help="The cluster to read. Required if the warehouse has several.")
@click.option("--at", type=TIME, help="The time to show. [default: the latest known state]")
@format_option("table", "json", "yaml")
@fleet_options
def get(resource: str, name: str | None, cluster: str | None, at: datetime | None, form: str) -> None:
    """Print Kubernetes objects as they were at a given time.

    RESOURCE is a collected kind, such as nodes, runtimeclasses or nodepools. JSON and YAML output is a Kubernetes List,
    or a single object if NAME is given, and "kubectl create -f" accepts it. JSON lines has one object on each line.
    Parquet has one in each row, with the columns cluster, kind, name and document.

    \b
    Examples:
      nodeledger get nodes --cluster prod-eu --at 7d
      nodeledger get nodes ip-10-0-1-17 --cluster prod-eu --at 2026-03-01T12:00:00Z -o yaml
      nodeledger get nodepools --cluster prod-eu
    """
    from nodeledger.analytics import documents
    from nodeledger.analytics.connection import Reader

    with Reader(the_warehouse()) as reader:
        kind = documents.kind_named(reader, resource)
        cluster = documents.known_cluster(reader, cluster)
        for caveat in documents.caveats(reader, kind, cluster, at):
            output.warn(caveat)
        if name is not None:
            documents.require(reader, kind, cluster, at, name)
        if form == "table":
            output.show_result(documents.overview(reader, kind, cluster, at, name), form)
            return
        found = documents.documents_at(reader, kind, cluster, at, name)
    if form == "jsonl":
        for document in found:
            click.echo(output.json_text(document))
    elif form == "parquet":
        rows = ((cluster, each["kind"], each["metadata"].get("name"), output.json_text(each)) for each in found)
        output.show(["cluster", "kind", "name", "document"], rows, form)
    else:
        document = found[0] if name is not None and len(found) == 1 else documents.as_list(found)
        click.echo(
            output.json_text(document, indent=4) if form == "json" else documents.as_yaml(document).removesuffix("\n")
        )
