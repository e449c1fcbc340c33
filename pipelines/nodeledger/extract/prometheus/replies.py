"""What a range query answers. A server written in Go may give null for any list or map that is empty."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from msgspec import UNSET, Raw, Struct, UnsetType


class Run(NamedTuple):
    """Consecutive steps at which a series has one value. They are numbered from the query's first."""

    first: int
    last: int
    value: str
    labels: dict[str, str]


class MovedSteps(Exception):
    """A sample is at a time that was not asked for."""


class _Series(Struct):
    metric: dict[str, str] | None
    values: Raw


class _Data(Struct):
    result: list[_Series] | None = None


class _GoogleError(Struct):
    message: str = ""


class Reply(Struct, rename="camel"):
    status: str | None = None
    data: _Data | UnsetType | None = UNSET
    error: str | _GoogleError | None = None
    warnings: list[str] | None = None
    is_partial: bool | None = None

    @property
    def is_success(self) -> bool:
        return self.status == "success" and self.data is not UNSET

    @property
    def said(self) -> str:
        return self.error.message if isinstance(self.error, _GoogleError) else self.error or ""

    def runs(self, steps: range) -> list[Run]:
        result = self.data.result if isinstance(self.data, _Data) else None
        return [run for series in result or () for run in _runs(bytes(series.values), series.metric or {}, steps)]


_decode_samples = msgspec.json.Decoder(list[tuple[float, str]] | None).decode
_decode_sample = msgspec.json.Decoder(tuple[float, str]).decode


def _runs(samples: bytes, labels: dict[str, str], steps: range) -> Iterator[Run]:
    def number(time: float) -> int:
        if time != int(time) or int(time) not in steps:
            raise MovedSteps
        return steps.index(int(time))

    # Nearly every series has one value and no hole, and that shows without reading each sample.
    if (count := samples.count(b"[") - 1) > 0:
        start, value = _decode_sample(samples[samples.index(b"[", 1) : samples.index(b"]") + 1])
        end, _ = _decode_sample(samples[samples.rindex(b"[") : samples.rindex(b"]")])
        if number(end) - number(start) + 1 == count == samples.count(f'"{value}"'.encode()):
            yield Run(number(start), number(end), value, labels)
            return
    run = None
    for time, value in _decode_samples(samples) or ():
        at = number(time)
        if run and (run.last + 1, run.value) != (at, value):
            yield run
            run = None
        run = Run(run.first if run else at, at, value, labels)
    if run:
        yield run
