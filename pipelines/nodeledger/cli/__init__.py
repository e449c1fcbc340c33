"""The command line: parse, call, show. A command imports what is heavy inside its own function."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from nodeledger.cli import output
from nodeledger.cli.options import PARTIAL, fleet_options
from nodeledger.cli.pipes import outliving_its_reader
from nodeledger.errors import NodeledgerError, UsageError, without_excerpt
from nodeledger.load import interrupts

# Each command is the attribute of that name in its module, with `_` after a name that Python or the module needs.
SECTIONS = {
    "Record": {
        "demo": "demo",
        "init": "init",
        "snapshot": "snapshot",
        "watch": "watch",
        "backfill": "backfill",
        "import": "import_",
        "import-bill": "import_bill",
        "import-advisories": "import_advisories",
        "import-support-dates": "import_advisories",
        "load": "load",
        "status": "status",
    },
    "Query": {
        "sql": "sql",
        "report": "report",
        "diff": "diff",
        "node": "node",
        "get": "get",
        "check": "check",
        "dashboard": "dashboard",
        "mcp": "mcp",
        "sync": "sync",
        "changes": "changes",
        "schema": "schema",
    },
    "Maintain": {
        "verify": "verify",
        "repair": "maintain",
        "forget": "maintain",
        "retire": "maintain",
        "rename": "maintain",
        "prune": "maintain",
        "scrub": "maintain",
        "rederive": "maintain",
    },
}
COMMANDS = {name: module for section in SECTIONS.values() for name, module in section.items()}
_COMMITTING_OFTEN = {"watch", "demo", "dashboard", "check"}


class Commands(click.Group):
    """It turns each error that is meant for users into a message and an exit status."""

    def main(self, *arguments: Any, **settings: Any) -> Any:
        sys.stdout, sys.stderr = outliving_its_reader(sys.stdout), outliving_its_reader(sys.stderr)
        return super().main(*arguments, **settings)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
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
            cause = without_excerpt(error).removeprefix("Invalid Input Error: ")
            output.error(cause + ('. Run "nodeledger verify".' if ".parquet" in cause else ""))
            ctx.exit(1)


class _AllCommands(Commands):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            from nodeledger.errors import suggest

            ctx.fail(f'No such command "{cmd_name}". {suggest(cmd_name, COMMANDS)}')
        module = import_module(f"nodeledger.cli.{COMMANDS[cmd_name]}")
        name = cmd_name.replace("-", "_")
        command: click.Command = getattr(module, name, None) or getattr(module, f"{name}_")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            found = {name: command for name in names if (command := self.get_command(ctx, name))}
            with formatter.section(title):
                formatter.write_dl([(name, command.get_short_help_str(limit=100)) for name, command in found.items()])


@contextmanager
def _ending_after_the_commit() -> Iterator[None]:
    with interrupts.whole_command() as held:
        try:
            yield
        except KeyboardInterrupt:
            if not held.is_committed:
                raise
            output.warn(
                "Interrupted after the commit, so the change took place. "
                '"nodeledger load" updates parquet/ and the DuckDB file.'
            )
            raise SystemExit(PARTIAL) from None
        if held.is_interrupted:
            output.info("Ctrl-C came after the commit, so the command was finished.")


@click.group(cls=_AllCommands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="nodeledger")
@fleet_options
def main() -> None:
    """Record the history of your Kubernetes nodes, and query it with SQL.

    A snapshot is a complete list of a cluster's nodes at one time. Loading a snapshot stores what has changed in the
    warehouse, which is a folder or a bucket of Parquet files.

    \b
    Examples:
      nodeledger demo
      nodeledger snapshot --all-contexts
      nodeledger sql "select cluster, count(*) from nodes_at('2026-03-01') group by all"

    A TIME is an RFC 3339 time, a date, "now", or an age such as 7d, which means that long ago.

    The exit status is 0 for success, 1 for failure, 2 for wrong usage, 3 for partial success or too little data, and 4
    if "check" has findings.
    """
    context = click.get_current_context()
    if context.invoked_subcommand not in _COMMITTING_OFTEN:
        context.with_resource(_ending_after_the_commit())
