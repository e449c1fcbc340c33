"""The paths that a config gives its columns: the part of kubectl's JSONPath that names one value."""

import re
from functools import cache
from typing import Any, NamedTuple


class Match(NamedTuple):
    """The first element of a list whose field has a value."""

    field: str
    value: str


Step = str | int | Match
"""A key of an object, a place in a list, or a match."""

_TEXT = r"""[^\]\["'\\\x00-\x1f]+"""
_STEP = re.compile(
    rf"""\.(?P<key>(?:[\w/$@:-]|\\\.)+)
    | \.?\[(?:
        (?P<place>-?\d{{1,6}}|-1:)
        | (?:\?\(\s*@)?\.?(?P<field>\w+)\s*==?\s*(?P<quote>["']?)(?P<value>{_TEXT}?)(?P=quote)\s*\)?
        | (?P<mark>["'])(?P<quoted>{_TEXT})(?P=mark)
        | (?P<bare>[\w./-]+)
    )\]""",
    re.VERBOSE,
)
_MOST_STEPS = 20


@cache
def parse_path(path: str) -> tuple[Step, ...]:
    """Raises ValueError with the part that cannot be read."""
    rest, steps = path.strip().removeprefix("{").removesuffix("}").removeprefix("$"), list[Step]()
    rest = rest if rest.startswith((".", "[")) else f".{rest}"
    while rest:
        if not (found := _STEP.match(rest)) or len(steps) == _MOST_STEPS:
            raise ValueError(rest)
        if found["place"]:
            steps.append(int(found["place"].rstrip(":")))
        elif found["field"]:
            steps.append(Match(found["field"], found["value"]))
        else:
            steps.append((found["key"] or found["quoted"] or found["bare"]).replace("\\.", "."))
        rest = rest[found.end() :]
    if not isinstance(steps[0], str):
        raise ValueError(path)
    keys = [step for step in steps if isinstance(step, str)]
    if keys == steps and keys[0] == "metadata" and keys[2:] and keys[1] in ("labels", "annotations"):
        return (*keys[:2], ".".join(keys[2:]))  # These are flat, so any dot is a part of the key.
    return tuple(steps)


def value_at(value: Any, steps: tuple[Step, ...]) -> Any:
    """None if the path leads nowhere."""
    for step in steps:
        if isinstance(step, str):
            value = value.get(step) if type(value) is dict else None
        elif type(value) is not list:
            return None
        elif isinstance(step, Match):
            value = next((each for each in value if type(each) is dict and each.get(step.field) == step.value), None)
        else:
            value = value[step] if -len(value) <= step < len(value) else None
    return value


def enclosed(value: Any, steps: tuple[Step, ...]) -> Any:
    """The least document that has a value at a path, where each list has only that element.

    The keys around a value are what the ignore and redact lists go by.
    """
    for step in reversed(steps):
        if isinstance(step, str):
            value = {step: value}
        elif isinstance(step, Match) and type(value) is dict:
            value = [{step.field: step.value} | value]
        else:
            value = [value]
    return value


def within_enclosed(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    """The path to the value in what `enclosed` gives."""
    return tuple(step if isinstance(step, str) else 0 for step in steps)
