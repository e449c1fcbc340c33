"""Rows become typed Arrow tables, with the columns that are best computed a whole column at a time."""

from collections.abc import Callable
from typing import Any

import msgspec
import polars as pl
import pyarrow as pa

from nodeledger.flatten.content import Json
from nodeledger.tables import Table

OWNER = "_owner"
"""In a row: the position of its object in the frame of owners."""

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


def to_arrow(table: Table, rows: list[Json], owners: pl.DataFrame) -> pa.Table:
    """`owners` has the columns that an object gives to all its rows: its cluster, its identity and its interval."""
    if not rows:
        return pa.Table.from_batches([], table.arrow_schema())
    own = [column for column in table.columns if column.name not in owners.columns and column.name != "occurrence"]
    frame = pl.read_ndjson(_encode_lines(rows), schema={OWNER: pl.UInt32} | {c.name: _READ_AS[c.type] for c in own})
    content = [pl.col(column.name) for column in own]
    if table.name in _COMPUTED:
        frame = _COMPUTED[table.name](frame)
    if "occurrence" in table.names:
        frame = frame.with_columns(occurrence=pl.int_range(1, pl.len() + 1).over(OWNER, pl.struct(content).hash()))
    frame = frame.hstack(owners[frame[OWNER]]).select(
        pl.col(c.name).cast(_FINISH_AS[c.type]) if c.type in _FINISH_AS else c.name for c in table.columns
    )
    return frame.to_arrow().cast(table.arrow_schema())


def _images(frame: pl.DataFrame) -> pl.DataFrame:
    # A fleet has few distinct images, so each list of names is parsed once.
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
    return frame.join(parsed.collect(), on="names", how="left")


def _volumes(frame: pl.DataFrame) -> pl.DataFrame:
    name = pl.col("name")
    csi = name.str.extract_groups(r"^kubernetes\.io/csi/([^^]+)\^(.+)$").struct
    in_tree = name.str.extract_groups(r"^(kubernetes\.io/[^/]+)/(.+)$").struct
    return frame.with_columns(driver=pl.coalesce(csi[0], in_tree[0]), volume_id=pl.coalesce(csi[1], in_tree[1]))


_COMPUTED: dict[str, Callable[[pl.DataFrame], pl.DataFrame]] = {"images": _images, "volumes": _volumes}
