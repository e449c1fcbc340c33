"""`diff`."""

from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

from nodeledger.cli import output
from nodeledger.cli.options import TIME, fleet_options, format_option, selection_options, the_warehouse
from nodeledger.formatting import printable
from nodeledger.kinds import PRIMARY

if TYPE_CHECKING:
    from nodeledger.analytics.differences import Difference

# For what comes or goes whole: its mark, its colour, and how it is counted.
_WHOLE = {
    "added": ("+", "green", "added"),
    "first_seen": ("*", None, "there when the record starts"),
    "removed": ("-", "red", "removed"),
    "record_ended": ("x", None, "there when the record ends"),
}
_SUBJECTS = {
    "rebooted": "rebooted, ",
    "label_changed": "label ",
    "annotation_changed": "annotation ",
    "condition_changed": "condition ",
    "address_changed": "address ",
    "volume_changed": "volume ",
    "handler_changed": "runtime handler ",
}


@click.command()
@click.option("--from", "start", type=TIME, required=True, help="The earlier time.")
@click.option("--to", "stop", type=TIME, help="The later time. [default: now]")
@selection_options
@click.option("--images", is_flag=True, help="Show the images that nodes gained and lost.")
@click.option("--annotations", is_flag=True, help="Show changed annotations.")
@format_option()
@fleet_options
def diff(images: bool, annotations: bool, form: str, **options: Any) -> None:
    """Show how the fleet differs between two times.

    It lists what was added, removed and changed. For everything that happened in between, use "report events".

    \b
    Examples:
      nodeledger diff --from 1d
      nodeledger diff --from 2026-03-01 --to 2026-03-08 --cluster prod-eu --images
    """
    from nodeledger.analytics.connection import Reader
    from nodeledger.analytics.differences import Difference, compare

    with Reader(the_warehouse()) as reader:
        found, between, warnings = compare(reader, options, images=images, annotations=annotations)
    if form != "table":
        output.show(Difference._fields, found, form)
    elif not found:
        output.info("No differences in what was observed." if warnings else "No differences.")
    else:
        for number, (cluster, rows) in enumerate(groupby(found, lambda row: row.cluster)):
            click.echo("\n" if number else "", nl=False)
            _review(cluster, list(rows))
    if between:
        output.info(f'{output.count(between, "node")} came and went in between: see "nodeledger report events".')
    for warning in warnings:
        output.warn(warning)


def _review(cluster: str, rows: list["Difference"]) -> None:
    whole = [row for row in rows if row.event in _WHOLE]
    changed = [list(own) for _, own in groupby((r for r in rows if r.event not in _WHOLE), lambda r: (r.kind, r.uid))]
    counts = {words: sum(row.event == event for row in whole) for event, (_, _, words) in _WHOLE.items()}
    summary = ", ".join(f"{count:,} {words}" for words, count in (counts | {"changed": len(changed)}).items() if count)
    click.secho(printable(f"{cluster}: {summary}"), bold=True)
    width = max((len(_title(row)) for row in whole), default=0)
    for row in whole:
        mark, colour, _ = _WHOLE[row.event]
        click.secho(
            f"{mark} {_title(row):{width}}  {printable(row.new_value or row.old_value or '')}".rstrip(), fg=colour
        )
    for own in changed:
        click.secho(f"~ {_title(own[0])}", fg="yellow")
        for row in own:
            click.echo(f"    {printable(_change(row))}")


def _title(row: "Difference") -> str:
    return printable(row.name if row.kind == PRIMARY.name else f"{row.kind}/{row.name}")


def _change(row: "Difference") -> str:
    if row.event in ("cordoned", "uncordoned"):
        return row.event
    if row.event in ("tainted", "untainted", "image_added", "image_removed"):
        return f"{row.event.replace('_', ' ')} {row.new_value or row.old_value}"
    old, new = ("(none)" if value is None else value or '""' for value in (row.old_value, row.new_value))
    return f"{_SUBJECTS.get(row.event, '')}{row.field}: {old} -> {new}"
