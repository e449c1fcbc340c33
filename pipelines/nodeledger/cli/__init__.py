"""The command line: parse, call, show. A command imports what is heavy inside its own function."""

import os
import sys
from importlib import import_module
from typing import Any

import click

from nodeledger.cli import output
from nodeledger.cli.options import fleet_options
from nodeledger.errors import NodeledgerError, UsageError

# Each command is the attribute of that name in its module, with `_` after a name that Python or the module needs.
COMMANDS = {
    "init": "init",
    "snapshot": "snapshot",
    "watch": "watch",
    "import": "import_",
    "load": "load",
    "status": "status",
    "sql": "sql",
    "get": "get",
    "node": "node",
    "diff": "diff",
    "report": "report",
    "dashboard": "dashboard",
    "schema": "schema",
    "verify": "verify",
    "forget": "maintain",
    "retire": "maintain",
    "rename": "maintain",
    "prune": "maintain",
    "scrub": "maintain",
    "rederive": "maintain",
    "demo": "demo",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            from nodeledger.errors import suggest

            ctx.fail(f'No such command "{cmd_name}". {suggest(cmd_name, COMMANDS)}')
        module = import_module(f"nodeledger.cli.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name, None) or getattr(module, f"{cmd_name}_")
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # `| head` has seen enough.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)
        except (NodeledgerError, OSError) as error:
            output.error(str(error))
            ctx.exit(2 if isinstance(error, UsageError) else 1)
        except click.UsageError as error:
            if not output.json_logs():
                raise
            output.error(error.format_message())
            ctx.exit(2)
        except Exception as error:
            if not isinstance(error, getattr(sys.modules.get("duckdb"), "Error", ())):
                raise
            cause = str(error).partition("\n\nLINE ")[0].removeprefix("Invalid Input Error: ")
            output.error(cause + ('. Run "nodeledger verify".' if ".parquet" in cause else ""))
            ctx.exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="nodeledger")
@fleet_options
def main() -> None:
    """Keep the history of every Kubernetes node in a fleet, in Parquet and DuckDB.

    \b
    Examples:
      nodeledger demo
      nodeledger snapshot --all-contexts
      nodeledger sql "select cluster, count(*) from nodes_at('2026-03-01') group by all"

    A TIME is RFC 3339, a date, "now", or an age such as 7d.

    Exit status: 0 done, 1 failed, 2 wrong usage, 3 done in part.
    """
