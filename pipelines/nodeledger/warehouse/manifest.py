"""The manifest: the one file that says what a warehouse holds. Replacing it is the commit."""

import re
from datetime import datetime, timedelta
from typing import Literal

import msgspec
from msgspec import Struct, field

from nodeledger.config import CostWeights, DuckDBMode, Rule
from nodeledger.declaration import Declarations
from nodeledger.flatten.policy import KeyLists
from nodeledger.package_data import schema_data
from nodeledger.registry import Registry, registry_of
from nodeledger.warehouse.inbox import INBOX_FORMAT
from nodeledger.warehouse.sql_folder import SqlFile

FORMAT = 3
_TICK = timedelta(milliseconds=100)
Span = Literal["current", "load", "day", "month"]
_DATA_FILE = re.compile(r"(?:data|parquet|iceberg)/[^/]+/(?:current|\d{4}-\d\d-\d\d)-(\d+)-[0-9a-f]{16}\.parquet")


class DataFile(Struct, frozen=True, omit_defaults=True):
    """An immutable Parquet file."""

    name: str
    span: Span
    """`current` holds open rows. The others hold ended ones, and say how far they have been compacted."""
    rows: int
    size: int
    checksum: str
    low: datetime | None = None
    high: datetime | None = None
    """The range of the rows' end times: `valid_to`, the ledger's `taken_at`, or a fact's own."""
    first_cluster: str = ""
    """Which clusters a current file holds. partitions.py explains it."""


class Settings(Struct, frozen=True):
    """What the last config said. A load with no config goes on with these."""

    duckdb: DuckDBMode = "tables"
    stale_after_seconds: float | None = None
    keys: KeyLists = KeyLists()
    tags: dict[str, dict[str, str]] = field(default_factory=dict)
    pool_clusters: dict[str, str] = field(default_factory=dict)
    bad_conditions: dict[str, str] = field(default_factory=dict)
    cost_weights: CostWeights = CostWeights()


class Prune(Struct, frozen=True):
    """What it takes to undo one prune."""

    generation: int
    pruned_at: datetime
    before: datetime
    horizons: dict[str, datetime]
    """As they were until then."""
    files: dict[str, list[DataFile]]
    """The rows that it dropped. `rename`, `scrub`, `rederive` and migrations change them along with the history."""


class Forgotten(Struct, frozen=True):
    """What it takes to undo one `forget`."""

    cluster: str
    taken_at: datetime
    forgotten_at: datetime
    files: dict[str, list[DataFile]]
    """Its rows of the ledger, and the whole state that it showed, as versions that hold for that instant."""


class Loss(Struct, frozen=True):
    """Rows that a damaged file held, and that `repair --force` went on without."""

    table: str
    rows: int
    clusters: tuple[str, ...]
    """Those that the rows can have belonged to."""
    since: datetime | None
    """The earliest time at which one of them can have ended. None if they were open."""
    until: datetime


class FeedLog(Struct, frozen=True, omit_defaults=True):
    """A file that says what some commits changed."""

    of: str
    """The table whose keys it has, or `snapshots` if it has the snapshots at which versions began and ended."""
    file: DataFile
    commits: dict[str, int]
    """For each table, the last of its commits that changed it."""
    written_at: datetime
    is_gathered: bool = False


class Feed(Struct, frozen=True):
    start: int | None = None
    """The first commit that the feed can go on from. None in format 1, which has no feed."""
    expired: dict[str, int] = field(default_factory=dict)
    """For each table, the last commit that changed it and whose log is gone."""
    logs: list[FeedLog] = field(default_factory=list)
    consecutive_until: int = 0
    """The last commit of format 2, which gave out every number, also those of commits that have no log."""


class Outdated(Struct, frozen=True, omit_defaults=True):
    """A change that the facts have not followed yet."""

    source: str
    """A kind, or the table `bill_charges`, `prices` or `software_matches`."""
    cluster: str | None
    """None stands for all."""
    since: datetime
    through: datetime | None = None
    """If it is known, the last time that it touches."""
    is_correction: bool = False


class Behind(Struct, frozen=True):
    """A fact that failed to catch up."""

    since: dict[str, datetime]
    """For each cluster that it lacks rows of, the time from which its files may be wrong."""
    cause: str = ""


class Facts(Struct, frozen=True):
    """How far the facts' files have come."""

    generation: int = 0
    """The last commit that they followed."""
    until: dict[str, datetime] = field(default_factory=dict)
    """For each cluster, the midnight that ends its last finished day."""
    retired: set[str] = field(default_factory=set)
    """The clusters that have no later rows."""
    linked: list[str] = field(default_factory=list)
    """The clusters that share a billed instance with another, and whose costs therefore depend on each other."""
    outdated: list[Outdated] = field(default_factory=list)
    behind: dict[str, Behind] = field(default_factory=dict)

    def right_before(self) -> dict[str, datetime]:
        """For each cluster, the time before which every fact's files are right. One that has none is left out."""
        marked = {mark.cluster for mark in self.outdated}
        times = {
            name: min([until, *(each.since.get(name, until) for each in self.behind.values())])
            for name, until in self.until.items()
            if marked.isdisjoint((name, None))
        }
        return {name: time for name, time in times.items() if time.year > 1}


