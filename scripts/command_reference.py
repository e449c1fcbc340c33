"""Print docs/commands.md, from the same text as `--help`."""

import inspect
import sys
from collections.abc import Iterator
from textwrap import dedent

import click

from nodeledger.apischema.markdown import page, table, text
from nodeledger.cli import SECTIONS, main

_INTRODUCTION = """\
# Commands

This page has the same text as `nodeledger COMMAND --help`, and `make docs` generates it. [Concepts](concepts.md)
defines its terms."""

_CONVENTIONS = """\
## Times

A TIME is an RFC 3339 time, a date, `now`, or an AGE, which means that long ago. A time with no zone is in UTC. An AGE
is written like `90s`, `15m`, `1h30m`, `7d` or `2w`.

## Exit status

| Status | Meaning |
|---|---|
| 0 | The command succeeded. |
| 1 | It failed. For `snapshot` and `import`, this means that every cluster or every input failed. |
| 2 | An option, an argument or the config is wrong. |
| 3 | It succeeded only in part, or had too little data to be sure of its answer. |
| 4 | `check` has open findings. |

## Output formats

Results go to stdout. Progress and messages go to stderr.

| `-o` | Prints |
|---|---|
| `table` | Aligned columns. On a terminal, long text is cut, and a message names any columns that did not fit. |
| `json` | One array of objects. Numbers are numbers, times are RFC 3339, and intervals are seconds. |
| `jsonl` | The same objects, one on each line. |
| `csv` | CSV. Text that starts like a formula (`=`, `+`, `-`, `@`) gets a leading `'`. Use JSON for the exact text. |
| `parquet` | One Parquet file, which you must redirect. Columns keep their types, except that intervals are seconds. |

In CSV, NULL is nothing and empty text is `""`.

`sql` and `report` write `jsonl` and `parquet` as the rows arrive, so a result need not fit in memory. If the query
fails midway, the Parquet file has no footer, so no reader can mistake it for a whole result.

If the output's encoding is not Unicode, such as cp1252 or ASCII, JSON uses its own escapes and loses nothing. Tables
and CSV show a character that the encoding lacks as an escape, such as `\\u6771`. Set `PYTHONUTF8=1` to get UTF-8."""

COMMON = ("--warehouse", "--config", "--log-format")


def commands(group: click.Group = main, prefix: str = "") -> dict[str, click.Command]:
    """Each command that can be run, under its whole name, such as `schema docs`."""
    found, context = {}, click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        found |= commands(command, f"{name} ") if isinstance(command, click.Group) else {prefix + name: command}
    return found


def reference() -> str:
    every, blocks = commands(), [_INTRODUCTION]
    for title, members in SECTIONS.items():
        rows = (
            [f"[`{name}`](#{name.replace(' ', '-')})", text(command.get_short_help_str(limit=200))]
            for name, command in every.items()
            if name.split()[0] in members
        )
        blocks.append(table([title, "Purpose"], rows))
    common = _options(main, [option for option in main.params if option.opts[0] in COMMON])
    blocks += ["## Options that every command takes", common, _CONVENTIONS]
    for name, command in every.items():
        blocks += _describe(name, command)
    return page(blocks)


def _describe(name: str, command: click.Command) -> Iterator[str]:
    usage = " ".join(filter(None, command.collect_usage_pieces(click.Context(command))))
    yield f"## {name}"
    yield f"`nodeledger {name} {usage}`"
    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        if paragraph.startswith("\b\nExample"):
            examples = dedent(paragraph.partition(":\n")[2])
            yield f"```sh\n{examples}\n```"
        else:
            yield text(paragraph.removeprefix("\b"))
    if own := [each for each in command.params if isinstance(each, click.Option) and each.opts[0] not in COMMON]:
        yield _options(command, own)


def _options(command: click.Command, options: list[click.Option]) -> str:
    rows = []
    for option in options:
        spelling, description = option.get_help_record(click.Context(command))
        rows.append([f"`{spelling}`".replace("|", "\\|"), text(description)])
    return table(["Option", "Meaning"], rows)


if __name__ == "__main__":
    sys.stdout.write(reference())
