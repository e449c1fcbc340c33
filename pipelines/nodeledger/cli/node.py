"""`node`."""

from datetime import datetime, timedelta
from typing import Any

import click

from nodeledger.cells import as_text, printable
from nodeledger.cli import output
from nodeledger.cli.options import TIME, fleet_options, format_option, the_warehouse
from nodeledger.cli.report import selection_options
from nodeledger.times import format_age


@click.command()
@click.argument("text")
@selection_options
@click.option("--at", type=TIME, help="Only the node that had the name or address then. [default: any time]")
@click.option("--limit", type=click.IntRange(min=1), default=5, show_default=True, help="The most nodes to show.")
@format_option("table", "json")
@fleet_options
def node(
    text: str, clusters: tuple[str, ...], tags: tuple[str, ...], at: datetime | None, limit: int, form: str
) -> None:
    """Find a node by name, address or instance id, and tell its life story.

    TEXT may also be a uid, a providerID, a name without its domain, or host:port. Names and addresses are reused, so
    several nodes may match: the latest comes first.

    \b
    Examples:
      nodeledger node ip-10-0-1-17
      nodeledger node 10.0.1.17:9100 --at 2026-03-01T04:10:00Z
      nodeledger node i-0a1b2c3d4e5f67890 -o json
    """
    from nodeledger.analytics.connection import Reader
    from nodeledger.analytics.selection import Selection
    from nodeledger.analytics.stories import find, stories

    with Reader(the_warehouse()) as reader:
        selection = Selection(reader, clusters, tags)
        found = find(selection, text, at)
        told = stories(selection, found[:limit])
    if form == "json":
        output.show(list(told[0]), [list(story.values()) for story in told], form)
    else:
        for number, story in enumerate(told):
            click.echo("\n" if number else "", nl=False)
            _tell(story)
    if len(found) > limit:
        output.warn(f"{len(found):,} nodes match, and the latest {limit:,} are shown. Use --at, --cluster or --limit.")
    selection.clusters = [each for each in selection.clusters if any(each.name == story["cluster"] for story in told)]
    for caveat in selection.caveats():
        output.warn(caveat)


def _tell(story: dict[str, Any]) -> None:
    def listed(*keys: str) -> str:
        return ", ".join(as_text(story[key]) for key in keys if story[key] not in (None, "", "unknown"))

    click.secho(printable(f"{story['node_name']} in {story['cluster']}"), bold=True)
    gpus = f", {output.count(story['gpu_count'], 'GPU')}" if story["gpu_count"] else ""
    lines = {
        "uid": story["node_uid"],
        "pool": story["pool"],
        "machine": (listed("instance_type", "capacity_type", "zone", "instance_id") + gpus).removeprefix(", "),
        "addresses": ", ".join(story["addresses"]),
        "software": listed("kubelet_version", "os_image", "kernel_version", "container_runtime_version"),
        "created": listed("created_at"),
        "last seen": f"{listed('last_seen_at')}, {_condition(story)}",
        "gone": _ending(story),
    }
    for label, value in lines.items():
        if value:
            click.echo(f"  {label:<11}{printable(value)}")
    click.echo()
    columns = ["observed_at", "event", "field", "old_value", "new_value"]
    output.show(columns, [[event[column] for column in columns] for event in story["events"]], "table")


def _condition(story: dict[str, Any]) -> str:
    words = ["Ready" if story["ready"] else "not Ready", *(["cordoned"] if story["unschedulable"] else [])]
    return ", ".join([*words, *(f"tainted {taint}" for taint in story["last_taints"])])


def _ending(story: dict[str, Any]) -> str:
    if story["gone_at"] is None:
        return ""
    if story["ended_by"] != "removed":
        return f"{as_text(story['gone_at'])}, when the cluster was {story['ended_by']}"
    hint = f"; its taints suggest {story['removal_hint']}" if story["removal_hint"] else ""
    return f"by {as_text(story['gone_at'])}, after about {format_age(timedelta(hours=story['lifetime_hours']))}{hint}"
