"""`repair`: return to the newest commit, and rebuild the files that are damaged or missing."""

from dataclasses import dataclass, field
from datetime import timedelta

from nodeledger.config import ConfigSource, read_config
from nodeledger.errors import NodeledgerError
from nodeledger.load import feed, matches
from nodeledger.load.commit import Change, plain_rows, transact
from nodeledger.load.rows import table_values
from nodeledger.maintain.manifests import newest_manifest
from nodeledger.maintain.salvage import Salvage, overlapping, same_bytes
from nodeledger.maintain.verify import check_rows
from nodeledger.maintain.verify_facts import differing_facts
from nodeledger.publish import parquet
from nodeledger.times import rfc3339
from nodeledger.warehouse import failure, iceberg_copies
from nodeledger.warehouse.engine import literal, scalar, timestamp
from nodeledger.warehouse.location import Checkout, Location, Warehouse
from nodeledger.warehouse.manifest import DataFile, Forgotten, Loss, Prune
from nodeledger.warehouse.transaction import Transaction, damage, is_intact


@dataclass
class Repair:
    done: list[str] = field(default_factory=list)
    """A sentence for each thing that was mended. Empty if nothing was damaged."""
    lost: list[str] = field(default_factory=list)
    """A sentence for each set of rows that the warehouse goes on without."""
    warnings: list[str] = field(default_factory=list)


def repair(
    warehouse: Location = None, config: ConfigSource = None, *, force: bool = False, dry_run: bool = False
) -> Repair:
    """Mend what is damaged, in one commit. If rows are gone for good, it changes nothing unless `force` is given."""
    warehouse, settings = Warehouse(warehouse), read_config(config)
    if not warehouse.storage.exists():
        raise warehouse.missing()
    run = _Run(settings.duckdb_path, force)
    result, change = transact(warehouse, settings, run.prove, dry_run=dry_run, checkout=run.checkout, mend=run.mend)
    result.warnings += change.warnings
    return result


def describe(tx: Transaction, loss: Loss) -> str:
    """Which clusters a lost file held is not known, so these are all that it can have held."""
    when = f"were open at {rfc3339(loss.until)}"
    if loss.since:
        verb = "are dated" if tx.registry.tables[loss.table].is_appended else "ended"
        when = f"{verb} from {rfc3339(loss.since)} to {rfc3339(loss.until)}"
    clusters = f"{'of' if len(loss.clusters) == 1 else 'among'} {', '.join(loss.clusters) or 'no known cluster'}"
    return f"{loss.table}: {loss.rows:,} of the rows that {when}, {clusters}."


class _Run:
    """The steps of a repair. All of them run again if another writer commits first."""

    def __init__(self, duckdb_path: str | None, force: bool) -> None:
        self._duckdb_path, self._force = duckdb_path, force
        self._result = Repair()
        self._rebuilt: set[str] = set()

    def checkout(self, warehouse: Warehouse) -> Checkout:
        found = newest_manifest(warehouse)
        self._result, self._rebuilt = Repair(found.done, found.lost), set()
        if found.is_rebuilt:
            self._rebuilt = set(found.manifest.registry.of_kinds)
        return found.manifest, found.token

    def mend(self, tx: Transaction) -> None:
        self._mend_undos(tx)
        gone: list[tuple[str, list[DataFile], int]] = []
        with Salvage(tx, self._duckdb_path) as salvage:
            for table in list(tx.manifest.files):
                damaged = [file for file in tx.manifest.files[table] if not self._has_bytes(tx, table, file)]
                if damaged and not self._make_again(tx, table):
                    self._rebuilt.add(table)
                    for files in overlapping(damaged):
                        source, missing = salvage.rebuild(table, files, damaged)
                        damaged = [file for file in damaged if file not in files]
                        if source:
                            count, names = sum(file.rows for file in files), " and ".join(file.name for file in files)
                            self._did(f"{table}: rebuilt {names} from {source}, {count - missing:,} of {count:,} rows.")
                        if missing:
                            gone.append((table, files, missing))
        losses = [_loss(tx, *each) for each in gone]
        self._result.lost += [describe(tx, loss) for loss in losses]
        if self._result.lost and not self._force:
            raise NodeledgerError(
                f"{tx.warehouse}: nothing was changed, because nothing here still holds these:\n  "
                + "\n  ".join(self._result.lost)
                + '\nCopy what "nodeledger verify" names from a backup, or go on without them with --force.'
            )
        for loss in losses:
            _go_on_without(tx, loss)
        if self._result.done or self._result.lost:
            tx.mark_correction()
            feed.restart(tx)
            tx.manifest.catalog = ""  # The facts may have been made from what was damaged.
        elif wrong := [name for name, _ in differing_facts(tx.warehouse, tx.base)]:
            tx.manifest.catalog = ""
            self._did(f"Made the facts again, since {', '.join(wrong)} differed from what the history gives.")

    def prove(self, tx: Transaction, change: Change) -> Repair:
        affected = [
            table
            for table in tx.registry.of_kinds.values()
            if self._rebuilt & {table.name, table.root or "", "snapshots"}
        ]
        problems = [f"{f.table}: {f.problem}" for f in check_rows(tx.warehouse, tx.manifest, tx.rows, affected)]
        if problems and not self._force:
            raise NodeledgerError(
                f"{tx.warehouse}: nothing was changed, because the rebuilt history fails its checks:\n  "
                + "\n  ".join(problems)
                + "\nRestore from a backup, or accept it as it is with --force."
            )
        self._result.warnings += problems
        if affected and not problems:
            self._did(f"Checked {', '.join(table.name for table in affected)} as verify does, and found nothing wrong.")
        storage = tx.warehouse.storage
        if copies := _damaged_copies(tx):
            self._did(f"Replaced the damaged {' and '.join(copies)}.")
            change.afterwards.append(lambda: _replace_copies(tx, copies))
        if self._result.done or self._result.lost:
            change.afterwards.append(lambda: failure.clear(storage))
        return self._result

    def _did(self, sentence: str) -> None:
        self._result.done.append(sentence)

    def _has_bytes(self, tx: Transaction, table: str, file: DataFile) -> bool:
        if not damage(tx.warehouse, file):
            return True
        if source := same_bytes(tx, table, file):
            self._did(f"{table}: restored {file.name} from {source}, with the right checksum.")
        return bool(source)

    def _make_again(self, tx: Transaction, table: str) -> bool:
        """Some tables hold nothing of their own."""
        if table in plain_rows(tx.base):
            tx.set_current(tx.connection, table, table_values(tx, table, plain_rows(tx.base)[table]))
        elif table not in tx.registry.tables:
            tx.manifest.files[table] = []
        elif table in matches.WRITTEN:
            tx.empty(table)
            tx.manifest.matched = ""
        elif tx.registry.tables[table].role == "cache":
            tx.empty(table)
        else:
            return False
        self._did(f"{table}: made it again, since it only repeats what is stored elsewhere.")
        return True

    def _mend_undos(self, tx: Transaction) -> None:
        def is_whole(kept: Prune | Forgotten) -> bool:
            return all(self._has_bytes(tx, table, file) for table, files in kept.files.items() for file in files)

        prunes = tx.manifest.prunes
        if broken := [number for number, prune in enumerate(prunes, 1) if not is_whole(prune)]:
            tx.manifest.prunes = prunes[max(broken) :]
            before = rfc3339(prunes[max(broken) - 1].before)
            self._result.lost.append(f"What is kept to undo the prune before {before}, and any earlier prune.")
        damaged = [each for each in tx.manifest.forgotten if not is_whole(each)]
        tx.manifest.forgotten = [each for each in tx.manifest.forgotten if each not in damaged]
        for each in damaged:
            self._result.lost.append(f"The forgotten snapshot of {each.cluster} at {rfc3339(each.taken_at)}.")


