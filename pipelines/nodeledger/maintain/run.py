"""What the commands that change the past share. Each first loads the inbox, and is one commit."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from nodeledger.config import ConfigSource, read_config
from nodeledger.errors import NodeledgerError, suggest
from nodeledger.load.commit import Change, transact
from nodeledger.load.run import describe_bugs, take_inbox
from nodeledger.warehouse.engine import literal
from nodeledger.warehouse.location import Location, Warehouse
from nodeledger.warehouse.transaction import Transaction


@dataclass
class Outcome:
    rows: dict[str, tuple[int, int]] = field(default_factory=dict)
    """For each table whose size changed, its number of rows before and after."""
    affected: dict[str, int] = field(default_factory=dict)
    """For each table, how many rows were ended or altered where they stand."""
    warnings: list[str] = field(default_factory=list)
    is_behind: bool = False
    """parquet/, the DuckDB file or an inbox entry still shows what was there before."""
    before: datetime | None = None
    """The time of the prune that was made or undone."""
    restored: tuple[str, datetime] | None = None
    """The cluster and the time of the forgotten snapshot that was brought back."""


Work = Callable[[Transaction, Change, Outcome], None]


def maintain(location: Location, config: ConfigSource, work: Work, *, dry_run: bool) -> Outcome:
    """A dry run does all the work in the scratch folder, so what it reports is what would happen."""
    warehouse = Warehouse(location)
    warehouse.manifest()

    def sizes(tx: Transaction) -> dict[str, int]:
        return {
            name: sum(file.rows for file in tx.manifest.files[name]) for name in (*tx.registry.of_kinds, "snapshots")
        }

    def whole(tx: Transaction, change: Change) -> Outcome:
        # What waited would otherwise come in afterwards, under an old name or just after being forgotten.
        loaded = take_inbox(tx, change, once=True)
        outcome = Outcome(warnings=[*loaded.warnings, *(reason.message for reason in loaded.set_aside.values())])
        if loaded.bugs:
            outcome.warnings.append(describe_bugs(loaded))
        before, files = sizes(tx), dict(tx.manifest.files)
        work(tx, change, outcome)
        if tx.manifest.files != files:
            tx.mark_correction()
        outcome.rows = {name: (before[name], after) for name, after in sizes(tx).items() if after != before[name]}
        outcome.affected = {name: count for name, count in outcome.affected.items() if count}
        return outcome

    outcome, change = transact(warehouse, read_config(config), whole, dry_run=dry_run)
    outcome.warnings += change.warnings
    outcome.is_behind |= change.is_behind
    return outcome


def ledger_of(tx: Transaction, cluster: str) -> str:
    ledger = tx.rows("snapshots")
    known = [name for (name,) in tx.connection.execute(f"select distinct cluster from ({ledger})").fetchall()]
    if cluster in tx.manifest.renames:
        raise NodeledgerError(f'"{cluster}" was renamed to "{tx.manifest.renames[cluster]}". Use that name.')
    if cluster not in known:
        raise NodeledgerError(f'There is no cluster "{cluster}" in {tx.warehouse}. {suggest(cluster, known)}')
    return f"select * from ({ledger}) where cluster = {literal(cluster)}"
