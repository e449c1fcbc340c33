"""`prune`: drop old history, and bring it back."""

from collections.abc import Iterable
from datetime import datetime

from nodeledger.config import ConfigSource
from nodeledger.errors import NodeledgerError, UsageError, suggest
from nodeledger.kinds import PRIMARY
from nodeledger.load.commit import Change
from nodeledger.load.merge import rejoin
from nodeledger.maintain.run import Outcome, maintain
from nodeledger.times import now, parse_time, rfc3339
from nodeledger.warehouse.engine import scalar, timestamp
from nodeledger.warehouse.location import Location
from nodeledger.warehouse.manifest import DataFile, Prune
from nodeledger.warehouse.retention import UNDO_PERIOD
from nodeledger.warehouse.transaction import Transaction


def prune(
    warehouse: Location = None,
    before: str | datetime | None = None,
    tables: str | Iterable[str] = (),
    config: ConfigSource = None,
    *,
    undo: bool = False,
    dry_run: bool = False,
) -> Outcome:
    """Drop the versions that ended before a time: of some tables, or of all of them along with the ledger.

    With `undo`, bring back what the last prune dropped instead. The outcome's `before` is the time that applied.
    """
    chosen = [tables] if isinstance(tables, str) else list(tables)
    if undo:
        if before is not None or chosen:
            raise UsageError("--undo takes back the whole of the last prune. Leave out --before and --table.")
        return maintain(warehouse, config, _undo, dry_run=dry_run)
    if before is None:
        raise UsageError("Say how far to prune with --before, or take back the last prune with --undo.")
    asked = parse_time(before)
    if asked > now():
        raise UsageError(f"{rfc3339(asked)} is in the future, and every snapshot before it would be refused.")

    def work(tx: Transaction, change: Change, outcome: Outcome) -> None:
        pruned = _with_children(tx, chosen)
        seen = f"select max(taken_at) from ({tx.rows('snapshots')}) where status = 'ok' and taken_at <= ?"
        newest: datetime | None = scalar(tx.connection, seen, [now()])
        if newest is None:
            outcome.warnings.append("Nothing has been observed yet, so nothing is pruned.")
            return
        if asked > newest:
            outcome.warnings.append(
                f"{rfc3339(asked)} is later than the newest observation, so the time was moved back to that, "
                f"{rfc3339(newest)}. Check this machine's clock, and that snapshots are still taken."
            )
            # A clock that may be ahead must not end the time to undo them.
            tx.manifest.prunes, tx.manifest.forgotten = tx.base.prunes, tx.base.forgotten
        outcome.before = min(asked, newest)
        _drop(tx, outcome.before, pruned)

    return maintain(warehouse, config, work, dry_run=dry_run)


def _with_children(tx: Transaction, tables: list[str]) -> list[str]:
    """The rows of a child table cannot outlast their objects."""
    for name in tables:
        if name not in tx.registry.of_kinds:
            raise UsageError(f'"{name}" is not a history table. {suggest(name, tx.registry.of_kinds)}')
        if name == PRIMARY.table:
            raise UsageError(
                f"The other tables' rows belong to those of {name}, so it cannot be pruned alone. Leave out --table."
            )
    return [name for name, table in tx.registry.of_kinds.items() if name in tables or table.root in tables]


def _drop(tx: Transaction, before: datetime, tables: list[str]) -> None:
    manifest, moment, dropped = tx.manifest, timestamp(before), {}

    def older(table: str) -> list[DataFile]:
        return [file for file in manifest.select(table, current=False) if file.low and file.low < before]

    for name in tables or tx.registry.of_kinds:
        whole = [file for file in older(name) if file.high and file.high < before]
        tx.replace(name, whole, [])
        dropped[name] = whole + _take_out(tx, name, older(name), f"{tx.registry.of_kinds[name].end_column} < {moment}")
    if not tables:
        # The last good snapshot before the horizon stays: it is the observation of what was there at that time.
        tx.connection.execute(f"""
            create table anchors as
            select cluster, kind, max(taken_at) as anchor_at from ({tx.rows("snapshots")})
            where status <> 'failed' and taken_at < {moment} group by all
        """)
        anchor = "select anchor_at from anchors where anchors.cluster = file.cluster and anchors.kind = file.kind"
        dropped["snapshots"] = _take_out(tx, "snapshots", older("snapshots"), f"taken_at < least(({anchor}), {moment})")
    had = manifest.horizons
    manifest.horizons = had | {name: max(before, had.get(name, before)) for name in tables or tx.registry.of_kinds}
    # A prune that changed nothing, as a daily one does after a slip, must not stand before the one to undo.
    if manifest.horizons != had or any(dropped.values()):
        files = {name: found for name, found in dropped.items() if found}
        manifest.prunes = [*manifest.prunes, Prune(tx.generation, now(), before, had, files)]


def _take_out(tx: Transaction, table: str, files: list[DataFile], condition: str) -> list[DataFile]:
    """Move the rows that meet a condition from these files to new ones, which are not the table's."""
    taken = []
    for file in files:
        part = tx.write(tx.connection, table, f"select * from ({tx.scan([file])}) as file where {condition}", file.span)
        if part.rows:
            tx.rewrite(tx.connection, table, [file], f"select * from file where not ({condition})")
            taken.append(part)
    return taken


def _undo(tx: Transaction, change: Change, outcome: Outcome) -> None:
    """Nothing before a horizon can be loaded or forgotten, so the rows still fit where they were."""
    manifest = tx.manifest
    if not manifest.prunes:
        raise NodeledgerError(
            f"{tx.warehouse} has no prune to undo. One can be undone for {UNDO_PERIOD.days} days; after that, what it "
            "dropped is only in backups."
        )
    *manifest.prunes, last = manifest.prunes
    for name, files in last.files.items():
        for file in files:
            tx.check(file)
        tx.replace(name, [], files)
        if name in tx.registry.history and manifest.last_scrub > last.generation:
            rejoin(tx, tx.registry.history[name])
    manifest.horizons, outcome.before = last.horizons, last.before
    if any(reason.cause == "horizon" for reason in tx.warehouse.inbox.aside().values()):
        outcome.warnings.append('Snapshots were refused because of a prune. Run "nodeledger load --retry".')
