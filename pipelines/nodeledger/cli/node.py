"""`node`."""

from datetime import datetime, timedelta
from typing import Any

import click

from nodeledger.cli import output
from nodeledger.cli.options import TIME, fleet_options, format_option, selection_options, the_warehouse
from nodeledger.formatting import as_text, printable
from nodeledger.times import format_age

_MOST_PODS = 50


@click.command()
@click.argument("text")
@selection_options
@click.option(
    "--at", type=TIME, help="Show only the node that had the name at this time, with its pods then. [default: any time]"
)
@click.option("--limit", type=click.IntRange(min=1), default=5, show_default=True, help="The most nodes to show.")
@format_option("table", "json")
@fleet_options
def node(
    text: str, clusters: tuple[str, ...], tags: tuple[str, ...], at: datetime | None, limit: int, form: str
) -> None:
    """Show everything that happened to one node.

    TEXT is a name, with or without its domain, an address, host:port, an instance id, a providerID or a uid. Names and
    addresses are reused, so several nodes may match. The latest comes first.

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
        told = stories(selection, found[:limit], at)
        shown = {story["cluster"] for story in told}
        selection.clusters = [each for each in selection.clusters if each.name in shown]
        caveats = list(selection.caveats())
    if form != "table":
        types = {name: datetime for name in told[0] if name.endswith("_at")} | {
            "gpu_count": int,
            "lifetime_hours": float,
        }
        output.show(list(told[0]), [list(story.values()) for story in told], form, types)
    else:
        for number, story in enumerate(told):
            click.echo("\n" if number else "", nl=False)
            _tell(story)
            _tell_of_machine(story)
            _list_pods(story, at)
    if len(found) > limit:
        output.warn(f"{len(found):,} nodes match, and the latest {limit:,} are shown. Use --at, --cluster or --limit.")
    for caveat in caveats:
        output.warn(caveat)


def _tell(story: dict[str, Any]) -> None:
    def listed(*keys: str) -> str:
        return ", ".join(as_text(story[key]) for key in keys if story[key] not in (None, "", "unknown"))

    click.secho(printable(f"{story['node_name']} in {story['cluster']}"), bold=True)
    gpus = f", {output.count(story['gpu_count'], 'GPU')}" if story["gpu_count"] else ""
    if story["gpu_count"] is None and not story["is_from_events"]:
        gpus = ", an unknown number of GPUs"
    lines = {
        "uid": story["node_uid"],
        "pool": story["pool"],
        "machine": (listed("instance_type", "capacity_type", "zone", "instance_id") + gpus).removeprefix(", "),
        "addresses": ", ".join(story["addresses"]),
        "software": listed("kubelet_version", "os_image", "kernel_version", "container_runtime_version"),
        "created": listed("created_at"),
        "last seen": f"{listed('last_seen_at')}, {_condition(story)}",
        "gone": _ending(story),
        "cause": _cause(story),
    }
    for label, value in lines.items():
        if value:
            click.echo(f"  {label:<11}{printable(value)}")
    click.echo()
    _table(story["events"], "observed_at", "event", "field", "old_value", "new_value")


def _table(rows: list[dict[str, Any]], *columns: str) -> None:
    output.show(list(columns), [[row[column] for column in columns] for row in rows], "table")


def _tell_of_machine(story: dict[str, Any]) -> None:
    if story["other_lives"]:
        click.echo("\nThe same machine has also been:")
        _table(story["other_lives"], "node_name", "cluster", "first_seen_at", "gone_at", "joined_by", "node_uid")
    if story["faults"]:
        click.echo("\nThe machine's faults:")
        faults = [fault | {"hours": fault["hours"] and round(fault["hours"], 2)} for fault in story["faults"]]
        _table(faults, "started_at", "ended_at", "hours", "node_name", "class", "planned", "evidence")


def _list_pods(story: dict[str, Any], at: datetime | None) -> None:
    pods = story["pods"]
    if pods is None:
        output.info("Its pods are unknown: they were not collected then.")
        return
    click.echo()
    if pods:
        _table(pods[:_MOST_PODS], "namespace", "name", "workload_kind", "workload", "first_seen_at", "gone_at")
    else:
        click.echo("No pod was seen on it.")
    if len(pods) > _MOST_PODS:
        output.info(f"These are the latest {_MOST_PODS} of its {len(pods):,} pods. Use --at, or -o json for all.")
    if not at and story["pods_known_at"] < story["last_seen_at"]:
        output.warn(f"Its pods were not collected after {as_text(story['pods_known_at'].replace(microsecond=0))}.")


def _condition(story: dict[str, Any]) -> str:
    if story["is_from_events"]:
        return "in an Event; no snapshot saw it"
    words = ["Ready" if story["ready"] else "not Ready", *(["cordoned"] if story["unschedulable"] else [])]
    return ", ".join([*words, *(f"tainted {taint}" for taint in story["last_taints"])])


def _ending(story: dict[str, Any]) -> str:
    if story["gone_at"] is None:
        return ""
    if story["ended_by"] != "removed":
        return f"{as_text(story['gone_at'])}, when the cluster was {story['ended_by']}"
    hint = f"; its taints suggest {story['removal_hint']}" if story["removal_hint"] else ""
    hours = story["lifetime_hours"]
    lifetime = "" if hours is None else f", after about {format_age(timedelta(hours=hours))}"
    return f"by {as_text(story['gone_at'])}{lifetime}{hint}"


def _cause(story: dict[str, Any]) -> str:
    from nodeledger.analytics.stories import cause_in_words

    return cause_in_words(story) + (f" ({story['evidence']})" if story["evidence"] else "")
