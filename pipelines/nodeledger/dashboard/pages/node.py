"""One node: its life, its YAML at a time, and the difference between two times."""

import difflib
import re
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from markupsafe import Markup
from starlette.exceptions import HTTPException

from nodeledger.analytics.differences import GOINGS
from nodeledger.analytics.documents import as_yaml, documents_at
from nodeledger.analytics.stories import cause_in_words, holder
from nodeledger.dashboard import lanes
from nodeledger.dashboard.markup import anchor, badge, joined, part, text, words
from nodeledger.dashboard.pages import node_pods
from nodeledger.dashboard.panel import Page, Panel
from nodeledger.dashboard.queries import Fragment, constant, ordered, sql
from nodeledger.dashboard.scope import END_OF_TIME, Scope
from nodeledger.dashboard.source import Row
from nodeledger.dashboard.tables import Cell, Table
from nodeledger.kinds import PRIMARY
from nodeledger.times import now, rfc3339

PARAMETERS = ("at", "from", "to", "pods")
_ESCAPE = re.compile(r"\\(?:x([0-9A-F]{2})|u([0-9A-F]{4})|U([0-9A-F]{8})|.)")
_WITHOUT_A_BEFORE = (
    "added",
    "first_seen",
    "not_observed",
    "reported",
    "object_linked",
    "object_changed",
    "object_unlinked",
)


class _Unseen(Exception):
    """Why there is no document for a time, and the nearest time that has one."""

    def __init__(self, reason: str, nearest: datetime | None) -> None:
        self.reason, self.nearest = reason, nearest


def page(scope: Scope, asked: str) -> Page | str:
    [cluster] = scope.clusters
    trail = [
        ("Nodes", scope.links.to("nodes", cluster=None)),
        (scope.short_names[cluster], scope.links.cluster(cluster)),
    ]
    if not (found := scope.reader.rows(sql(scope, "commands/node/facts", cluster=cluster, uid=asked).sql)):
        own = {name: scope.texts(name) for name in (*PARAMETERS, "csv", "panel")}
        return scope.links.node(cluster, _uid(scope, asked), **own)
    [node], uid = found, asked
    if node["is_from_events"]:
        return Page(node["node_name"], [_life(scope, node)], "Nodes", trail, _facts(scope, node), filters=())
    start, stop = node["first_seen_at"], node["gone_at"] or max(scope.stop, node["last_seen_at"])
    stop = max(stop, start + timedelta(minutes=1))
    states = sql(scope, "lanes", start=start, stop=stop, conditions=Fragment(f"node_uid = {constant(uid)}"), most=1)
    panels = [
        Panel(
            "lanes",
            "State",
            states,
            lambda rows: lanes.draw(scope, rows, start, stop, is_alone=True),
            about="From its first observation on. A diamond is a reboot.",
        ),
        *([_difference(scope, node)] if scope.text("from") or scope.text("to") else []),
        *node_pods.troubles(scope, node),
        replace(_life(scope, node), width=6),
        _yaml(scope, node),
        node_pods.pods(scope, node),
    ]
    return Page(node["node_name"], panels, "Nodes", trail, _facts(scope, node), filters=())


def _uid(scope: Scope, name: str) -> str:
    if (uid := holder(scope.selection(), name, scope.time("at"))) and uid != name:
        return uid
    horizon = scope.reader.manifest.horizons.get("nodes")
    pruned = f" The history before {rfc3339(horizon)} was pruned." if horizon else ""
    unseen = "A node that no snapshot saw is not recorded without its Events."
    raise HTTPException(404, f'No node of {scope.globs[0]} has had the uid or name "{name}". {unseen}{pruned}')


def _life(scope: Scope, node: Row) -> Panel:
    def change(event: Row) -> Markup:
        return lanes.change(node | event if event["event"] == "removed" else event)

    which = {"cluster": node["cluster"], "uid": node["node_uid"], "name": node["node_name"]}
    start, stop = node["first_seen_at"] or node["last_seen_at"], node["gone_at"] or END_OF_TIME
    life = sql(scope, "commands/node/events", **which, start=start, stop=stop)
    cells: dict[str, Cell] = {"event": lambda row: words(row["event"]), "field": change}
    about = "The latest first."
    if not node["is_from_events"]:
        cells["observed_at"] = partial(_at_event, scope, node)
        about += " A time opens the node as it was then, and what changed."
    return Panel(
        "node_events",
        "Its life",
        ordered(life, "observed_at desc, event, field, new_value, old_value"),
        Table({"observed_at": "Seen", "event": "Event", "field": "Change"}, cells, rows=16),
        about=about,
    )


