"""The paths that a caller gives: one, or several."""

import os
from collections.abc import Iterable

PathName = str | os.PathLike[str]


def each_path(paths: PathName | Iterable[PathName]) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
