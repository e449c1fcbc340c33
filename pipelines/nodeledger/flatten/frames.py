"""Rows become typed frames."""

import itertools
from typing import Any

import msgspec
import polars as pl

from nodeledger.flatten.content import Json
from nodeledger.kind import Kind
from nodeledger.tables import Table

_READ_AS: dict[str, Any] = {
    "text": pl.String,
    "json": pl.String,
    "bool": pl.Boolean,
    "int": pl.Int32,
    "bigint": pl.Int64,
    "double": pl.Float64,
    "quantity": pl.String,
    "time": pl.Int64,
    "list": pl.List(pl.String),
    "map": pl.Map(pl.String, pl.String),
}
_FINISH_AS: dict[str, Any] = {"quantity": pl.Decimal(38, 9), "time": pl.Datetime("us", "UTC")}
_encode_lines = msgspec.json.Encoder().encode_lines


def to_frame(kind: Kind, table: Table, rows: list[Json], counts: list[int], owners: pl.DataFrame) -> pl.DataFrame:
    """`owners` has the columns that an object gives to all its rows, and `counts` says how many rows each has.

    A row that many objects share is converted once, and then repeated.
    """
    identities = list(map(id, rows))
    distinct = dict(zip(identities, rows, strict=True))
    own = [column for column in table.columns if column.name not in owners.columns and column.name != "occurrence"]
    frame = pl.read_ndjson(_encode_lines(distinct.values()), schema={c.name: _READ_AS[c.type] for c in own})
    if kind.compute:
        frame = kind.compute(table.name, frame)
    if finished := {column.name: _FINISH_AS[column.type] for column in own if column.type in _FINISH_AS}:
        frame = frame.with_columns(**{name: frame[name].cast(final) for name, final in finished.items()})
    places = dict(zip(distinct, itertools.count()))
    picks = pl.Series(list(map(places.__getitem__, identities)), dtype=pl.UInt32)
    owner = pl.Series(list(itertools.chain.from_iterable(map(itertools.repeat, itertools.count(), counts))))
    columns = frame[picks].to_dict() | owners[owner].to_dict()
    if "occurrence" in table.names:
        columns["occurrence"] = _occurrences(owner * (frame.height + 1) + frame.to_struct().rank("dense")[picks])
    return pl.DataFrame({name: columns[name] for name in table.names})


def _occurrences(keys: pl.Series) -> pl.Series:
    if keys.n_unique() == keys.len():
        return pl.Series([1], dtype=pl.Int32).new_from_index(0, keys.len())
    return keys.to_frame("key").select(pl.col("key").cum_count().over("key").cast(pl.Int32)).to_series()
