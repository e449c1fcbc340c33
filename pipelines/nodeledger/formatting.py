"""Values on their way to a terminal, a spreadsheet or JSON. Text from clusters stays text in each."""

import json
import math
import re
from collections.abc import Container, Iterable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

from nodeledger.times import rfc3339

# Control characters, and the marks that reorder or break a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@]")
_MONEY = re.compile(r"(\w+_)?cost|saving|negotiated|commitment|spot")
_NEEDS_QUOTES = re.compile('[,"\n]')


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def is_money(column: str, columns: Container[str]) -> bool:
    return "currency" in columns and bool(_MONEY.fullmatch(column))


def printable(text: str, keep: str = "") -> str:
    """The text with anything that could drive a terminal spelled as an escape, but for the characters in `keep`."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda match: match[0] if match[0] in keep else json.dumps(match[0])[1:-1], text)


def plain(value: Any) -> Any:
    """A value from DuckDB as JSON holds it: numbers as numbers, times in RFC 3339, intervals in seconds."""
    match value:
        case None | str() | bool() | int():
            return value
        case float():
            return value if math.isfinite(value) else None
        case Decimal():
            return int(value) if value == value.to_integral_value() else float(value)
        case datetime():
            return rfc3339(value if value.tzinfo else value.replace(tzinfo=UTC))
        case date():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case bytes():
            return value.hex()
        case dict():
            return {str(plain(key)): plain(item) for key, item in value.items()}
        case list() | tuple():
            return [plain(item) for item in value]
    return str(value)


def as_json(value: Any, indent: int | None = None, *, ensure_ascii: bool = False) -> str:
    return printable(json.dumps(plain(value), ensure_ascii=ensure_ascii, indent=indent), keep="\n")


def as_text(value: Any) -> str:
    if isinstance(value, int):  # JSON's encoder would take most of the time of a long table.
        return str(value).lower()
    if isinstance(value, Decimal):
        return f"{value:f}".rstrip("0").removesuffix(".") if "." in f"{value:f}" else f"{value:f}"
    converted = plain(value)
    return "" if converted is None else converted if isinstance(converted, str) else as_json(converted)


def csv_line(values: Iterable[Any]) -> str:
    """NULL is nothing and empty text is two quotes, as PostgreSQL, DuckDB and polars read them.

    Python's own writer can tell the two apart only from 3.12, and only by quoting every value.
    """
    return ",".join(map(_csv_cell, values)) + "\n"


def _csv_cell(value: Any) -> str:
    """A text cell that a spreadsheet would run as a formula gets a leading apostrophe. Numbers are left alone."""
    guard = "'" if isinstance(value, str) and _FORMULA.match(value) else ""
    text = guard + printable(as_text(value), keep="\t\n")
    return '"' + text.replace('"', '""') + '"' if value in ("", b"") or _NEEDS_QUOTES.search(text) else text


def is_near_0_or_1(number: float) -> bool:
    """Rounding would turn such a rate into none, or such an availability into a perfect one."""
    return abs(number) < 0.01 or 0.99 < number < 1