def _facts(scope: Scope, node: Row) -> Markup:
    state = joined(
        badge("Ready" if node["ready"] else "not Ready"), badge("cordoned") if node["unschedulable"] else None
    )
    facts = {
        "State" if node["gone_at"] else "State when last seen": badge("gone") if node["gone_at"] else state,
        "Known from": "Events alone: no snapshot saw it" if node["is_from_events"] else None,
        "Pool": anchor(node["pool"], scope.links.machines(pool=node["pool"], virtual=None)),
        "Type": node["instance_type"],
        "Capacity": node["capacity_type"],
        "Zone": node["zone"],
        "GPUs": "unknown" if node["gpu_count"] is None else node["gpu_count"] or None,
        "Kubelet": node["kubelet_version"],
        "Kernel": node["kernel_version"],
        "OS": node["os_image"],
        "Addresses": node["addresses"],
        "Instance": node["instance_id"],
        "Created": node["created_at"],
        "Last seen": node["last_seen_at"],
        "Gone by": node["gone_at"],
        "Why it went": words(cause_in_words(node)),
        "Evidence": node["evidence"],
        "Uid": node["node_uid"],
    }
    return part("facts", facts=facts)


def _at_event(scope: Scope, node: Row, event: Row) -> Markup:
    at = node["last_seen_at"] if event["event"] in GOINGS else event["observed_at"]
    times = {"at": at}
    if event["event"] not in (*_WITHOUT_A_BEFORE, *GOINGS):
        times |= {"from": at - timedelta.resolution, "to": at}
    return anchor(event["observed_at"], scope.links.node(node["cluster"], node["node_uid"], **times))


def _last_seen(scope: Scope, node: Row) -> datetime:
    last: datetime = min(node["last_seen_at"], scope.until or now())
    return last


def _yaml(scope: Scope, node: Row) -> Panel:
    at = scope.time("at") or _last_seen(scope, node)

    def draw(_: list[Row]) -> Markup:
        try:
            observed_at, lines = _document(scope, node, at)
        except _Unseen as unseen:
            return _explained(scope, unseen, "at")
        return part("note", message=joined("As observed at", observed_at)) + part("code", lines=lines)

    fields = [
        {"name": "at", "label": "The node at", "hint": rfc3339(at)},
        {"name": "from", "label": "Compare from", "hint": "7d"},
        {"name": "to", "label": "Compare to", "hint": "last seen"},
    ]
    form = part("controls", links=scope.links, fields=fields)
    return Panel("yaml", "YAML", None, draw, about="Rebuilt from the record, less what is ignored.", width=6, form=form)


def _difference(scope: Scope, node: Row) -> Panel:
    times = {"from": scope.time("from") or node["first_seen_at"], "to": scope.time("to") or _last_seen(scope, node)}

    def draw(_: list[Row]) -> Markup:
        sides = []
        for name, at in times.items():
            try:
                # The moment before an observation stands for the one before it, however long the gap between them.
                sides.append(_document(scope, node, at, may_be_old=times["to"] - at == timedelta.resolution))
            except _Unseen as unseen:
                return _explained(scope, unseen, name)
        (first, old), (last, new) = sides
        note = part("note", message=joined("Between the observations at", first, "and", last))
        lines = list(difflib.unified_diff(old, new, lineterm="", n=4))[3:]
        return note + (part("code", lines=lines, is_diff=True) if lines else part("empty", message="Nothing differs."))

    return Panel("difference", "Difference", None, draw)


def _explained(scope: Scope, unseen: _Unseen, parameter: str) -> Markup:
    nearest = unseen.nearest and anchor(unseen.nearest, scope.links.here(**{parameter: unseen.nearest}))
    return part(
        "empty", message=joined(unseen.reason, *(["The nearest observation is at", nearest] if nearest else []))
    )


def _document(scope: Scope, node: Row, at: datetime, *, may_be_old: bool = False) -> tuple[datetime, list[str]]:
    """The time of the observation that speaks for `at`, and the lines of the node's YAML then."""
    if at < node["first_seen_at"]:
        raise _Unseen(f"The node had not been seen by {text(at)}.", node["first_seen_at"])
    if node["gone_at"] and at >= node["gone_at"]:
        raise _Unseen(f"The node was gone by {text(node['gone_at'])}.", node["last_seen_at"])
    [near] = scope.reader.rows(sql(scope, "observation", at=at).sql)
    if not near["before"]:
        raise _Unseen(f"The record of {text(at)} was pruned.", near["after"])
    if at > near["before"] and not may_be_old:
        gaps = scope.reader.rows(sql(scope, "coverage", start=at, stop=at).sql)
        if at > now() or any(row["is_gap"] for row in gaps):
            nearest = min(filter(None, near.values()), key=lambda time: abs(time - at))
            raise _Unseen(f"Nobody observed the cluster at {text(at)}.", nearest)
    for document in documents_at(scope.reader, PRIMARY.name, node["cluster"], at, node["node_name"]):
        if (document["metadata"].get("uid") or node["node_name"]) == node["node_uid"]:
            return near["before"], _ESCAPE.sub(_unescaped, as_yaml(document)).splitlines()
    raise _Unseen(f"The node was not there at {text(at)}.", None)


def _unescaped(escape: re.Match[str]) -> str:
    """The emitter spells all but ASCII as escapes. Those that would not show, or would reorder the line, stay so."""
    letter = chr(int(escape[escape.lastindex], 16)) if escape.lastindex else "\0"
    return letter if letter.isprintable() else escape[0]
