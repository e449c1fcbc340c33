import sys

import click

from nodeledger.cli import output
from nodeledger.cli.options import fleet_options, format_option, the_config, the_warehouse


class _TakingComments(click.Command):
    """A query may start with a `--` comment. It has a line break, as no option's name does."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        names = {name for parameter in self.params for name in parameter.opts}

        def is_query(word: str) -> bool:
            return word.startswith("--") and "\n" in word and word.partition("=")[0] not in names

        return super().parse_args(ctx, [f" {word}" if is_query(word) else word for word in args])


@click.command(cls=_TakingComments)
@click.argument("query")
@format_option()
@fleet_options
def sql(query: str, form: str) -> None:
    """Run a read-only SQL query on the history.

    QUERY is DuckDB SQL, or - to read it from stdin. The table nodes holds the latest known state, nodes_history holds
    every version, and nodes_at(time) gives the state at a time. Other tables with history work the same way.

    \b
    Examples:
      nodeledger sql "show tables"
      nodeledger sql "select cluster, kubelet_version, count(*) from nodes group by all"
      nodeledger sql "from nodes_at('2026-03-01T12:00:00Z')" -o csv
      nodeledger sql "from nodes_history" -o parquet > nodes.parquet
    """
    from nodeledger.analytics.connection import Reader
    from nodeledger.analytics.query import run_read_only

    with Reader(the_warehouse(), the_config()) as reader:
        text = sys.stdin.read() if query == "-" else query
        output.show_result(run_read_only(reader, text, as_relation=form == "parquet"), form)
