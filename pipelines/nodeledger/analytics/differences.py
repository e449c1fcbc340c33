"""What differs between the fleet at two times."""

from datetime import datetime
from typing import NamedTuple

from nodeledger.analytics.selection import Selection, check_order
from nodeledger.resources import statement

COMINGS = ("added", "first_seen")
GOINGS = ("removed", "record_ended")


class Difference(NamedTuple):
    """The events are those of `node_events`, and a few for the fields that it leaves out."""

    cluster: str
    kind: str
    name: str
    uid: str
    event: str
    field: str | None
    old_value: str | None
    new_value: str | None


def differences(
    selection: Selection, start: datetime, stop: datetime, *, images: bool = False, annotations: bool = False
) -> list[Difference]:
    """By cluster: what came, what went, then what changed on each object that is there at both times."""
    check_order(start, stop)
    parameters = {"clusters": selection.names, "start": start, "stop": stop}
    rows = []
    for part in ("nodes", "declarations", *(["images"] if images else [])):
        own = {} if part == "images" else {"annotations": annotations}
        rows += selection.reader.query(statement(f"diff/{part}"), parameters | own).fetchall()
    return sorted((Difference(*row) for row in rows), key=_place)


def passed_through(selection: Selection, start: datetime, stop: datetime) -> int:
    """How many nodes were there in between, and at neither time."""
    parameters = {"clusters": selection.names, "start": start, "stop": stop}
    count: int = selection.reader.query(statement("diff/passed_through"), parameters).fetchall()[0][0]
    return count


def _place(row: Difference) -> tuple[object, ...]:
    part = 0 if row.event in COMINGS else 1 if row.event in GOINGS else 2
    return row.cluster, part, row.kind != "Node", row.kind, *(text or "" for text in row[2:])
