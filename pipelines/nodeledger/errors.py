"""The errors that users are meant to read. Each names the thing, the cause and the way out."""

from collections.abc import Iterable
from difflib import get_close_matches


class NodeledgerError(Exception):
    """A failure with a message for the user. The command line prints it and exits 1."""


class UsageError(NodeledgerError):
    """The request itself is wrong. The command line prints it and exits 2."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the names nearest to `word`, or some of the known ones when none is near."""
    names = sorted(set(known))
    near = get_close_matches(word, names) or [name for name in names if word.lower() in name.lower()][:3]
    if near:
        return f"Did you mean {' or '.join(map(quoted, near))}?"
    if not names:
        return "There are none."
    more = f" and {len(names) - 8} more" if len(names) > 8 else ""
    return f"Known: {', '.join(map(quoted, names[:8]))}{more}."


def quoted(name: object) -> str:
    return f'"{name}"'
