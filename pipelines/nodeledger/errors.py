"""The errors that users are meant to read. Each names the thing, the cause and the way out."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_NAMES = 200


class NodeledgerError(Exception):
    """A failure with a message for the user. The command line prints it and exits 1."""


class UsageError(NodeledgerError):
    """The request itself is wrong. The command line prints it and exits 2."""


class IncompleteAnswerWarning(UserWarning):
    """What the command line prints as a warning beside a report or a diff, such as a time that was not observed."""


def without_excerpt(error: Exception) -> str:
    """DuckDB ends its message with a line of the query, which may be ours and not the user's."""
    return str(error).partition("\n\nLINE ")[0]


def suggest(word: str, known: Iterable[str]) -> str:
    """For names that come from data, which may be thousands: the nearest to `word`, or else the first of them."""
    names = sorted(set(known))
    return _nearest(word, names) or _listing(names, _MOST_NAMES)


def choices(word: str, known: Iterable[str]) -> str:
    """For a fixed set of names: the nearest to `word`, and all of them."""
    names = sorted(set(known))
    return f"{_nearest(word, names)} {_listing(names, len(names))}".lstrip()


def _nearest(word: str, names: list[str]) -> str:
    near = get_close_matches(word, names) or [name for name in names if word.lower() in name.lower()][:3]
    return f"Did you mean {' or '.join(map(quoted, near))}?" if near else ""


def _listing(names: list[str], most: int) -> str:
    if not names:
        return "There are none."
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return f"Known: {', '.join(map(quoted, names[:most]))}{more}."


def quoted(name: object) -> str:
    return f'"{name}"'
