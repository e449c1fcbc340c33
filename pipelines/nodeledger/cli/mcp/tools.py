"""The tools. Each is a command, and takes its description and its arguments from that."""

import re
from collections.abc import Iterator, Mapping
from inspect import cleandoc
from typing import Any

import click

from nodeledger.cli.diff import diff
from nodeledger.cli.mcp.queries import QUERIES, argument_of
from nodeledger.cli.node import node
from nodeledger.cli.options import TIME
from nodeledger.cli.report import report
from nodeledger.cli.status import status

TOOLS: dict[str, click.Command] = {str(each.name): each for each in (report, node, diff, status, *QUERIES)}
# They choose what is read, write files, or only matter to a shell.
_WITHHELD = {
    "warehouse",
    "config",
    "log_format",
    "form",
    "evidence",
    "show_sql",
    "fail_if_rows",
    "max_age",
    "more_ranges",
}
_TIME = 'A time is RFC 3339, a date, "now", or an age such as 7d.'


def description(command: click.Command) -> str:
    """Its help, less the examples and the exit statuses."""
    text = " ".join(cleandoc(command.help or "").partition("\b")[0].split())
    return re.sub(r" It exits .*", "", text)


def input_schema(command: click.Command) -> dict[str, Any]:
    parameters = _parameters(command)
    return {
        "type": "object",
        "properties": {name: _schema(each) for name, each in parameters.items()},
        "required": [name for name, each in parameters.items() if each.required],
        "additionalProperties": False,
    }


def words(command: click.Command, arguments: Mapping[str, Any]) -> Iterator[str]:
    """The command's arguments. Each value is joined to its flag or stands after `--`, so none is read as an option."""
    parameters, positional = _parameters(command), []
    for name, value in arguments.items():
        parameter = parameters[name]
        if isinstance(parameter, click.Argument):
            positional.append(value)
        elif isinstance(value, bool):
            yield from parameter.opts[-1:] * value
        else:
            yield from (f"{parameter.opts[-1]}={each}" for each in (value if isinstance(value, list) else [value]))
    if any(each.name == "form" for each in command.params):
        yield "--output=jsonl"
    yield from ("--", *positional)


def _parameters(command: click.Command) -> dict[str, click.Parameter]:
    return {argument_of(each.opts[-1]): each for each in command.params if each.name not in _WITHHELD}


def _schema(parameter: click.Parameter) -> dict[str, Any]:
    if not isinstance(parameter, click.Option):
        return {"type": "string"}
    kind = "boolean" if parameter.is_flag else "integer" if isinstance(parameter.type, click.IntRange) else "string"
    text = f"{parameter.help} {_TIME * (parameter.type is TIME)}".strip()
    if parameter.metavar:
        text = f"{parameter.metavar}. {text}"
    if parameter.multiple and "Can be repeated" in text:
        return {"anyOf": [{"type": kind}, {"type": "array", "items": {"type": kind}}], "description": text}
    return {"type": kind, "description": text}
