"""Times and ages as users type them. Text with no zone is UTC."""

import re
from datetime import UTC, datetime, timedelta

from nodeledger.errors import UsageError

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_AGE_PART = re.compile(r"(\d{1,9}(?:\.\d+)?)([smhdw])")
_AGE = re.compile(f"(?:{_AGE_PART.pattern})+")
CLOCK_SLACK = timedelta(minutes=10)
"""How far two honest clocks may be apart."""


def now() -> datetime:
    return datetime.now(UTC)


def latest_true_time() -> datetime:
    """A later time is some clock's mistake."""
    return now() + CLOCK_SLACK


def parse_age(text: str) -> timedelta:
    """Read `90s`, `15m`, `1h30m`, `7d` or `2w`."""
    seconds = sum(float(count) * _UNITS[unit] for count, unit in _AGE_PART.findall(text))
    if not _AGE.fullmatch(text.strip()) or seconds > 1000 * 365 * 86400:
        raise UsageError(f'"{text}" is not an age. Write it like 90s, 15m, 1h30m, 7d or 2w.')
    return timedelta(seconds=seconds)


def parse_time(value: str | datetime) -> datetime:
    """Read RFC 3339, a date, `now` or an age, as a time in UTC."""
    if isinstance(value, datetime):
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
    text = value.strip()
    if text == "now":
        return now()
    if _AGE.fullmatch(text):
        return now() - parse_age(text)
    try:
        return parse_time(datetime.fromisoformat(text.upper()))
    except (ValueError, OverflowError):
        raise UsageError(
            f'"{value}" is not a time. Write it like 2026-03-01T12:00:00Z, 2026-03-01, now, or an age such as 7d.'
        ) from None


def rfc3339(time: datetime) -> str:
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z")


def format_age(age: timedelta) -> str:
    """The two largest units of an age, as in `3d4h`."""
    seconds = max(0, int(age.total_seconds()))
    for large, small in ("dh", "hm", "ms"):
        count, rest = divmod(seconds, _UNITS[large])
        if count:
            return f"{count}{large}" + (f"{rest // _UNITS[small]}{small}" if rest >= _UNITS[small] else "")
    return f"{seconds}s"


def utc_midnight(moment: datetime) -> datetime:
    """The start of the UTC day that a time is in."""
    return moment.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)


def utc_month(moment: datetime, later: int = 0) -> datetime:
    """The start of the UTC month that a time is in, or of one that is some months later."""
    first = utc_midnight(moment).replace(day=1)
    years, month = divmod(first.month - 1 + later, 12)
    return first.replace(year=first.year + years, month=month + 1)
