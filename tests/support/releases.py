"""Warehouses that earlier releases wrote."""

import json
import tarfile
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "releases"


def unpack_format_1(parent):
    """Make `parent`/warehouse. It has the clusters prod and staging in January 2026, and one snapshot in its inbox."""
    with tarfile.open(FOLDER / "format_1.tar.xz") as archive:
        archive.extractall(parent, filter="data")
    return Path(parent) / "warehouse"


def format_1_rows():
    """Every stored row, as the release's `sql -o json` printed it."""
    return json.loads((FOLDER / "format_1.json").read_text())
