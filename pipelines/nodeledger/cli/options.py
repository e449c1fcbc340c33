"""The options and parameter types that commands share."""

import sys
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, TypeVar

import click

from nodeledger.cli import output
from nodeledger.errors import UsageError
from nodeledger.times import parse_age, parse_time

if TYPE_CHECKING:
    from nodeledger.config import Config
    from nodeledger.warehouse.location import Warehouse

F = TypeVar("F", bound=Callable[..., Any])
PARTIAL = 3
"""The exit status of work that was done in part."""


class _Parsed(click.ParamType[datetime | timedelta]):
    def __init__(self, name: str, parse: Callable[[str], datetime | timedelta]) -> None:
        self.name, self._parse = name, parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value) if isinstance(value, str) else value
        except UsageError as error:
            self.fail(str(error), param, ctx)


TIME = _Parsed("time", parse_time)
AGE = _Parsed("age", parse_age)


def fleet_options(command: F) -> F:
    """`--warehouse`, `--config` and `--log-format`, before or after the command's name."""

    def remember(ctx: click.Context, option: click.Parameter, value: str | None) -> None:
        if value is not None:
            ctx.meta[f"nodeledger.{option.name}"] = value

    def option(name: str, **settings: Any) -> Callable[[F], F]:
        return click.option(name, expose_value=False, callback=remember, **settings)

    for add in (
        option(
            "--log-format",
            type=click.Choice(["text", "json"]),
            help="The format of the messages on stderr. [env: NODELEDGER_LOG_FORMAT; default: text]",
        ),
        option(
            "--config",
            metavar="FILE",
            help="The config file. [env: NODELEDGER_CONFIG; default: ./nodeledger.toml, if it exists]",
        ),
        option(
            "--warehouse",
            metavar="DIR",
            help="Where the history is stored: a folder, or an s3://, gs:// or az:// URL. "
            "[env: NODELEDGER_WAREHOUSE; default: ./warehouse]",
        ),
    ):
        command = add(command)
    return command


def selection_options(command: F) -> F:
    """`--cluster` and `--tag`, passed to the command as `clusters` and `tags`."""
    tag = click.option(
        "--tag",
        "tags",
        metavar="KEY=VALUE",
        multiple=True,
        help="Only the clusters that have this tag in the config. Can be repeated.",
    )
    cluster = click.option(
        "--cluster",
        "clusters",
        metavar="GLOB",
        multiple=True,
        help="Only the clusters whose name matches. Can be repeated.",
    )
    return cluster(tag(command))


def given(name: str) -> str | None:
    """`warehouse` or `config` as typed on the command line."""
    value: str | None = click.get_current_context().meta.get(f"nodeledger.{name}")
    return value


def the_warehouse() -> "Warehouse":
    """The warehouse to work on. The config is checked too, so a wrong one is never passed over in silence."""
    from nodeledger.warehouse.location import Warehouse

    the_config()
    return Warehouse(given("warehouse"))


def the_config() -> "Config":
    from nodeledger.config import read_config

    return read_config(given("config"))


def format_option(*formats: str) -> Callable[[F], F]:
    """`-o`, passed to the command as `form`. Whatever takes it also gives JSON lines and Parquet."""

    def keep_off_the_terminal(ctx: click.Context, option: click.Parameter, form: str) -> str:
        if form == "parquet" and sys.stdout.isatty():
            raise click.BadParameter('Parquet is not text. Send it to a file: "-o parquet > result.parquet".')
        return form

    choices = list(dict.fromkeys([*(formats or output.FORMATS), "jsonl", "parquet"]))
    return click.option(
        "-o",
        "--output",
        "form",
        type=click.Choice(choices),
        default=choices[0],
        show_default=True,
        callback=keep_off_the_terminal,
        help="The output format.",
    )


dry_run_option = click.option("--dry-run", is_flag=True, help="Show what would change, without changing anything.")
