"""A file with the days on which support ends: a sheet, or a product of endoflife.date's API."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from nodeledger.errors import NodeledgerError, choices
from nodeledger.extract.costs.sheets import BadSheet, Sheet
from nodeledger.extract.costs.values import Times

MAX_FILE = 10_000_000
_SERVICES = {
    "kubernetes": "upstream",
    "amazon-eks": "eks",
    "google-kubernetes-engine": "gke",
    "azure-kubernetes-service": "aks",
}
_COLUMNS = {
    "service": ("provider",),
    "version": ("minor", "kubernetes_version"),
    "end_of_life": ("eol", "end_of_standard_support"),
    "end_of_extended_support": ("eoes",),
}


class SupportDate(NamedTuple):
    """A row of imported_support_dates."""

    service: str
    minor: int
    ends_at: datetime
    extended_ends_at: datetime | None


class _Release(msgspec.Struct, rename="camel"):
    name: str
    eol_from: date | None = None
    eoes_from: date | None = None


class _Product(msgspec.Struct):
    name: str
    releases: list[_Release]


class _Answer(msgspec.Struct):
    result: _Product


def read_support_dates(path: Path, name: str) -> list[SupportDate]:
    """Raises NodeledgerError, which calls the file by `name`."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE + 1)
    except OSError as error:
        raise NodeledgerError(f"{name}: it cannot be read: {error.strerror}.") from None
    if len(content) > MAX_FILE:
        raise NodeledgerError(f"{name}: it is over the limit of {MAX_FILE:,} bytes.")
    text = content.decode(json.detect_encoding(content), "replace")
    found: dict[tuple[str, int], SupportDate] = {}
    for where, cells in _of_api(text, name) if text.lstrip().startswith(("{", "[")) else _of_sheet(path, name):
        try:
            row = _read(*cells)
        except ValueError as error:
            raise NodeledgerError(f"{name}, {where}: {error}") from None
        if found.setdefault(row[:2], row) != row:
            raise NodeledgerError(f"{name}, {where}: {row.service} 1.{row.minor} is there twice, with other dates.")
    if not found:
        raise NodeledgerError(f"{name}: it has no dates.")
    return list(found.values())


def _of_api(text: str, name: str) -> list[tuple[str, list[Any]]]:
    try:
        product = msgspec.json.decode(text, type=_Answer).result
    except (ValueError, RecursionError) as error:
        raise NodeledgerError(f"{name}: it is not a product from version 1 of endoflife.date's API: {error}.") from None
    return [
        (f"release {each.name}", [product.name, each.name, each.eol_from, each.eoes_from])
        for each in product.releases
        if each.eol_from
    ]


def _of_sheet(path: Path, name: str) -> list[tuple[str, list[Any]]]:
    try:
        sheet = Sheet(path, _COLUMNS, list(_COLUMNS)[:3], f"Its header must be like: {','.join(_COLUMNS)}")
        times, columns = Times(sheet, list(_COLUMNS)[2:]), list(_COLUMNS)[2:]

        def days(line: int, *cells: str) -> Iterator[date | None]:
            return (times.read(line, c, cell).date() if cell else None for c, cell in zip(columns, cells, strict=True))

        return [(f"line {line}", [*cells[:2], *days(line, *cells[2:])]) for line, cells in sheet.rows()]
    except BadSheet as error:
        raise NodeledgerError(str(error).replace(str(path), name, 1)) from None


def _read(service: str, version: str, end: date | None, extended_end: date | None) -> SupportDate:
    if (service := _SERVICES.get(service.lower(), service.lower())) not in _SERVICES.values():
        raise ValueError(f'there is no service "{service}". {choices(service, _SERVICES.values())}')
    if not (found := re.fullmatch(r"v?1[.,](\d{1,3})", version)):
        raise ValueError(f'"{version}" is not a minor version. Write it like 1.36.')
    if not end:
        raise ValueError("it has no end_of_life.")
    row = SupportDate(service, int(found[1]), _midnight(end), _midnight(extended_end) if extended_end else None)
    if row.minor < 10 and row.ends_at.year > 2020:
        raise ValueError(f'a spreadsheet may have cut "{version}" from 1.{row.minor}0. Write it like v1.{row.minor}0.')
    if row.extended_ends_at and row.extended_ends_at < row.ends_at:
        raise ValueError("its extended support ends before its standard support.")
    return row


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)
