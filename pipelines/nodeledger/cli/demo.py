"""`demo`."""

import shlex
import signal
import sys
import time
from contextlib import ExitStack, suppress
from datetime import datetime
from typing import TYPE_CHECKING

import click

from nodeledger.cli import output
from nodeledger.cli.options import TIME, fleet_options, given
from nodeledger.errors import UsageError
from nodeledger.times import latest_true_time

if TYPE_CHECKING:
    from nodeledger.warehouse.location import Warehouse

_NEXT = (
    "dashboard",
    "report",
    "report attention",
    "diff --from {day} --cluster payments-us",
    '''sql "select pool, count(*) from nodes_at('{day}') group by all"''',
)


@click.command()
@click.option(
    "--until", type=TIME, help="When the simulated month ends. The same time always gives the same data. [default: now]"
)
@click.option("--serve", is_flag=True, help="Keep the simulated clusters running afterwards, until Ctrl-C.")
@fleet_options
def demo(until: datetime | None, serve: bool) -> None:
    """Build a warehouse with a month of simulated history.

    The demo records seven simulated clusters in ./demo-warehouse, unless --warehouse is given, and replaces an earlier
    demo there. It never writes into real data, and ignores your kubeconfig, your config and NODELEDGER_WAREHOUSE.

    \b
    Examples:
      nodeledger demo
      nodeledger demo --until 2026-03-01 --warehouse /tmp/march
      nodeledger demo --serve
    """
    if serve and until:
        raise UsageError("--serve carries the month on from now, so it takes no --until.")
    if until and until > latest_true_time():
        raise UsageError("--until is in the future, and nothing is loaded before its time.")
    from nodeledger.demo import run
    from nodeledger.warehouse.location import Warehouse

    warehouse = Warehouse(given("warehouse") or run.DEFAULT_WAREHOUSE)
    output.info(f"Taking a month of snapshots of simulated clusters into {warehouse}.")
    with ExitStack() as stack:
        with output.progress("Simulating") as advance:
            if serve:
                config = stack.enter_context(run.serve(warehouse, advance))
            else:
                run.build(warehouse, until or "now", advance)
        _show(warehouse)
        if serve:
            with suppress(KeyboardInterrupt):
                signal.signal(signal.SIGTERM, signal.default_int_handler)
                flags = shlex.join(["--warehouse", str(warehouse), "--config", str(config)])
                output.info(f"Serving the clusters until Ctrl-C. Take a snapshot with: nodeledger snapshot {flags}")
                while True:
                    time.sleep(0.1)  # A signal that a server's thread takes is handled only when this one wakes.


def _show(warehouse: "Warehouse") -> None:
    from nodeledger.analytics.connection import Reader
    from nodeledger.package_data import statement

    with Reader(warehouse) as reader:
        output.show_result(reader.query(statement("commands/demo/trend")), "table")
        click.secho("\nFindings", bold=True)
        for (finding,) in reader.query(statement("commands/demo/findings")).fetchall():
            click.echo(f"  {finding}")
        [(day,)] = reader.query("select utc_day(max(taken_at)) - 10 from observations").fetchall()
    click.secho("\nTry next", bold=True)
    for command in _NEXT:
        click.echo(f"  nodeledger {command.format(day=day)} --warehouse {shlex.quote(str(warehouse))}")
    sys.stdout.flush()