class Manifest(Struct):
    format: int = FORMAT
    inbox_format: int = INBOX_FORMAT
    """How collectors must write for this warehouse's loader. `import` and `backfill` also read `renames`."""
    id: str = ""
    """A random name from its first commit in format 3, by which a copy knows it wherever it is moved or restored."""
    generation: int = 0
    committed_at: datetime | None = None
    summarised_at: datetime | None = None
    """When the facts last began to catch up. A midnight can pass before they have."""
    commit_ids: list[str] = field(default_factory=list)
    """A random name for each recent commit, this one last. By it a writer that got no answer finds its own."""
    catalog: str = ""
    """The digest of the views that the facts' files were made by."""
    facts: Facts = field(default_factory=Facts)
    landmarks: str = ""
    """The digest of the ledger that the table `landmarks` was chosen from. With another, that table is not used."""
    matched: str = ""
    """The digest of the advisories that every version in the history was compared with."""
    settings: Settings = field(default_factory=Settings)
    rules: list[Rule] = field(default_factory=list)
    """The rules that every stored row was derived by."""
    user_rules: int = 0
    """How many of the rules, from the first, came from a config."""
    scrubbed: KeyLists = KeyLists()
    """Keys that `scrub` took out of the past. They stay out of later loads, unless the config's `keep` names them."""
    horizons: dict[str, datetime] = field(default_factory=dict)
    """For each pruned table, the time before which it knows nothing."""
    prunes: list[Prune] = field(default_factory=list)
    """The recent ones, oldest first."""
    forgotten: list[Forgotten] = field(default_factory=list)
    """The recent ones, in the order in which they were forgotten."""
    renames: dict[str, str] = field(default_factory=dict)
    """Each name that a cluster had before a `rename`, with the name that it has now."""
    losses: list[Loss] = field(default_factory=list)
    last_scrub: int = 0
    """The generation of the last scrub. Nothing that was made from an earlier one may be kept."""
    duckdb_paths: list[str] = field(default_factory=list)
    """Where a config's `duckdb_path` has had loads copy the rows to. A `scrub` with another config must name them."""
    last_correction: int = 0
    """The last generation that changed the past. Since then, rows have only begun and ended."""
    feed: Feed = field(default_factory=Feed)
    files: dict[str, list[DataFile]] = field(default_factory=dict)
    columns: dict[str, list[str]] = field(default_factory=dict)
    """The columns that each table's files have."""
    custom_kinds: Declarations = ()
    """Every one that a config or a snapshot has declared, with every column that it has had."""
    views: dict[str, SqlFile] = field(default_factory=dict)
    """Those of the last config's `sql_dir`, for the DuckDB file."""
    consumed: list[str] = field(default_factory=list)
    """Inbox entries that a change to the past took in. If a crash left one behind, loading it would undo that."""
    superseded: dict[str, datetime] = field(default_factory=dict)
    """Files that a reader of an earlier manifest may still need, with the time that they were dropped."""

    @property
    def registry(self) -> Registry:
        return registry_of(self.custom_kinds)

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=1)

    def next_generation(self, time: datetime) -> int:
        """It grows with the clock, so a restored backup goes on above the commits that were made after the backup."""
        return self.generation + max(1, (time - (self.committed_at or time)) // _TICK)

    def file_names(self) -> set[str]:
        """The files of the tables and of the change feed, and those that are kept for an undo."""
        groups = (self.files, *(kept.files for kept in self.prunes), *(kept.files for kept in self.forgotten))
        logs = {log.file.name for log in self.feed.logs}
        return logs | {file.name for group in groups for files in group.values() for file in files}

    def name_now(self, cluster: str) -> str:
        return self.renames.get(cluster, cluster)

    def columns_of(self, table: str) -> list[str]:
        """Empty for a table that is not stored."""
        known: dict[str, list[str]] = schema_data("format_1")["columns"] if self.format == 1 else self.columns
        return known.get(table, [])

    def select(self, table: str, *, current: bool = True, since: datetime | None = None) -> list[DataFile]:
        """A table's files that may hold rows that end at or after `since`, and its open rows if `current`."""
        return [
            file
            for file in self.files.get(table, [])
            if (current if file.span == "current" else since is None or (file.high or since) >= since)
        ]

    def has_rows(self, table: str) -> bool:
        return any(file.rows for file in self.files.get(table, ()))

    def current(self, table: str) -> list[DataFile]:
        return [file for file in self.files.get(table, []) if file.span == "current"]


def for_scan(files: list[DataFile]) -> list[DataFile]:
    """DuckDB estimates a scan from its first file. After an empty one, it plans joins as nested loops."""
    return files if not files or files[0].rows else sorted(files, key=lambda file: -file.rows)


def generation(name: str) -> int:
    """The generation that a data file or a copy of it was written for, or 0 if nodeledger did not write it."""
    return int(match[1]) if (match := _DATA_FILE.fullmatch(name)) else 0
