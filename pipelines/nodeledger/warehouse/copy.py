"""nodeledger.duckdb: a copy of the warehouse for tools that open a DuckDB file. It can be deleted at any time.

With real tables, `T` holds the open rows and `internal.T_ended` the others. The file records which Parquet files it was
filled from, so a refresh redoes only what they changed, however many commits it missed.
"""

import shutil
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Self

import duckdb
import msgspec

from nodeledger.tables import PUBLIC, Table
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import Connection, literal, no_rows, scalar, scan, timestamp
from nodeledger.warehouse.manifest import DataFile
from nodeledger.warehouse.transaction import Transaction, end_column

FILE_NAME = "nodeledger.duckdb"


class _State(msgspec.Struct):
    recipe: str
    """When this changes, the file is made anew."""
    files: dict[str, list[DataFile]]


class Copy:
    """Used in a `with` block around a transaction's work."""

    def __init__(self, tx: Transaction, named_path: str | None) -> None:
        self._tx, self._folder, self._mode = tx, tx.warehouse.storage.folder, tx.manifest.settings.duckdb
        self._path = Path(named_path) if named_path else self._folder / FILE_NAME if self._folder else None
        self._blank: Future[Path] | None = None
        self._background = ThreadPoolExecutor(1)

    def __enter__(self) -> Self:
        # Binding every view takes a second, and flattening leaves a core idle.
        if self._mode == "tables" and self._path and not self._path.exists():
            self._blank = self._background.submit(_blank, self._tx, self._tx.connection.cursor())
        return self

    def __exit__(self, *error: object) -> None:
        self._background.shutdown()

    def refresh(self) -> str | None:
        """Bring the copy up to the transaction's manifest. Returns a warning if it is left behind."""
        path, mode = self._path, self._mode
        if path is None:
            return None
        if mode == "views" and self._folder is None:
            return f'{path} is not written: duckdb = "views" needs a warehouse on a disk. Use "tables".'
        # Free blocks would keep a scrubbed value, and views hold absolute paths.
        ingredients = [mode, catalog.digest(), self._tx.manifest.scrubbed, mode == "views" and str(self._folder)]
        recipe = msgspec.json.encode(ingredients).decode()
        # A BI tool may hold a file of views for ever, so whether it is up to date is kept beside it.
        note = path.with_name(f".{path.name}.views")
        try:
            if mode == "views" and path.exists() and note.exists() and note.read_text() == recipe:
                return None
            note.unlink(missing_ok=True)
            if mode == "none":
                _delete(path)
            elif self._blank or not self._update(path, recipe):
                self._replace(path, recipe)
            if mode == "views":
                note.write_text(recipe)
        except (duckdb.Error, OSError) as error:
            cause = "another program has it open" if _is_locked(error) else str(error)
            return f"{path} is behind: {cause}. The load is safe in Parquet, and the next one updates the copy."
        return None

    def _update(self, path: Path, recipe: str) -> bool:
        """False if the file is missing, damaged or made to another recipe."""
        if not path.exists():
            return False
        try:
            _attach(self._tx.connection, path)
            _fill(self._tx, recipe)
        except (_Outdated, duckdb.Error) as error:
            if _is_locked(error):
                raise
            return False
        return True

    def _replace(self, path: Path, recipe: str) -> None:
        _delete(path)
        fresh = self._blank.result() if self._blank else _blank(self._tx, self._tx.connection.cursor())
        _fill(self._tx, recipe)
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(fresh, path)


class _Outdated(Exception):
    pass


def _is_locked(error: Exception) -> bool:
    return any(sign in str(error) for sign in ("Could not set lock", "file handle conflict", "used by another process"))


def _delete(path: Path) -> None:
    for file in (path.with_name(f"{path.name}.wal"), path):
        file.unlink(missing_ok=True)


