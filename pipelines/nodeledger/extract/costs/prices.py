"""A list of hourly prices, which someone keeps in a spreadsheet."""

import re
from datetime import UTC, datetime, time
from pathlib import Path
from typing import NamedTuple

from nodeledger.errors import quoted
from nodeledger.extract.costs.sheets import BadSheet, Sheet, plain
from nodeledger.extract.costs.values import Amounts, Times, currency_in

MAX_PRICES = 100_000
_USUAL_CURRENCY = "USD"
_PRICE_NAMES = (
    "hourly_price",
    "price_per_hour",
    "price/hour",
    "price/hr",
    "hourly_cost",
    "cost_per_hour",
    "hourly_rate",
)
_COLUMNS = {
    "instance_type": ("machine_type", "vm_size"),
    "price": (
        *_PRICE_NAMES,
        *(f"{name}_{code}" for name in ("price", *_PRICE_NAMES) for code in ("usd", "eur", "gbp")),
    ),
    "region": (),
    "capacity_type": (),
    "date": ("valid_from", "effective_from", "effective_date", "start_date", "from", "since"),
    "currency": (),
}
_CAPACITY_TYPES = {
    "ondemand": "on-demand",
    "spot": "spot",
    "preemptible": "spot",
    "reserved": "reserved",
    "unknown": "unknown",
}
_ANY = ("", "*", "any", "all")
_NO_PRICE = ("", "-", "n/a", "na", "#n/a")
_NAME = re.compile(r"\w[\w .:/+-]*", re.ASCII)
_OTHER_UNIT = re.compile(
    r"day|daily|week|month|quarter|year|annu|second|minute|¢|(?<![a-z])(?:mo|mth|yr|wk|min|sec|cent|pence)s?(?![a-z])"
    r"|(?:/|per) ?[smdwy]\b|\b(?!1\D)\d+[ -]?h",
    re.IGNORECASE,
)
_CURRENCY_IN_HEADING = re.compile(r"(?i:usd|eur|gbp)|(?<=[(\[])[A-Z]{3}\b|[A-Z]{0,2}\$|[€£₹¥₩₽₺₪]")
_REMARK = re.compile(r"#.*|(grand |sub)?total:?|sum|average", re.IGNORECASE | re.DOTALL)


class Price(NamedTuple):
    """A row of the table `prices`."""

    instance_type: str
    region: str | None
    capacity_type: str | None
    starts_at: datetime | None
    hourly_price: float | None
    currency: str


class PriceList(NamedTuple):
    prices: list[Price]
    notes: list[str]
    """What was assumed or passed over."""


def read_prices(path: Path) -> PriceList:
    """Raises BadSheet."""
    sheet = Sheet(path, _COLUMNS, ("instance_type", "price"), "Its header must be like: instance_type,price,currency")
    if _OTHER_UNIT.search(heading := sheet.heading("price")):
        raise BadSheet(
            f'{path}: the column "{heading}" is not of hourly prices in whole units of a currency. '
            "Give the price of one hour."
        )
    reader = _Reader(sheet)
    found: dict[tuple[object, ...], tuple[int, Price]] = {}
    for line, cells in sheet.rows():
        if _REMARK.fullmatch(cells[0]) or not (price := reader.price(line, *cells)):
            continue
        first_line, first = found.setdefault(price[:4], (line, price))
        if first != price:
            raise BadSheet(
                f"{sheet.where(line)}: {price.instance_type} has another price on line {first_line}. "
                "Remove one, or tell them apart by region, capacity_type or date."
            )
        if len(found) > MAX_PRICES:
            raise BadSheet(f"{path}: it is over the limit of {MAX_PRICES:,} prices. Keep those of your regions.")
    if not found:
        raise BadSheet(f"{path}: it has no prices under its header.")
    if reader.unnamed_at and reader.currencies - {_USUAL_CURRENCY}:
        raise BadSheet(f"{sheet.where(reader.unnamed_at)}: it names no currency, and other lines do. Fill it in.")
    notes = []
    if reader.unnamed_at and not reader.currencies:
        notes.append(
            f"{path} names no currency, so its prices count as {_USUAL_CURRENCY}. If not, add a currency column."
        )
    if others := sheet.other_headings:
        notes.append(f"{path}: passed over {', '.join(map(quoted, others))}. The columns are {', '.join(_COLUMNS)}.")
    return PriceList([price for _, price in found.values()], notes)


class _Reader:
    def __init__(self, sheet: Sheet) -> None:
        self._sheet, self._amounts, self._times = sheet, Amounts(sheet, "price"), Times(sheet, ["date"])
        in_heading = _CURRENCY_IN_HEADING.search(sheet.heading("price"))
        self._in_heading = in_heading[0] if in_heading else ""
        self.currencies: set[str] = set()
        self.unnamed_at: int | None = None
        """The first line with a price and no currency."""

    def price(self, line: int, *cells: str) -> Price | None:
        """None for a line that is only a remark."""
        machine, amount, region, capacity, day, currency = cells
        if not any(cells[1:]) and not re.fullmatch(r"[\w.-]+", machine):
            if re.search(r"[,;\t]\W*[\d.,]+\W*(?:$|[,;\t])", machine):
                raise self._sheet.refusal(line, "instance_type", machine, "is a whole row. Split it into its cells.")
            return None
        if capacity.lower() not in _ANY and plain(capacity) not in _CAPACITY_TYPES:
            raise self._sheet.refusal(line, "capacity_type", capacity, "is not spot, on-demand, reserved or empty.")
        hourly, in_cell = (None, None) if amount.lower() in _NO_PRICE else self._amounts.read(line, amount)
        if hourly is not None and hourly < 0:
            raise self._sheet.refusal(line, "price", amount, "is negative.")
        if in_cell and "$" in amount and "US" not in amount and (currency or self._in_heading):
            in_cell = None  # Many currencies are dollars.
        named = {self._currency(line, text) for text in (currency, in_cell, self._in_heading) if text}
        if len(named) > 1:
            raise self._sheet.refusal(line, "price", amount, f"is in both {' and '.join(sorted(named))}. Name one.")
        self.currencies |= named
        if not named and hourly is not None:
            self.unnamed_at = self.unnamed_at or line
        return Price(
            self._name(line, "instance_type", machine),
            None if region.lower() in _ANY else self._name(line, "region", region),
            _CAPACITY_TYPES.get(plain(capacity)),
            datetime.combine(self._times.read(line, "date", day), time(), UTC) if day else None,
            None if hourly is None else float(hourly),
            min(named, default=_USUAL_CURRENCY),
        )

    def _name(self, line: int, column: str, text: str) -> str:
        if not _NAME.fullmatch(text):
            problem = "is not a name that a node's label can hold." if text else "is empty. Fill it in on every line."
            raise self._sheet.refusal(line, column, text, problem)
        return text.lower()

    def _currency(self, line: int, text: str) -> str:
        if not (code := currency_in(text)):
            raise self._sheet.refusal(line, "currency", text, "is not a code such as USD or EUR.")
        return code
