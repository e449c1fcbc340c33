"""`mcp`: the warehouse as tools for an AI assistant."""

import click

from nodeledger.cli.options import fleet_options, given, the_warehouse
from nodeledger.errors import NodeledgerError


@click.command()
@click.option(
    "--max-rows", type=click.IntRange(1, 100_000), default=200, show_default=True, help="The most rows in an answer."
)
@click.option(
    "--timeout",
    type=click.FloatRange(1, 3600),
    default=30,
    show_default=True,
    metavar="SECONDS",
    help="The time limit for each answer.",
)
@click.option(
    "--max-memory",
    type=click.IntRange(min=500),
    default=2000,
    show_default=True,
    metavar="MB",
    help="The memory limit for each answer.",
)
@fleet_options
def mcp(max_rows: int, timeout: float, max_memory: int) -> None:
    """Answer an AI assistant's questions over MCP.

    It speaks the Model Context Protocol on stdin and stdout, so the assistant starts it. Its tools are sql, report,
    node, diff and status, and four that list and describe the tables and the reports. They only read.

    \b
    Examples:
      nodeledger mcp --warehouse /srv/warehouse
      nodeledger mcp --warehouse s3://fleet/nodes --max-rows 1000 --timeout 120
    """
    try:
        from nodeledger.cli.mcp.calls import Limits
        from nodeledger.cli.mcp.server import serve
    except ModuleNotFoundError:
        raise NodeledgerError("mcp needs the mcp extra. Install nodeledger[mcp].") from None

    the_warehouse()
    place = [f"--{name}={value}" for name in ("warehouse", "config") if (value := given(name))]
    serve(place, Limits(max_rows, timeout, max_memory * 1_000_000))