def _attach(cursor: Connection, path: Path) -> None:
    # Small row groups keep a checkpoint from rewriting much more than was added.
    cursor.execute(f"attach {literal(str(path))} as copy (storage_version 'v1.4.0', row_group_size 16384)")


def _blank(tx: Transaction, cursor: Connection) -> Path:
    """A new file in the scratch folder, with every name and no row. It is left attached."""
    path = tx.temporary("duckdb")
    with cursor:
        _attach(cursor, path)
        cursor.execute("use copy; begin")
        _create(tx, cursor)
        cursor.execute("commit")
    return path


def _fill(tx: Transaction, recipe: str) -> None:
    """Update the attached file, and detach it."""
    try:
        with tx.connection.cursor() as cursor:
            cursor.execute("use copy; begin")
            stored = scalar(cursor, "select state from internal.state")
            state = msgspec.json.decode(stored, type=_State) if stored else _State(recipe, {})
            if state.recipe != recipe:
                raise _Outdated
            files = {name: tx.manifest.files[name] for name in PUBLIC}
            if state.files != files:
                for table in PUBLIC.values() if tx.manifest.settings.duckdb == "tables" else ():
                    _sync(tx, cursor, table, state.files.get(table.name, []))
                updated = msgspec.json.encode(_State(recipe, files)).decode()
                cursor.execute("update internal.state set state = ?", [updated])
            cursor.execute("commit")
        tx.connection.execute("checkpoint copy")
    finally:
        with suppress(duckdb.Error):
            tx.connection.execute("detach copy")


def _create(tx: Transaction, cursor: Connection) -> None:
    real = PUBLIC if tx.manifest.settings.duckdb == "tables" else {}

    def source(table: Table, whole: bool) -> str:
        if real:
            return f"select * from {table.name} union all select * from internal.{table.name}_ended"
        return scan([tx.warehouse.storage.url(f"parquet/{table.name}/{'' if whole else 'current'}*.parquet")])

    cursor.execute("create schema internal; create table internal.state as select '' as state")
    for name, table in real.items():
        cursor.execute(f"create table {name} as {no_rows(table)}")
        if table.role == "history":
            cursor.execute(f"create table internal.{name}_ended as {no_rows(table)}")
    catalog.install(cursor, (name for name in catalog.everything() if name not in real), source)
    catalog.comment(cursor, real)


def _sync(tx: Transaction, cursor: Connection, table: Table, had: list[DataFile]) -> None:
    name, current = table.name, tx.manifest.current(table.name)
    differing = set(had) ^ set(tx.manifest.files[name])
    if table.role != "ledger" and differing & set(current):
        if touched := _objects_changed(tx, current[0].name, {file.name for file in had}):
            match = f"other.cluster = this.cluster and other.object = this.{table.key}"
            cursor.execute(f"""
                delete from {name} as this using ({touched}) as other where {match};
                insert into {name} select * from ({tx.scan(current)}) as this semi join ({touched}) as other on {match}
            """)
        else:
            cursor.execute(f"delete from {name}; insert into {name} {tx.scan(current)}")
    if ranges := [(file.low, file.high) for file in differing if file.low and file.high]:
        low, high = min(low for low, _ in ranges), max(high for _, high in ranges)
        target = name if table.role == "ledger" else f"internal.{name}_ended"
        within = f"{end_column(name)} between {timestamp(low)} and {timestamp(high)}"
        files = [file for file in tx.manifest.select(name, current=False, since=low) if file.low and file.low <= high]
        cursor.execute(f"delete from {target} where {within}")
        if files:
            cursor.execute(f"insert into {target} {tx.scan(files)} where {within}")


def _objects_changed(tx: Transaction, file: str, had: set[str]) -> str | None:
    """A query for the objects whose open rows differ from the copy's, if this transaction's merges account for all."""
    tables = []
    while file in tx.lineage:
        file, touched = tx.lineage[file]
        tables.append(f"select cluster, object from memory.{touched}")
    return " union all ".join(tables) if file in had else None
