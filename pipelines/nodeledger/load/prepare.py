"""Preparing a group's load: all of its work but the commit. It takes no lock, and changes nothing that is read."""

import io
from contextlib import closing

import msgspec
from msgspec.structs import replace

from nodeledger.config import Config
from nodeledger.errors import NodeledgerError
from nodeledger.load.batch import Loader
from nodeledger.load.groups import Group
from nodeledger.load.limits import limit, tuned_interpreter
from nodeledger.load.migrate import is_declared, is_migrated, migrate
from nodeledger.load.result import LoadResult
from nodeledger.load.settings import adopt_settings
from nodeledger.load.waiting import read_waiting
from nodeledger.warehouse import prepared
from nodeledger.warehouse.engine import literal
from nodeledger.warehouse.inbox import entries_in
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.manifest import DataFile
from nodeledger.warehouse.transaction import Transaction, store_side_by_side

TOUCHED = "touched"
"""Beside the tables, a result has a file that says which objects' open rows changed in each."""


class Prepared(msgspec.Struct):
    group: Group
    dropped: dict[str, list[DataFile]]
    """For each table. A current file may also hold other clusters' rows, which `added` lacks."""
    added: dict[str, list[DataFile]]
    is_correction: bool
    finished: list[str]
    """The inbox entries that it has loaded, or found to be repeats."""
    result: LoadResult


def prepare(warehouse: Warehouse, config: Config, group: Group, *, threads: int | None = None) -> str | None:
    """Leave the result in prepared/, or return why not. The commit then loads the group, and reports any real fault."""
    try:
        with warehouse.storage.scratch() as scratch, tuned_interpreter():
            tx = Transaction(warehouse, scratch)
            with closing(tx.connection):
                limit(tx.connection, replace(config, threads=threads or config.threads))
                if is_migrated(tx.base):
                    migrate(tx)
                    adopt_settings(tx.manifest, config)
                    _prepare(tx, group)
    except FileNotFoundError:  # Another loader was first.
        return None
    except Exception as error:  # The text of any other may quote a snapshot.
        return str(error).rstrip(".") if isinstance(error, NodeledgerError | OSError) else type(error).__name__
    return None


def describe_failure(cause: str) -> str:
    return f"Some clusters could not be prepared ahead of the commit, which loads them itself: {cause}."


def _prepare(tx: Transaction, group: Group) -> None:
    stem, had, tx.confined_to = prepared.new_stem(tx.manifest), dict(tx.manifest.files), group.clusters
    waiting = read_waiting(tx.warehouse.inbox, tx.manifest, (name for file in group.files for name in entries_in(file)))
    loader = Loader(tx, len(waiting.entries))
    own = [entry for entry in waiting.entries if group.clusters.has(entry.attempt.cluster)]
    if not is_declared(tx.manifest, (entry.attempt.declaration for entry in own), is_newer=False):
        return
    loader.load(own)

    has, tables = tx.manifest.files, prepared.tables(tx.manifest)
    dropped = {name: [file for file in had[name] if file not in has[name]] for name in tables}
    added = {name: [file for file in has[name] if file not in had[name]] for name in tables}
    if touched := {(name.split("/")[1], objects) for name, (_, objects) in tx.lineage.items()}:
        each = (f"select {literal(table)} as table_name, cluster, object from {objects}" for table, objects in touched)
        added[TOUCHED] = [tx.write(tx.connection, TOUCHED, " union all ".join(each), "current")]
    for file in (file for files in dropped.values() for file in files if file.span != "current"):
        tx.check(file)  # As a commit would. Current files are checked when they are read.

    names = {file: f"{stem}-{number}.parquet" for number, file in enumerate(f for fs in added.values() for f in fs)}
    store_side_by_side(tx.warehouse.storage, {name: tx.path_of(file) for file, name in names.items()})
    stored = {table: [replace(file, name=names[file]) for file in files] for table, files in added.items()}
    is_correction = tx.manifest.last_correction != tx.base.last_correction
    result = Prepared(group, dropped, stored, is_correction, loader.finished, loader.result)
    tx.warehouse.storage.put(f"{stem}.json", io.BytesIO(msgspec.json.encode(result)))