def _loss(tx: Transaction, table: str, files: list[DataFile], rows: int) -> Loss:
    since = min((file.low for file in files if file.low), default=None)
    until = max((file.high for file in files if file.high), default=None)
    ledger, kinds = (
        tx.rows("snapshots"),
        [kind.name for kind in tx.registry.kinds.values() if tx.registry.tables[table] in kind.tables],
    )
    # A row begins and ends only at a good snapshot of its kind.
    is_source = f"status <> 'failed' and kind in ({', '.join(map(literal, kinds))})" if kinds else "true"
    if since and until and kinds:
        is_source += f" and taken_at between {timestamp(since)} and {timestamp(until)}"
    clusters = f"select cluster from ({ledger}) where {is_source}"
    if table == "snapshots":
        clusters += "".join(
            f" union select cluster from ({tx.rows(kind.table)})" for kind in tx.registry.kinds.values()
        )
    names = tuple(sorted(name for (name,) in tx.connection.execute(f"select distinct * from ({clusters})").fetchall()))
    latest = f"select coalesce(max(taken_at) filter (taken_at <= now()), now()) from ({ledger}) where {is_source}"
    return Loss(table, rows, names, since, until or scalar(tx.connection, latest))


def _go_on_without(tx: Transaction, loss: Loss) -> None:
    tx.manifest.losses = [*tx.manifest.losses, loss]
    if loss.since or loss.table not in tx.registry.of_kinds:
        return
    # With no fingerprint, the next snapshot is flattened whole and opens the lost rows again.
    tx.empty("fingerprints")
    for child in (table for table in tx.registry.of_kinds.values() if table.root == loss.table != table.name):
        # No snapshot would end the rows of an object that has none in its root table.
        rows, roots = (tx.scan(tx.manifest.current(name)) for name in (child.name, loss.table))
        joined = f"join ({roots}) using (cluster, {child.key})"
        ends = f"greatest({timestamp(loss.until + timedelta.resolution)}, valid_from + interval 1 microsecond)"
        tx.append(tx.connection, child.name, f"select * replace ({ends} as valid_to) from ({rows}) anti {joined}")
        tx.set_current(tx.connection, child.name, f"select * from ({rows}) semi {joined}")


def _damaged_copies(tx: Transaction) -> dict[str, str]:
    """Each with its data file. A copy with the right name and size is not made again, whatever it holds."""
    storage, files = tx.warehouse.storage, {file.name: file for group in tx.manifest.files.values() for file in group}
    layout = parquet.layout(tx.manifest)
    copies = {f"{folder}/{file}": name for folder, names in layout.items() for file, name in names.items()}
    copies |= {iceberg_copies.name_of(name): name for name in files}
    present = storage.sizes("parquet/") | storage.sizes(iceberg_copies.FOLDER)
    return {
        copy: name
        for copy, name in copies.items()
        if copy in present and not is_intact(tx.warehouse, copy, files[name])
    }


def _replace_copies(tx: Transaction, copies: dict[str, str]) -> None:
    """Not left to publishing, since a repair may have no config that names the Iceberg catalog."""
    live = tx.manifest.file_names()
    tx.warehouse.storage.delete(list(copies))
    tx.warehouse.storage.copy({copy: name for copy, name in copies.items() if name in live})
