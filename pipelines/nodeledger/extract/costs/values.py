"""Amounts and times as spreadsheets spell them. What could be read in two ways is settled by its column, or refused."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import islice

from dateutil import parser

from nodeledger.extract.costs.sheets import Sheet
from nodeledger.times import parse_time

_ROWS_OF_EVIDENCE = 100_000
_SIGNS = {"$": "USD", "US$": "USD", "€": "EUR", "£": "GBP", "₹": "INR"}
_CURRENCY = r"US\$|[$€£₹]|[A-Z]{3}"
_AMOUNT = re.compile(rf"([-+]?)({_CURRENCY})?([-+]?)([\d.,]+)([eE][-+]?\d{{1,2}})?({_CURRENCY})?", re.ASCII)
EITHER_MARK = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_BY_MARK = {
    ".": re.compile(r"(?:\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?|\.\d+"),
    ",": re.compile(r"(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?|,\d+"),
}
LARGEST = 10**15
_MONTH = re.compile(r"\d{4}-\d\d")
_YEAR_FIRST = re.compile(r"\d{4}")
_DOTTED = re.compile(r"\d\d?\. ?\d\d?\.")


class Amounts:
    """Reads one column of money. `sample` has some of its cells, where they are at hand."""

    def __init__(self, sheet: Sheet, column: str, sample: Iterable[str] | None = None) -> None:
        self._sheet, self._column, self._sample = sheet, column, _cells(sheet, [column]) if sample is None else sample

    def read(self, line: int, text: str) -> tuple[Decimal, str | None]:
        """The amount, and the currency if the cell names one."""
        match = _amount(text)
        marks = [mark for mark, pattern in _BY_MARK.items() if match and pattern.fullmatch(match[4])]
        if not (match and marks):
            raise self._sheet.refusal(line, self._column, text, "is not a number. Write it like 0.096.")
        sign, before, inner_sign, digits, exponent, after = match.groups("")
        if either := EITHER_MARK.fullmatch(digits):
            marks = [either[1]]
            if not exponent and self._decimal_marks != {either[1]}:
                whole, fraction = digits.replace(either[1], ""), digits.replace(",", ".") + "0"
                problem = f"could be {whole} or {fraction[:-1]}. Write {whole}, or {fraction} with four decimals."
                raise self._sheet.refusal(line, self._column, text, problem)
        digits = digits.replace("," if marks[0] == "." else ".", "").replace(",", ".")
        amount = Decimal(f"{sign or inner_sign}{digits}{exponent}")
        if abs(amount) >= LARGEST:
            raise self._sheet.refusal(line, self._column, text, f"is over the limit of {LARGEST:,}.")
        return amount, currency_in(before or after)

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """Those that the column's other amounts show. With none, a file with commas between its cells has points."""
        if self._sheet.delimiter is None:
            return {"."}
        shown = set()
        for match in filter(None, map(_amount, self._sample)):
            if len(marks := [mark for mark, pattern in _BY_MARK.items() if pattern.fullmatch(match[4])]) == 1:
                shown.update(marks)
        return shown or ({"."} if self._sheet.delimiter == "," else set())


class Times:
    """Reads the columns of one file that hold dates or times. Text with no zone is UTC."""

    def __init__(self, sheet: Sheet, columns: list[str]) -> None:
        self._sheet, self._columns = sheet, columns

    def read(self, line: int, column: str, text: str) -> datetime:
        """In the zone that it names."""
        readings = _readings(text)
        if len(set(readings.values())) > 1:
            if len(self._orders) == 1:
                return readings[min(self._orders)]
            first, second = (time.date() for time in readings.values())
            raise self._sheet.refusal(line, column, text, f"could be {first} or {second}. Write it as one of those.")
        if not readings:
            raise self._sheet.refusal(line, column, text, "is not a date. Write it like 2026-03-01.")
        return next(iter(readings.values()))

    @cached_property
    def _orders(self) -> set[str]:
        """The orders that the file's other dates show, as 13/02/2026 does."""
        each = map(_readings, _cells(self._sheet, self._columns))
        return {order for readings in each if len(readings) == 1 for order in readings if order != "certain"}


def currency_in(text: str) -> str | None:
    """The code that a sign or a code stands for."""
    return _SIGNS.get(text) or (text.upper() if re.fullmatch("[A-Za-z]{3}", text) else None)


def _amount(text: str) -> re.Match[str] | None:
    """Spaces and apostrophes only ever group thousands, and accountants put a negative amount in brackets."""
    if match := _AMOUNT.fullmatch(text):
        return match
    text = re.sub(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))|(?<!\d)\s+|\s+(?!\d)|^'", "", text).replace("\u2212", "-")
    return _AMOUNT.fullmatch(re.sub(r"^\((.*)\)$", r"-\1", text))


def _cells(sheet: Sheet, columns: list[str]) -> Iterator[str]:
    places = [sheet.columns.index(column) for column in columns]
    return (cells[place] for _, cells in islice(sheet.rows(), _ROWS_OF_EVIDENCE) for place in places)


@lru_cache(maxsize=1 << 14)
def _readings(text: str) -> dict[str, datetime]:
    """What the text can mean, by the order of its day and month."""
    with suppress(ValueError):
        time = datetime.fromisoformat(f"{text}-01" if _MONTH.fullmatch(text) else text)
        return {"certain": time if time.tzinfo else parse_time(time)} if 1970 <= time.year < 9000 else {}
    by_month, by_day = (_parsed(text, day_first) for day_first in (False, not _YEAR_FIRST.match(text)))
    if not (by_month and by_day):
        return {}
    if _DOTTED.match(text):  # No country puts the month first and writes dots.
        return {"certain": by_day}
    if by_month != by_day:
        return {"month first": by_month, "day first": by_day}
    numbers = re.match(r"(\d\d?)[-/ ](\d\d?)[-/ ]", text)
    if numbers and by_day.day != by_day.month:
        return {"day first" if int(numbers[1]) == by_day.day else "month first": by_day}
    return {"certain": by_day}


def _parsed(text: str, day_first: bool) -> datetime | None:
    """None unless the text names a year, a month and a day: what it lacks would come from the default."""
    with suppress(ValueError, OverflowError):
        one, other = (
            parser.parse(text[:80], default=default, dayfirst=day_first, tzinfos=_zone)
            for default in (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))
        )
        if one == other and 1970 <= one.year < 9000:
            return one if one.tzinfo else parse_time(one)
    return None


def _zone(name: str | None, offset: int | None) -> tzinfo:
    if name and offset is None:  # CST is three different zones.
        raise ValueError(name)
    return timezone(timedelta(seconds=offset or 0))
