"""Rows become typed Arrow tables, with the columns that are best computed a whole column at a time."""

import itertools
from collections.abc import Callable
from typing import Any

import msgspec
import polars as pl
import pyarrow as pa

from nodeledger.flatten.content import Json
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


def to_arrow(table: Table, rows: list[Json], counts: list[int], owners: pl.DataFrame) -> pa.Table:
    """`owners` has the columns that an object gives to all its rows, and `counts` says how many rows each has.

    A row that many objects share is converted once, and then repeated.
    """
    if not rows:
        return pa.Table.from_batches([], table.arrow_schema())
    identities = list(map(id, rows))
    distinct = dict(zip(identities, rows, strict=True))
    own = [column for column in table.columns if column.name not in owners.columns and column.name != "occurrence"]
    frame = pl.read_ndjson(_encode_lines(distinct.values()), schema={c.name: _READ_AS[c.type] for c in own})
    if table.name in _COMPUTED:
        frame = _COMPUTED[table.name](frame)
    if finished := {column.name: _FINISH_AS[column.type] for column in own if column.type in _FINISH_AS}:
        frame = frame.with_columns(**{name: frame[name].cast(final) for name, final in finished.items()})
    places = dict(zip(distinct, itertools.count()))
    picks = pl.Series(list(map(places.__getitem__, identities)), dtype=pl.UInt32)
    owner = pl.Series(list(itertools.chain.from_iterable(map(itertools.repeat, itertools.count(), counts))))
    columns = frame[picks].to_dict() | owners[owner].to_dict()
    if "occurrence" in table.names:
        columns["occurrence"] = _occurrences(owner * (frame.height + 1) + frame.to_struct().rank("dense")[picks])
    return pl.DataFrame({name: columns[name] for name in table.names}).to_arrow(compat_level=pl.CompatLevel.newest())


def _occurrences(keys: pl.Series) -> pl.Series:
    if keys.n_unique() == keys.len():
        return pl.Series([1], dtype=pl.Int32).new_from_index(0, keys.len())
    return keys.to_frame("key").select(pl.col("key").cum_count().over("key").cast(pl.Int32)).to_series()


def _images(frame: pl.DataFrame) -> pl.DataFrame:
    frame = frame.drop("repository", "tag", "digest").with_columns(pl.col("names").list.sort())
    name, path = pl.col("name"), pl.col("path")
    host = path.str.extract(r"^([^/]*[.:][^/]*|localhost)/")
    parsed = (
        frame.lazy()
        .select("names")
        .unique()
        .with_columns(name=pl.col("names"))
        .explode("name")
        .filter(name != "", ~name.str.starts_with("<none>"))
        .with_columns(
            digest=name.str.extract(r"(?:^|@)(sha\d+:[^@/:]+)$"),
            reference=name.str.replace(r"@.*$|^sha\d+:[^@/:]+$", ""),
        )
        .with_columns(
            tag=pl.col("reference").str.extract(r":([^:/]+)$").replace("<none>", None),
            path=pl.col("reference").str.replace(r":[^:/]*$", "").replace("", None),
        )
        .with_columns(
            repository=pl.when(host.is_not_null())
            .then(path)
            .when(path.str.contains("/", literal=True))
            .then("docker.io/" + path)
            .otherwise("docker.io/library/" + path)
        )
        .sort(pl.col("tag").is_null(), pl.col("repository").is_null(), "name")
        .with_columns(chosen=pl.col("repository").first().over("names"))
        .group_by("names")
        .agg(
            pl.col("repository").first(),
            pl.col("tag").first(),
            digest=pl.coalesce(
                pl.col("digest").filter(pl.col("repository") == pl.col("chosen")).min(), pl.col("digest").min()
            ),
        )
    )
    return frame.join(parsed.collect(), on="names", how="left", maintain_order="left")


def _volumes(frame: pl.DataFrame) -> pl.DataFrame:
    name = pl.col("name")
    csi = name.str.extract_groups(r"^kubernetes\.io/csi/([^^]+)\^(.+)$").struct
    in_tree = name.str.extract_groups(r"^(kubernetes\.io/[^/]+)/(.+)$").struct
    return frame.with_columns(driver=pl.coalesce(csi[0], in_tree[0]), volume_id=pl.coalesce(csi[1], in_tree[1]))


_COMPUTED: dict[str, Callable[[pl.DataFrame], pl.DataFrame]] = {"images": _images, "volumes": _volumes}
