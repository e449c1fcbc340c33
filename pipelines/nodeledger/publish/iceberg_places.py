"""Where an Iceberg table may not be. Dropping a table can delete its whole folder, whatever else is in it."""

import os
from pathlib import PurePath, PurePosixPath

_GUARDED = ("data", "inbox", "manifests", "status", "parquet")


def overlapped(location: str, *warehouse_names: str) -> str | None:
    """The warehouse's folder that a table's location holds or lies in, if there is one."""
    table = _place(location)
    for folder in _GUARDED:
        places = (_place(f"{name}/{folder}") for name in warehouse_names)
        if any(table.is_relative_to(place) or place.is_relative_to(table) for place in places):
            return f"{folder}/"
    return None


def _place(url: str) -> PurePath:
    """The same for each spelling of a place. One store has several schemes, such as s3 and s3a, so none is kept."""
    if url.startswith("file:") or "://" not in url:
        return PurePath(os.path.realpath(url.removeprefix("file:").removeprefix("//")))
    bucket, _, path = url.partition("://")[2].partition("/")
    return PurePosixPath(bucket.replace(".blob.core.", ".dfs.core."), path.lstrip("/"))
