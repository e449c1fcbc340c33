"""`rename`: give a cluster's history another name."""

from contextlib import suppress
from functools import partial

import msgspec

from nodeledger.config import ConfigSource
from nodeledger.errors import NodeledgerError, UsageError, suggest
from nodeledger.load.commit import Change
from nodeledger.load.tags import record_tag_changes
from nodeledger.maintain.run import Outcome, ledger_of, maintain
from nodeledger.text import check_cluster_name
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.engine import literal, scalar
from nodeledger.warehouse.inbox import Inbox
from nodeledger.warehouse.inbox_file import BadEntry
from nodeledger.warehouse.location import Location
from nodeledger.warehouse.transaction import Transaction


def rename(
    warehouse: Location,
    old: str,
    new: str | None = None,
    config: ConfigSource = None,
    *,
    forget: bool = False,
    dry_run: bool = False,
) -> Outcome:
    """Give a cluster's whole history another name, which no cluster may have yet. Later snapshots follow it.

    With `forget` and no new name, snapshots of `old` stop following, so that another cluster can have that name.
    """
    if forget != (new is None):
        raise UsageError("Give either the new name or --forget.")
    if new is None:
        return maintain(warehouse, config, partial(_forget, old), dry_run=dry_run)
    check_cluster_name(new)
    return maintain(warehouse, config, partial(_rename, old, new), dry_run=dry_run)


def _rename(old: str, new: str, tx: Transaction, change: Change, outcome: Outcome) -> None:
    manifest = tx.manifest
    ledger_of(tx, old)
    if _count(tx, tx.rows_including_pruned("snapshots"), new):
        raise NodeledgerError(f'"{new}" already has a history. Choose another name, or forget its snapshots first.')
    for name, table in tx.registry.tables.items():
        if "cluster" in table.names:
            count, *_ = tx.including_undoable(name, partial(_rename_rows, tx, name, old, new))
            if table.role not in ("plain", "cache"):
                outcome.affected[name] = count
    if (other := manifest.renames.get(new, old)) != old:
        outcome.warnings.append(
            f'Snapshots named "{new}" went to "{other}" until now. From here on they go to this history, so make sure '
            f'that no collector still calls "{other}" that.'
        )

    def renamed(name: str) -> str:
        return new if name == old else name

    earlier = {name: renamed(now) for name, now in manifest.renames.items() if name != new}
    manifest.renames = earlier | {old: new}
    manifest.losses = [
        msgspec.structs.replace(loss, clusters=tuple(map(renamed, loss.clusters))) for loss in manifest.losses
    ]
    manifest.forgotten = [msgspec.structs.replace(each, cluster=renamed(each.cluster)) for each in manifest.forgotten]
    settings = manifest.settings
    tags = {new: settings.tags[old] | settings.tags.get(new, {})} if old in settings.tags else {}
    record_tag_changes(tx, {new: settings.tags.get(old, {})}, tags)
    manifest.settings = msgspec.structs.replace(
        settings,
        tags={name: given for name, given in settings.tags.items() if name != old} | tags,
        pool_clusters={key: renamed(name) for key, name in settings.pool_clusters.items()},
    )
    change.afterwards.append(partial(_rename_left_in_inbox, tx.warehouse.inbox, manifest.renames))


def _count(tx: Transaction, rows: str, cluster: str) -> int:
    count: int = scalar(tx.connection, f"select count(*) from ({rows}) where cluster = ?", [cluster])
    return count


def _rename_rows(tx: Transaction, table: str, old: str, new: str) -> int:
    renamed = f"select * replace (if(cluster = {literal(old)}, {literal(new)}, cluster) as cluster) from file"
    counts = {file: _count(tx, tx.scan([file]), old) for file in tx.manifest.files[table]}
    holders = [file for file, count in counts.items() if count]
    tx.rewrite(tx.connection, table, (file for file in holders if file.span != "current"), renamed)
    if any(file.span == "current" for file in holders):  # The new name may belong in another file.
        tx.set_current(tx.connection, table, f"with file as ({tx.scan(tx.manifest.current(table))}) {renamed}")
    return sum(counts.values())


def _rename_left_in_inbox(inbox: Inbox, renames: dict[str, str]) -> None:
    """Those that were set aside, or wait for their time, may be loaded when the old name is another cluster's."""
    for name, attempt in inbox.attempts(inbox.everything()).items():
        if isinstance(attempt, Attempt) and attempt.cluster in renames:
            with suppress(BadEntry, FileNotFoundError):
                renamed = msgspec.structs.replace(attempt, cluster=renames[attempt.cluster])
                inbox.replace(name, renamed, inbox.documents(name))


def _forget(old: str, tx: Transaction, change: Change, outcome: Outcome) -> None:
    renames = tx.manifest.renames
    if old not in renames:
        raise NodeledgerError(f'"{old}" is not the old name of a cluster. {suggest(old, renames)}')
    tx.manifest.renames = {name: now for name, now in renames.items() if name != old}
    change.afterwards.append(partial(_rename_left_in_inbox, tx.warehouse.inbox, renames))
