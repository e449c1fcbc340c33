"""`changes`."""

import click

from nodeledger.cli import output
from nodeledger.cli.options import fleet_options, format_option, the_warehouse


@click.command()
@click.argument("table")
@click.option(
    "--since",
    required=True,
    type=click.IntRange(min=0),
    metavar="COMMIT",
    help="The highest commit that the copy has. 0 gives everything.",
)
@format_option()
@fleet_options
def changes(table: str, since: int, form: str) -> None:
    """List the rows that changed, to keep a copy of a table.

    It gives the versions in TABLE's history that changed after a commit. Each has the columns change, which is upsert
    or delete, and commit. Apply them to your copy by the table's key and valid_from, and pass the highest commit as
    --since the next time. Changes are kept for 7 days.

    \b
    Examples:
      nodeledger changes nodes --since 0 -o parquet > first.parquet
      nodeledger changes nodes --since 412 -o jsonl
    """
    from nodeledger.analytics.changes import changes_query
    from nodeledger.analytics.connection import Reader

    with Reader(the_warehouse()) as reader:
        run = reader.connection.sql if form == "parquet" else reader.connection.execute
        output.show_result(run(changes_query(reader, table, since)), form)
