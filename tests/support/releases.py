"""Warehouses that earlier releases wrote: the clusters prod and staging in January 2026, and a waiting snapshot."""

import json
import tarfile
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "releases"
UNPRUNED = " before the prune"


def unpack_format(number, parent):
    """Make `parent`/warehouse."""
    with tarfile.open(FOLDER / f"format_{number}.tar.xz") as archive:
        archive.extractall(parent, filter="data")
    return Path(parent) / "warehouse"


def released_rows(number, *, unpruned=False):
    """Every stored row, as the release's `sql -o json` printed it."""
    stored = json.loads((FOLDER / f"format_{number}.json").read_text())
    names = (name for name in stored if not name.endswith(UNPRUNED))
    return {name: stored.get(name + UNPRUNED * unpruned, stored[name]) for name in names}
