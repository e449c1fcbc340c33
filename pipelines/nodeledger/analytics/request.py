"""A report's options, from the command line, Python, a URL or a TOML table."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

from nodeledger.advisories.severity import checked_severity
from nodeledger.errors import UsageError, choices
from nodeledger.times import now, parse_age, parse_time, utc_month

Options = Mapping[str, object]


@dataclass(frozen=True)
class Request:
    clusters: Sequence[str] = ()
    tags: Sequence[str] = ()
    labels: Sequence[str] = ()
    pod_labels: Sequence[str] = ()
    namespace_labels: Sequence[str] = ()
    by: Sequence[str] = ()
    start: datetime | None = None
    stop: datetime | None = None
    step: timedelta | None = None
    at: datetime | None = None
    match: str | None = None
    below: str | None = None
    component: str | None = None
    affected: Sequence[str] = ()
    month: datetime | None = None
    count: bool = False
    share_idle: bool = False
    share_namespaces: Sequence[str] = ()
    severity: str | None = None
    advisory: str | None = None

    def has(self, field: str) -> bool:
        return getattr(self, field) not in (None, (), [], False)


def _text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int):  # As a number, 5.10 would be 5.1.
        raise UsageError(f"{value!r} is not text. Put it in quotes.")
    if "\0" in str(value):
        raise UsageError("it holds a NUL character.")
    return str(value)


def _time(value: object) -> datetime:
    if isinstance(value, date):
        return parse_time(value if isinstance(value, datetime) else datetime.combine(value, time()))
    return parse_time(_text(value))


def _age(value: object) -> timedelta:
    return value if isinstance(value, timedelta) else parse_age(_text(value))


def _month(value: object) -> datetime:
    """When it starts."""
    text = value.strftime("%Y-%m") if isinstance(value, date) else _text(value).strip()
    if text == "last":
        text = utc_month(now(), -1).strftime("%Y-%m")
    if not re.fullmatch(r"[1-8]\d{3}-(0[1-9]|1[0-2])", text):
        raise UsageError(f'"{value}" is not a month. Write it like 2026-03, or last.')
    return parse_time(f"{text}-01")


def _switch(value: object) -> bool:
    if (text := str(value).lower()) not in ("true", "yes", "1", "false", "no", "0"):
        raise UsageError(f"{value!r} is neither true nor false.")
    return text in ("true", "yes", "1")


# For each field of a request: its flag less the dashes, how one value is read, and whether it may be repeated.
OPTIONS: dict[str, tuple[str, Callable[[object], Any], bool]] = {
    "clusters": ("cluster", _text, True),
    "tags": ("tag", _text, True),
    "labels": ("label", _text, True),
    "pod_labels": ("pod-label", _text, True),
    "namespace_labels": ("namespace-label", _text, True),
    "by": ("by", _text, True),
    "start": ("from", _time, False),
    "stop": ("to", _time, False),
    "month": ("month", _month, False),
    "step": ("step", _age, False),
    "at": ("at", _time, False),
    "match": ("match", _text, False),
    "below": ("below", _text, False),
    "component": ("component", _text, False),
    "affected": ("affected", _text, True),
    "count": ("count", _switch, False),
    "share_idle": ("share-idle", _switch, False),
    "share_namespaces": ("share-namespace", _text, True),
    "severity": ("severity", lambda value: checked_severity(_text(value)), False),
    "advisory": ("advisory", _text, False),
}
_FIELDS = {name: field for field, (flag, *_) in OPTIONS.items() for name in (field, flag, flag.replace("-", "_"))}
_FIELDS["from_"] = "start"


def flag_of(field: str) -> str:
    return f"--{OPTIONS[field][0]}"


def read_options(options: Options) -> Request:
    """A key is a flag less its dashes, or a field of `Request`. A value is text, a list, or a time or an age.

    None and empty text mean that the option was not given, as in a form that was left blank.
    """
    given: dict[str, list[object]] = {}
    for key, value in options.items():
        if key not in _FIELDS:
            raise UsageError(f'There is no option "{key}". {choices(key, (flag for flag, *_ in OPTIONS.values()))}')
        given.setdefault(_FIELDS[key], []).extend(_listed(value, is_pairs=_FIELDS[key].endswith(("tags", "labels"))))
    fields: dict[str, Any] = {}
    for field, values in given.items():
        _, read, repeats = OPTIONS[field]
        try:
            parsed = tuple(map(read, values))
        except UsageError as error:
            raise UsageError(f"{flag_of(field)}: {error}") from None
        if len(parsed) > 1 and not repeats:
            ranges = ' For a range on each branch, use "report exposure --affected".' if field == "below" else ""
            raise UsageError(f"{flag_of(field)} was given {len(parsed)} times, and takes one value.{ranges}")
        if parsed:
            fields[field] = parsed if repeats else parsed[0]
    return Request(**fields)


def _listed(value: object, *, is_pairs: bool = False) -> list[object]:
    if is_pairs and isinstance(value, Mapping):
        return [f"{key}={_text(each)}" for key, values in value.items() for each in (_listed(values) or [""])]
    return [each for each in (value if isinstance(value, list | tuple | set) else [value]) if each not in (None, "")]
