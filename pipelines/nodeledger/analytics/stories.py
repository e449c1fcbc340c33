"""Finding nodes by what an alert gives, and telling what happened to them."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from nodeledger.analytics.selection import Selection
from nodeledger.errors import NodeledgerError, UsageError, suggest
from nodeledger.package_data import statement
from nodeledger.times import rfc3339
from nodeledger.warehouse.engine import records

# Prometheus names a target host:port, with an IPv6 host in brackets.
_WITH_PORT = re.compile(r"([^:\[\]]+):\d+|\[(.+)\](?::\d+)?")
_NEVER = datetime.max.replace(tzinfo=UTC)


def without_port(text: str) -> str:
    target = _WITH_PORT.fullmatch(text)
    return target[1] or target[2] if target else text


def holder(selection: Selection, text: str, at: datetime | None) -> str | None:
    """The uid of the node that went by this text at a time, or else the last that had by then, or else the first."""
    held, at = _held(selection, text), at or _NEVER - timedelta.resolution
    begun = [row for row in held if row["held_from"] <= at]
    holding = [row for row in begun if at < (row["held_until"] or _NEVER)]
    # A node that only Events show may lie within the time that snapshots give to another.
    return next((row["node_uid"] for row in (*reversed(holding), *begun, *reversed(held))), None)


def find(selection: Selection, text: str, at: datetime | None = None) -> list[tuple[str, str]]:
    """The cluster and uid of each node that has gone by this text, or that did at a time. The latest comes first."""
    if not (text := text.strip()):
        raise UsageError("Give a node's name, address or instance id.")
    held = _held(selection, text)
    if not held:
        known = _run(selection, "commands/node/names", clusters=selection.names, text=text.lower())
        near = (
            suggest(text, (row["name"] for row in known))
            if known
            else "A node that no snapshot saw is not recorded without its Events."
        )
        raise NodeledgerError(f'No node has had the name, address or id "{text}". {near}')
    if at:
        edges = [edge for row in held for edge in (row["held_from"], row["held_until"]) if edge]
        held = [row for row in held if row["held_from"] <= at and (not row["held_until"] or at < row["held_until"])]
        if not held:
            nearest = min(edges, key=lambda edge: abs(edge - at))
            verb = "appears at" if nearest > at else "was gone by"
            raise NodeledgerError(f'No node was "{text}" at {rfc3339(at)}. It {verb} {rfc3339(nearest)}.')
    return list(dict.fromkeys((row["cluster"], row["node_uid"]) for row in held))


def stories(selection: Selection, nodes: list[tuple[str, str]], at: datetime | None = None) -> list[dict[str, Any]]:
    """For each node, what it was when last seen, its `events` in order, and its `pods`: all, or those at a time.

    It also has the `other_lives` of its machine, and the `faults` of them all.
    """
    told = []
    for cluster, uid in nodes:
        [facts] = _run(selection, "commands/node/facts", cluster=cluster, uid=uid)
        life = {"start": facts["first_seen_at"] or facts["last_seen_at"], "stop": facts["gone_at"] or "9999-01-01"}
        events = _run(selection, "commands/node/events", cluster=cluster, uid=uid, name=facts["node_name"], **life)
        told.append(facts | _pods(selection, facts, at) | {"events": events} | _machine(selection, cluster, uid))
    return told


def cause_in_words(departure: Mapping[str, Any]) -> str:
    """For a row with `cause`, `evidence` and `were_events_collected`. It is empty for a node that was not removed."""
    if departure["cause"] and not (departure["evidence"] or departure["were_events_collected"]):
        return "unknown; Events were not collected then"
    return departure["cause"] or ""


def _held(selection: Selection, text: str) -> list[dict[str, Any]]:
    """The periods in which a node went by the text, the latest first."""
    asked = {"clusters": selection.names, "spellings": (spellings := [text.lower(), without_port(text).lower()])}
    held = _run(selection, "commands/node/find", **asked)
    if names := [row["node_name"] for row in _run(selection, "commands/node/event_names", **asked)]:
        unseen = _run(selection, "commands/node/unseen", clusters=selection.names, names=names)
        held += [row for row in unseen if row["node_uid"].lower() in spellings or _is_named(row, spellings)]
    return sorted(held, key=lambda row: row["held_until"] or _NEVER, reverse=True)


def _machine(selection: Selection, cluster: str, uid: str) -> dict[str, Any]:
    """The faults are None for a node that no snapshot saw."""
    if not (lives := _run(selection, "commands/node/lives", cluster=cluster, uid=uid)):
        return {"other_lives": [], "faults": None}
    return {
        "other_lives": [life for life in lives if (life["cluster"], life["node_uid"]) != (cluster, uid)],
        "faults": _run(
            selection, "commands/node/faults", nodes=[[each["cluster"], each["node_uid"]] for each in lives]
        ),
    }


def _pods(selection: Selection, facts: dict[str, Any], at: datetime | None) -> dict[str, Any]:
    """Both values are None where pods were not collected, which is not the same as having none."""
    cluster, start = facts["cluster"], at or facts["first_seen_at"]
    stop = at or (facts["last_seen_at"] if facts["gone_at"] else "9999-01-01")
    known = facts["first_seen_at"] and _run(
        selection, "commands/node/pod_coverage", cluster=cluster, start=start, stop=stop
    )
    if not known:
        return {"pods_known_at": None, "pods": None}
    pods = _run(selection, "commands/node/pods", cluster=cluster, uid=facts["node_uid"], at=at)
    return {"pods_known_at": known[0]["known_until"], "pods": pods}


def _is_named(row: dict[str, Any], spellings: list[str]) -> bool:
    name = row["node_name"].lower()
    return name in spellings or name.partition(".")[0] in spellings


def _run(selection: Selection, name: str, /, **parameters: object) -> list[dict[str, Any]]:
    return records(selection.reader.prepared(statement(name)), statement(name), parameters)
