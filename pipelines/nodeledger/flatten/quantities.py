"""Kubernetes quantities, by the API server's grammar."""

import re
from decimal import ROUND_UP, Context, Decimal
from functools import lru_cache

_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+))(?:([KMGTPE])i|[eE]([-+]?\d{1,5})|([numkMGTPE]))?", re.ASCII)
_POWERS = {None: 0, "n": -9, "u": -6, "m": -3, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_EXACT = Context(prec=200, rounding=ROUND_UP)
_NANO = Decimal("1e-9")
_TOO_LARGE = Decimal("1e29")


@lru_cache(maxsize=1 << 14)
def quantity(text: str | None) -> Decimal | None:
    """The amount in base units, rounded up to nine places. None if it does not parse or fit DECIMAL(38,9)."""
    match = _QUANTITY.fullmatch(text) if text and len(text) < 100 else None
    if not match:
        return None
    number, binary, exponent, suffix = match.groups()
    amount = _EXACT.scaleb(Decimal(number), int(exponent or _POWERS[suffix]))
    if binary:
        amount = _EXACT.multiply(amount, 1024 ** ("KMGTPE".index(binary) + 1))
    if amount.copy_abs() >= _TOO_LARGE:
        return None
    amount = _EXACT.quantize(amount, _NANO)
    return amount if amount.copy_abs() < _TOO_LARGE else None


@lru_cache(maxsize=1 << 10)
def cores(text: str | None) -> float | None:
    amount = quantity(text)
    return None if amount is None else float(amount)


@lru_cache(maxsize=1 << 12)
def whole(text: str | None, bits: int = 64) -> int | None:
    """The amount rounded up to an integer. None if it does not fit."""
    amount = quantity(text)
    number = None if amount is None else int(amount.to_integral_value(ROUND_UP))
    return number if number is not None and abs(number) < 1 << (bits - 1) else None
