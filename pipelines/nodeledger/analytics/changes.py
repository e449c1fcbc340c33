"""The change feed: the versions of a table that changed after a commit. load/feed.py writes the logs that it reads."""

from duckdb import DuckDBPyRelation

from nodeledger.analytics.connection import Reader
from nodeledger.errors import NodeledgerError, UsageError, choices
from nodeledger.package_data import statement
from nodeledger.tables import Table
from nodeledger.warehouse.engine import identifier, literal, no_rows, scalar, scan
from nodeledger.warehouse.location import Location
from nodeledger.warehouse.manifest import DataFile, FeedLog, Manifest
from nodeledger.warehouse.retention import FEED_PERIOD
from nodeledger.warehouse.stored import stored_rows
from nodeledger.warehouse.transaction import damage


class MustStartOver(NodeledgerError):
    """The feed cannot go on from this commit, so the consumer must empty its copy and start from 0."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} Empty the copy, and start from 0 with --since 0.")


def changes(table: str, since: int, warehouse: Location = None) -> DuckDBPyRelation:
    """The rows of `nodeledger changes TABLE --since COMMIT`. They are read as they are fetched, within the hour."""
    reader = Reader(warehouse)
    return reader.connection.sql(changes_query(reader, table, since))


def changes_query(reader: Reader, name: str, since: int) -> str:
    table, manifest = reader.registry.of_kinds.get(name.removesuffix("_history")), reader.manifest
    if table is None:
        raise UsageError(f'"{name}" is not a history table. {choices(name, reader.registry.of_kinds)}')
    if since < 0:
        raise UsageError(f"{since} is not a commit. The first to ask for is 0.")
    if since == 0:
        every = _rows(reader, table, manifest.files.get(table.name, []))
        return f"select 'upsert' as change, {last_change(manifest, table)}::bigint as commit, * from ({every})"
    _require_known(reader, table, since)

    kinds = ", ".join(literal(kind.name) for kind in reader.registry.kinds.values() if table in kind.tables)
    loaded = f"from ({_logs(reader, table, 'snapshots', since)}) where kind in ({kinds})"
    logged = _logs(reader, table, table.name, since)
    # No version ends before it starts, so the files that end earlier hold none that changed.
    times = f"""select taken_at as moment, commit from ({loaded})
                union all select {table.start_column}, commit from ({logged})"""
    earliest = scalar(reader.connection, f"select min(moment) from ({times}) where commit > {since:d}")
    files = manifest.select(table.name, since=earliest) if earliest else []

    def is_at(instant: str, column: str) -> str:
        same = (f"{instant}.{name} = versions.{name}" for name in ("cluster", *["kind"] * table.is_shared))
        return " and ".join([*same, f"{instant}.taken_at = versions.{column}"])

    key = [identifier(column) for column in table.version_key]
    return statement("commands/changes").format(
        versions=_rows(reader, table, files),
        loaded=loaded,
        logged=logged,
        since=since,
        kind="kind," * table.is_shared,
        key=", ".join(key),
        is_began=is_at("began", table.start_column),
        is_ended=is_at("ended", table.end_column),
        is_corrected=" and ".join(f"corrected.{column} is not distinct from versions.{column}" for column in key),
    )


def _start(manifest: Manifest) -> int:
    return manifest.generation if manifest.feed.start is None else manifest.feed.start


def last_change(manifest: Manifest, table: Table) -> int:
    """A commit that the feed still knows however long the table stays as it is, which the newest need not be."""
    marks = (manifest.feed.expired, *(log.commits for log in manifest.feed.logs))
    return max(_start(manifest), *(each.get(table.name, 0) for each in marks))


def _require_known(reader: Reader, table: Table, since: int) -> None:
    manifest, feed = reader.manifest, reader.manifest.feed
    if since < (start := _start(manifest)):
        cause = "a scrub" if start == manifest.last_scrub else "an upgrade or a repair"
        raise MustStartOver(f"Commit {since} is too old: the feed begins at commit {start}, because of {cause}.")
    if since < feed.expired.get(table.name, 0):
        raise MustStartOver(f"Commit {since} is too old: changes are kept for {FEED_PERIOD.days} days.")
    if not _was_made(reader, since):
        raise MustStartOver(
            f"The feed of {reader.warehouse} has no commit {since}, so that is of another warehouse, or of this one "
            "before a backup was restored."
        )


def _was_made(reader: Reader, commit: int) -> bool:
    manifest, feed = reader.manifest, reader.manifest.feed
    if commit <= (manifest.generation if manifest.format <= 2 else feed.consecutive_until):
        return True
    marks = (feed.expired, *(log.commits for log in feed.logs))
    if commit in (feed.start, manifest.generation, *(number for each in marks for number in each.values())):
        return True
    gathered = [log for log in feed.logs if log.is_gathered and max(log.commits.values()) > commit]
    return bool(gathered) and scalar(
        reader.connection, f"select {commit:d} in (select commit from ({_scan(reader, gathered)}))"
    )


def _logs(reader: Reader, table: Table, of: str, since: int) -> str:
    """A query for the logs of one sort that have changes to a table after a commit."""
    logs = [log for log in reader.manifest.feed.logs if log.of == of and log.commits.get(table.name, 0) > since]
    query = f"select *, null::bigint as commit from ({no_rows(reader.registry.tables[of])})"
    return f"{query} union all by name {_scan(reader, logs)}" if logs else query


def _scan(reader: Reader, logs: list[FeedLog]) -> str:
    if damaged := next((log.file for log in logs if damage(reader.warehouse, log.file)), None):
        raise MustStartOver(f"{reader.warehouse}: {damaged.name}, a log of changes, is damaged or missing.")
    return scan((reader.warehouse.storage.url(log.file.name) for log in logs), by_name=True)


def _rows(reader: Reader, table: Table, files: list[DataFile]) -> str:
    return stored_rows(reader.warehouse.storage, reader.manifest, table, files)
