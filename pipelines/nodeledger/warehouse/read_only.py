"""Telling whether a user's SQL would write anything."""

import re

import duckdb

from nodeledger.errors import NodeledgerError, UsageError
from nodeledger.warehouse.engine import Connection

_READING = {"SELECT", "EXPLAIN", "MULTI"}  # PIVOT counts as MULTI.
# COPY can stand inside a SELECT, and any of these inside an EXPLAIN ANALYZE.
_WRITING = re.compile(
    r"(?:copy|attach|install|load|export|import|call|pragma|set|reset|create|prepare|execute|force|connect)\b",
    re.IGNORECASE,
)
_AFTER_NAME = {"", "as", "from", "desc", "asc", "is", *",.)=<>;:"}
# Table functions that write files, or that run SQL which is not seen here.
_SIDE_EFFECTS = re.compile(
    r'"?(?:enable_\w+|query|json_execute_serialized_sql|\w+_external_resource(?:_type)?|\w+_grammar_extension)"?$',
    re.IGNORECASE,
)


def refuse_writes(connection: Connection, sql: str) -> None:
    statements = connection.extract_statements(sql)
    if not statements:
        raise UsageError('the query is empty. Try: nodeledger sql "from nodes limit 5"')
    found = next((s.type.name for s in statements if s.type.name not in _READING), None) or _hidden_write(sql)
    if found:
        raise NodeledgerError(
            f"sql only reads, so {found.upper()} is refused. To save a result, use -o csv or -o json and redirect it."
        )


def _hidden_write(sql: str) -> str | None:
    """A writing statement that starts inside another, as in `with x as (copy ...)`, or a function with side effects."""
    encoded = sql.encode()
    starts = [start for start, _ in duckdb.tokenize(sql)]
    pieces = (
        encoded[start:end].decode(errors="replace") for start, end in zip(starts, [*starts[1:], None], strict=True)
    )
    words = [match[0] for piece in pieces if (match := re.match(r"""(?!--|/\*)("[^"]*"|\w+|'|.)""", piece))]
    is_explained = "explain" in map(str.lower, words)
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if following == "(" and _SIDE_EFFECTS.match(word):
            return word
        # Most of these words can also name a column.
        if (
            (word.lower() == "copy" or is_explained)
            and _WRITING.fullmatch(word)
            and following.lower() not in _AFTER_NAME
        ):
            return word
    return None
