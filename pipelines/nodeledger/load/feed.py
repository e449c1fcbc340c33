"""Recording what each commit changed, for `changes`. The logs name versions, and the rows are read from the history.

In a commit that does not change the past, versions only begin and end, at the times of its snapshots. So its log is
just those snapshots. Any other commit is compared with the one before it, and the keys that differ are logged.
"""

from collections import defaultdict
from dataclasses import dataclass

import msgspec

from nodeledger.package_data import statement
from nodeledger.tables import Table
from nodeledger.times import now
from nodeledger.warehouse.engine import identifier, no_rows, scan
from nodeledger.warehouse.manifest import DataFile, Feed, FeedLog
from nodeledger.warehouse.retention import FEED_PERIOD
from nodeledger.warehouse.transaction import Transaction, damage

_MOST_SMALL_LOGS = 24
_SMALL_BYTES = 1 << 20


@dataclass
class _Files:
    """How a commit changed a table's list of files."""

    dropped: list[DataFile]
    added: list[DataFile]


def restart(tx: Transaction) -> None:
    """Drop every log, so that each consumer must start from 0."""
    tx.manifest.feed = Feed(start=tx.generation)


def record(tx: Transaction) -> None:
    """Call before compaction, which moves rows between files and changes none."""
    if tx.manifest.feed.start in (None, tx.generation):
        return restart(tx)
    if tx.base.format == 2:
        tx.manifest.feed = msgspec.structs.replace(tx.manifest.feed, consecutive_until=tx.base.generation)
    changed = {name: files for name in tx.registry.of_kinds if (files := _changed_files(tx, name))}
    logs = []
    if tx.manifest.last_correction == tx.generation:
        logs = [
            _log(tx, name, [name], _changed_keys(tx, tx.registry.of_kinds[name], files))
            for name, files in changed.items()
        ]
    elif changed and (ledger := _changed_files(tx, "snapshots")):
        new = f"({tx.rows_of('snapshots', ledger.added)}) except ({tx.rows_of('snapshots', ledger.dropped)})"
        query = f"select cluster, kind, taken_at from ({new}) where status <> 'failed'"
        logs = [_log(tx, "snapshots", list(changed), query)]
    feed = tx.manifest.feed
    tx.manifest.feed = msgspec.structs.replace(feed, logs=[*feed.logs, *(log for log in logs if log.file.rows)])
    _expire(tx, [log for log in feed.logs if now() - log.written_at > FEED_PERIOD])
    return _gather(tx)


def _changed_files(tx: Transaction, table: str) -> _Files | None:
    before, after = set(tx.base.files.get(table, [])), set(tx.manifest.files[table])
    files = _Files([file for file in before - after if file.rows], [file for file in after - before if file.rows])
    return files if files.dropped or files.added else None


def _changed_keys(tx: Transaction, table: Table, files: _Files) -> str:
    """A column that is new is NULL in an old key, as it is in a consumer's copy."""
    key = ", ".join(map(identifier, table.version_key))
    before = f"{no_rows(table)} union all by name {tx.rows_of(table.name, files.dropped)}"
    after = tx.rows_of(table.name, files.added)
    if tx.base.columns_of(table.name) != table.names or not (files.dropped and files.added):
        return f"select {key} from ({before}) union all select {key} from ({after})"
    # An empty list or map may hash as NULL does.
    nulls = (f"{identifier(column.name)} is null" for column in table.columns if column.type in ("list", "map"))
    content = ", ".join([*map(identifier, table.names), *nulls])
    return statement("load/changed_keys").format(before=before, after=after, key=key, content=content)


def _log(tx: Transaction, of: str, tables: list[str], query: str) -> FeedLog:
    file = _write(tx, f"select *, {tx.generation}::bigint as commit from ({query}\n)")
    return FeedLog(of, file, dict.fromkeys(tables, tx.generation), now())


def _write(tx: Transaction, query: str) -> DataFile:
    return tx.write(tx.connection, "changes", query, "current")


def _expire(tx: Transaction, logs: list[FeedLog]) -> None:
    feed = tx.manifest.feed
    expired = _latest([feed.expired, *(log.commits for log in logs)])
    tx.manifest.feed = msgspec.structs.replace(
        feed, expired=expired, logs=[log for log in feed.logs if log not in logs]
    )


def _gather(tx: Transaction) -> None:
    """Join the small logs of single commits, once each, so that a week of them is few files."""
    small: dict[str, list[FeedLog]] = defaultdict(list)
    for log in tx.base.feed.logs:
        if not log.is_gathered and log.file.size < _SMALL_BYTES and log in tx.manifest.feed.logs:
            small[log.of].append(log)
    for of, logs in small.items():
        if len(logs) < _MOST_SMALL_LOGS:
            continue
        if damaged := [log for log in logs if damage(tx.warehouse, log.file)]:
            _expire(tx, damaged)  # A log holds no history, so its loss must not stop a load.
            continue
        file = _write(tx, scan((tx.warehouse.storage.url(log.file.name) for log in logs), by_name=True))
        joined = FeedLog(of, file, _latest([log.commits for log in logs]), logs[-1].written_at, is_gathered=True)
        feed = tx.manifest.feed
        tx.manifest.feed = msgspec.structs.replace(feed, logs=[*(log for log in feed.logs if log not in logs), joined])


def _latest(commits: list[dict[str, int]]) -> dict[str, int]:
    return dict(sorted(pair for each in commits for pair in each.items()))
