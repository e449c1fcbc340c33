"""`-o parquet`: a result as one Parquet file on stdout, written a row group at a time."""

import io
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import pyarrow as pa
import pyarrow.parquet as pq

from nodeledger.errors import NodeledgerError

ROW_GROUP = 32_768
_DAY = 86_400
_TYPES = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    date: pa.date32(),
    datetime: pa.timestamp("us", "UTC"),
    timedelta: pa.duration("us"),
}


def write_batches(names: Sequence[str], schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> int:
    """Returns the number of rows."""
    stored = pa.schema([(name, _stored_type(field.type)) for name, field in zip(names, schema, strict=True)])
    sink, written = _Stdout(), 0
    try:
        writer = pq.ParquetWriter(sink, stored, compression="zstd")
    except pa.ArrowNotImplementedError as error:
        raise NodeledgerError(f"Parquet cannot hold a column of this result ({error}). Cast it to text.") from None
    with writer:
        try:
            for batch in batches:
                writer.write_batch(pa.record_batch([_intervals_as_seconds(column) for column in batch], schema=stored))
                written += batch.num_rows
        except BaseException:
            sink.is_abandoned = True
            raise
    return written


def write_rows(names: Sequence[str], rows: Iterable[Sequence[Any]], types: Mapping[str, Any]) -> int:
    """For the small results that Python makes. A column that `types` does not name gets the type of its values."""
    values = list(rows)
    table = pa.table(
        [pa.array([row[i] for row in values], _arrow_type(types.get(n))) for i, n in enumerate(names)], names
    )
    return write_batches(names, table.schema, table.to_batches())


def _arrow_type(annotation: Any) -> pa.DataType | None:
    origin, arguments = get_origin(annotation), [each for each in get_args(annotation) if each is not NoneType]
    if origin in (Union, UnionType):
        return _arrow_type(arguments[0])
    if origin is list and (item := _arrow_type(arguments[0])):
        return pa.list_(item)
    return pa.string() if origin is Literal else _TYPES.get(annotation)


def _stored_type(given: pa.DataType) -> pa.DataType:
    """Few readers take an interval, or a column of no type."""
    if pa.types.is_interval(given) or pa.types.is_duration(given):
        return pa.float64()
    return pa.string() if pa.types.is_null(given) else given


def _intervals_as_seconds(column: pa.Array) -> pa.Array:
    """A month counts as 30 days, as in DuckDB and in `-o json`."""
    if pa.types.is_interval(column.type):
        parts = column.to_pylist()
        return pa.array([p and (p.months * 30 + p.days) * _DAY + p.nanoseconds / 1e9 for p in parts], pa.float64())
    if pa.types.is_duration(column.type):
        return pa.array([None if age is None else age.total_seconds() for age in column.to_pylist()], pa.float64())
    return column


class _Stdout(io.RawIOBase):
    """pyarrow writes the footer even after an error, and half of a result would then read as the whole."""

    is_abandoned = False

    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        return len(content) if self.is_abandoned else sys.stdout.buffer.write(content)
