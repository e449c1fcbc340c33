"""One short message about the findings that started and ended."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from nodeledger.checks.history import Finding
from nodeledger.formatting import printable

_HEADINGS = ("Started", "Started and ended", "Ended", "No longer checked")
_LONGEST_NAME = 100
# All of ASCII's punctuation but what names are made of. An underscore within a word is no markup.
_ACTIVE = re.compile(r"""[!"#$%&'*;<>?@\[\\\]^`{|}~]|(?<![^\W_])_|_(?![^\W_])|:(?=/)""")
_TO_FULL_WIDTH = 0xFEE0


class Message(NamedTuple):
    title: str
    body: str
    kind: str
    """Apprise's type: `warning` if something started, `success` if nothing is open any more, else `info`."""
    alert_key: str | None = None
    """On a pager, the alert that a `warning` opens and a `success` closes."""


def inert(text: str) -> str:
    """The text with look-alikes for whatever a chat or a mail reader could take for a mention, a link or markup.

    Services escape in different ways and some not at all, so no escape would hold in all of them.
    """
    short = text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 3]}..."
    return _ACTIVE.sub(lambda match: chr(ord(match[0]) + _TO_FULL_WIDTH), printable(short))


def compose(findings: Sequence[Finding], new_from: datetime, still_open: int, room: int) -> Message:
    """The findings that started before `new_from` are known to the reader. The body has at most `room` characters."""
    groups: dict[tuple[int, str, str], list[str]] = {}
    for finding in findings:
        names = groups.setdefault((_heading(finding, new_from), finding.check_name, finding.cluster or ""), [])
        words = (finding.subject or "").split(" ")
        names.append(" ".join(filter(None, words if finding.node_name in words else [finding.node_name, *words])))
    started = sum(len(names) for (heading, *_), names in groups.items() if heading <= 1)
    ended = sum(finding.ended_at is not None for finding in findings)
    counts = [f"{count:,} {word}" for count, word in ((started, "started"), (ended, "ended")) if count]
    title = f"nodeledger findings: {', '.join(counts)}, {still_open:,} open"
    kind = "warning" if started else "info" if still_open else "success"
    for most in (50, 20, 10, 5, 3, 1):
        lines = [_line(*group, names, most) for group, names in sorted(groups.items())]
        if len(body := "\n".join(lines)) <= room:
            return Message(title, body, kind)
    shown: list[str] = []
    rest = 'And more. Run "nodeledger check".'
    while len("\n".join([*shown, lines[len(shown)], rest])) <= room:
        shown.append(lines[len(shown)])
    return Message(title, "\n".join([*shown, rest]), kind)


def _heading(finding: Finding, new_from: datetime) -> int:
    if finding.ended_at is None:
        return 0
    return 1 if finding.started_at >= new_from else 2 if finding.ended_by == "resolved" else 3


def _line(heading: int, check: str, cluster: str, names: list[str], most: int) -> str:
    named = [name for name in names if name]
    where = f" in {inert(cluster)}" if cluster else ""
    listed = f": {', '.join(map(inert, named[:most]))}" if named else ""
    more = f" and {len(named) - most:,} more" if len(named) > most else ""
    return f"{_HEADINGS[heading]}: {inert(check)}{where}{listed}{more}"
