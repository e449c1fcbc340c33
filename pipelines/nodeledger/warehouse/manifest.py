"""The manifest: the one file that says what a warehouse holds. Replacing it is the commit."""

from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct, field

from nodeledger.config import DuckDBMode, Rule

FORMAT = 1


class DataFile(Struct, frozen=True, omit_defaults=True):
    """An immutable Parquet file."""

    name: str
    span: Literal["current", "load", "day", "month"]
    """`current` holds open rows. The others hold ended ones, and say how far they have been compacted."""
    rows: int
    size: int
    checksum: str
    low: datetime | None = None
    high: datetime | None = None
    """The range of the rows' end times: `valid_to`, the ledger's `taken_at`, or a summary's own."""


class KeyLists(Struct, frozen=True):
    """Globs over label and annotation keys."""

    ignore_labels: tuple[str, ...] = ()
    ignore_annotations: tuple[str, ...] = ()
    redact_labels: tuple[str, ...] = ()
    redact_annotations: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()


class Settings(Struct, frozen=True):
    """What the last config said. A load with no config goes on with these."""

    duckdb: DuckDBMode = "tables"
    stale_after_seconds: float | None = None
    keys: KeyLists = KeyLists()
    tags: dict[str, dict[str, str]] = field(default_factory=dict)
    pool_clusters: dict[str, str] = field(default_factory=dict)


class Manifest(Struct):
    format: int = FORMAT
    generation: int = 0
    committed_at: datetime | None = None
    catalog: str = ""
    """The digest of the views that the published summaries were made by."""
    settings: Settings = field(default_factory=Settings)
    rules: list[Rule] = field(default_factory=list)
    """The rules that every stored row was derived by."""
    scrubbed: KeyLists = KeyLists()
    """Keys that `scrub` took out of the past. They stay out of later loads, unless the config's `keep` names them."""
    horizons: dict[str, datetime] = field(default_factory=dict)
    """For each pruned table, the time before which it knows nothing."""
    files: dict[str, list[DataFile]] = field(default_factory=dict)
    consumed: list[str] = field(default_factory=list)
    """Inbox entries that a change to the past took in. If a crash left one behind, loading it would undo that."""
    superseded: dict[str, datetime] = field(default_factory=dict)
    """Files that a reader of an earlier manifest may still need, with the time that they were dropped."""

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=1)

    def select(self, table: str, *, current: bool = True, since: datetime | None = None) -> list[DataFile]:
        """A table's files that may hold rows that end at or after `since`, and its open rows if `current`."""
        return [
            file
            for file in self.files.get(table, [])
            if (current if file.span == "current" else since is None or (file.high or since) >= since)
        ]

    def current(self, table: str) -> list[DataFile]:
        return [file for file in self.files.get(table, []) if file.span == "current"]


def generation(name: str) -> int:
    """The generation that a data file was written for, or 0 for a file that nodeledger did not write."""
    parts = name.split("-")
    return int(parts[-2]) if len(parts) > 2 and parts[-2].isdecimal() and name.endswith(".parquet") else 0
