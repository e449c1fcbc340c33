import sys

import click

from nodeledger.cli import output
from nodeledger.cli.options import fleet_options, format_option, the_warehouse


@click.command()
@click.argument("query")
@format_option()
@fleet_options
def sql(query: str, form: str) -> None:
    """Run read-only SQL over every table, view and macro.

    QUERY is DuckDB's SQL, or - to read it from stdin. A table T is its latest state, T_history is every version, and
    T_at(time) is the state at a time.

    \b
    Examples:
      nodeledger sql "show tables"
      nodeledger sql "select cluster, kubelet_version, count(*) from nodes group by all"
      nodeledger sql "from nodes_at('2026-03-01T12:00:00Z')" -o csv
    """
    from nodeledger.analytics.connection import Reader
    from nodeledger.analytics.query import run_read_only

    with Reader(the_warehouse()) as reader:
        output.show_result(run_read_only(reader, sys.stdin.read() if query == "-" else query), form)
