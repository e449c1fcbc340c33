"""`schema`: the shape of the Node API and of the warehouse."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, get_type_hints

import click

from nodeledger.cli import output
from nodeledger.cli.options import fleet_options, format_option, given, the_config, the_warehouse
from nodeledger.cli.snapshot import kubeconfig_option

if TYPE_CHECKING:
    from nodeledger.declaration import Declarations
    from nodeledger.registry import Registry


@click.group()
@fleet_options
def schema() -> None:
    """Describe the Node API and the warehouse's tables.

    \b
    Examples:
      nodeledger schema history --from 1.30
      nodeledger schema coverage
      nodeledger schema docs
      nodeledger schema export
      nodeledger schema rbac
      nodeledger schema kind rackslots.dc.example.org
    """


@schema.command()
@click.option("--from", "first", metavar="V", help="The first version whose changes are listed. [default: 1.11]")
@click.option(
    "--to", "last", metavar="V", help="The last version whose changes are listed. [default: the newest known]"
)
@format_option()
@fleet_options
def history(first: str | None, last: str | None, form: str) -> None:
    """List the Node fields that each Kubernetes version changed.

    A field is listed if it was added, removed, or described in new words. Its own subfields are not listed with it.

    \b
    Examples:
      nodeledger schema history --from 1.30
      nodeledger schema history --from 1.16 --to 1.16 -o json
    """
    from nodeledger.apischema.history import Change, changes

    output.show(Change._fields, changes(first, last), form)


@schema.command()
@click.option("--seen", is_flag=True, help="Only the fields that your nodes have in an extra column.")
@format_option()
@fleet_options
def coverage(seen: bool, form: str) -> None:
    """Say which column holds each Node field.

    With a warehouse, it also counts the nodes that have each field in the JSON column extra, and adds the fields that
    no known Kubernetes version has.

    \b
    Examples:
      nodeledger schema coverage
      nodeledger schema coverage --seen -o json
    """
    from nodeledger.apischema import coverage as fields
    from nodeledger.warehouse.location import NoWarehouse

    try:
        rows = fields.coverage(the_warehouse())
    except NoWarehouse:
        if seen or given("warehouse"):
            raise
        output.info("Nothing is loaded here, so this is the catalog alone.")
        rows = fields.coverage(None)
    shown = [row for row in rows if row.nodes_in_extra or not seen]
    output.show(fields.Coverage._fields, shown, form, get_type_hints(fields.Coverage))


@schema.command()
@click.argument("file", required=False)
@click.option("--definition", metavar="NAME", help="The definition in FILE to describe. [default: its root, else Node]")
@fleet_options
def docs(file: str | None, definition: str | None) -> None:
    """Describe the warehouse, or any JSON Schema, in Markdown.

    With no FILE, it describes the warehouse's tables, views and macros. FILE (or - for stdin) is a JSON Schema, an
    OpenAPI document or a CustomResourceDefinition, as JSON or YAML.

    \b
    Examples:
      nodeledger schema docs > tables.md
      kubectl get --raw /openapi/v3/api/v1 | nodeledger schema docs -
      nodeledger schema docs swagger.json --definition RuntimeClass
    """
    if file is not None:
        from nodeledger.apischema.reference import describe_file

        click.echo(describe_file(file, definition), nl=False)
    elif definition:
        raise click.UsageError("--definition needs a FILE.")
    else:
        from nodeledger.apischema.dictionary import dictionary

        click.echo(dictionary(_registry()), nl=False)


@schema.command()
@click.argument(
    "folder", metavar="[DIR]", default="nodeledger-schema", type=click.Path(file_okay=False, path_type=Path)
)
@fleet_options
def export(folder: Path) -> None:
    """Write each table as JSON Schema, as SQL and as a dbt source.

    DIR (default: ./nodeledger-schema) gets TABLE.schema.json, TABLE.sql and sources.yml, and their paths are printed.
    The sources name the warehouse's Parquet, and take their freshness from the config's stale_after.

    \b
    Examples:
      nodeledger schema export
      nodeledger schema export contracts/nodeledger
    """
    from nodeledger.apischema import export as tables
    from nodeledger.times import parse_age

    stale_after = the_config().stale_after
    for path in tables.export(folder, _registry(), given("warehouse"), parse_age(stale_after) if stale_after else None):
        click.echo(path)


@schema.command()
@fleet_options
def rbac() -> None:
    """Print the RBAC manifest that the config's kinds need.

    \b
    Example:
      nodeledger schema rbac | kubectl apply -f -
    """
    from nodeledger.kinds.rbac import manifest

    click.echo(manifest(the_config().collected), nl=False)


@schema.command()
@click.argument("resource", metavar="PLURAL.GROUP")
@click.option("--context", metavar="NAME", help="The context, or the cluster of the config. [default: the first]")
@kubeconfig_option
@fleet_options
def kind(resource: str, context: str | None, kubeconfig: str | None) -> None:
    """Print a custom kind's declaration, made from its CRD.

    It reads the CustomResourceDefinition from a cluster. Fields of free text, which could hold a secret, are printed
    as comments. Look it over, and add it to the config.

    \b
    Examples:
      nodeledger schema kind rackslots.dc.example.org
      nodeledger schema kind baremetalhosts.metal3.io --context management >> nodeledger.toml
    """
    from nodeledger.apischema.crd import declaration_text, read_crd

    click.echo(declaration_text(read_crd(resource, the_config(), kubeconfig, context)), nl=False)


def _registry() -> "Registry":
    """With the config's custom kinds, and those of a warehouse on a disk. A bucket would take a login."""
    from nodeledger.declaration import merged
    from nodeledger.registry import registry_of
    from nodeledger.warehouse.location import NoWarehouse, location_text

    stored: Declarations = ()
    if "://" not in location_text(given("warehouse")):
        with suppress(NoWarehouse):
            stored = the_warehouse().manifest().custom_kinds
    return registry_of(merged(stored, the_config().registry.custom))
