"""The columns of `images` and `volumes` that are parsed out of names, a whole column at a time."""

from collections.abc import Callable

import polars as pl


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


COMPUTED: dict[str, Callable[[pl.DataFrame], pl.DataFrame]] = {"images": _images, "volumes": _volumes}
