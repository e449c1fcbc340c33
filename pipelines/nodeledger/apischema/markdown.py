"""Markdown in which text from a schema stays text."""

import re
from collections.abc import Iterable, Sequence

from nodeledger.formatting import printable

_CODE_OR_MARKUP = re.compile(r"(`[\w./:=-]+`(?!`))|[\\|<*`]|\](?=[(\[])|&(?=#?\w+;)")


def text(words: str) -> str:
    """On one line, for a cell or a paragraph. A plain name in backticks stays code."""
    return _CODE_OR_MARKUP.sub(lambda match: match[1] or f"\\{match[0]}", printable(" ".join(words.split())))


def code(name: str) -> str:
    if not name:
        return ""
    return text(name) if "`" in name or "|" in name else f"`{printable(name)}`"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are Markdown already."""
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (headings, ["---"] * len(headings), *rows))


def page(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"
