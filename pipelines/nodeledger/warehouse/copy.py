"""nodeledger.duckdb: a copy of the warehouse for tools that open a DuckDB file. It can be deleted at any time.

With real tables, `T` holds the open rows and `internal.T_ended` the others. The file records which Parquet files it was
filled from, so a refresh redoes only what they changed, however many commits it missed.
"""

import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Self

import duckdb
import msgspec

from nodeledger.errors import NodeledgerError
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
    """Used in a `with` block around a transaction. The work is done on another thread, and shows only at `publish`."""

    def __init__(self, tx: Transaction, named_path: str | None) -> None:
        self._tx, self._folder, self._mode = tx, tx.warehouse.storage.folder, tx.manifest.settings.duckdb
        self._path = Path(named_path) if named_path else self._folder / FILE_NAME if self._folder else None
        self._is_named = bool(named_path) and not (self._folder and self._path == self._folder / FILE_NAME)
        self._cursor, self._background = tx.connection.cursor(), ThreadPoolExecutor(1)
        self._blank: Future[Path] | None = None
        self._staged: Future[Callable[[], None]] | None = None

    def __enter__(self) -> Self:
        # Binding every view takes a second, and flattening leaves a core idle.
        if self._mode == "tables" and self._path and not self._path.exists():
            self._blank = self._background.submit(self._make_blank)
        return self

    def __exit__(self, *error: object) -> None:
        self._background.shutdown()
        self._cursor.close()

    @contextmanager
    def staging(self) -> Iterator[None]:
        """Take in the transaction's tables, which must not change any more, while the block runs."""
        if self._path and self._mode == "tables":  # Views are bound to parquet/, so they wait for it.
            self._staged = self._background.submit(self._stage, self._path)
        yield
        if self._staged:
            wait([self._staged])

    def publish(self) -> str | None:
        """Call once the transaction is committed and mirrored. Returns a warning if the copy is left behind."""
        if self._path is None:
            return None
        if self._mode == "views" and self._folder is None:
            return f'{self._path} is not written: duckdb = "views" needs a warehouse on a disk. Use "tables".'
        try:
            show = self._staged.result() if self._staged else self._stage(self._path)
            show()
            if self._is_named and self._folder:
                _delete(self._folder / FILE_NAME)  # It would never be updated or scrubbed again.
        except _Foreign:
            return (
                f"{self._path} is damaged, or is not a file that nodeledger made, so it is left alone. "
                "Delete it, or name another in duckdb_path. The load is safe in Parquet."
            )
        except (duckdb.Error, OSError, NodeledgerError) as error:
            cause = "another program has it open" if _is_locked(error) else str(error)
            return f"{self._path} is behind: {cause}. The load is safe in Parquet, and the next one updates the copy."
        return None

    def _stage(self, path: Path) -> Callable[[], None]:
        """Returns the step that makes the work show."""
        # Free blocks would keep a scrubbed value, and views hold absolute paths.
        views = self._mode == "views" and str(self._folder)
        recipe = msgspec.json.encode([self._mode, catalog.digest(), self._tx.manifest.scrubbed, views]).decode()
        if self._mode == "none":
            return partial(_delete, self._folder / FILE_NAME) if self._folder else lambda: None
        if views and path.exists() and _note(path).exists() and _note(path).read_text() == recipe:
            return lambda: None
        if not self._blank and path.exists():
            is_ours = not self._is_named
            try:
                self._attach(path)
                is_ours |= bool(self._cursor.execute("select state from internal.state").fetchall())
                if self._fill(recipe) and not views:
                    return partial(self._commit_or_drop, path)
            except duckdb.Error as error:  # A damaged file is made anew.
                if _is_locked(error):
                    raise
            if not is_ours:
                raise _Foreign
            self._cursor.close()
            self._cursor = self._tx.connection.cursor()
            self._cursor.execute("detach database if exists copy")
        fresh = self._blank.result() if self._blank else self._make_blank()
        self._fill(recipe)
        self._commit()

        def move() -> None:
            _delete(path)
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(fresh, path)
            if views:
                _note(path).write_text(recipe)

        return move

    def _attach(self, path: Path) -> None:
        # Small row groups keep a checkpoint from rewriting much more than was added.
        options = "storage_version 'v1.4.0', row_group_size 16384"
        self._cursor.execute(f"attach {literal(str(path))} as copy ({options}); use copy; begin")

    def _make_blank(self) -> Path:
        path = self._tx.temporary("duckdb")
        self._attach(path)
        _create(self._tx, self._cursor)
        return path

    def _fill(self, recipe: str) -> bool:
        """False if the file was made to another recipe."""
        stored = scalar(self._cursor, "select state from internal.state")
        state = msgspec.json.decode(stored, type=_State) if stored else _State(recipe, {})
        files = {name: self._tx.manifest.files[name] for name in PUBLIC}
        if state.recipe == recipe and state.files != files:
            for table in PUBLIC.values() if self._mode == "tables" else ():
                _sync(self._tx, self._cursor, table, state.files.get(table.name, []))
            updated = msgspec.json.encode(_State(recipe, files)).decode()
            self._cursor.execute(f"update internal.state set state = {literal(updated)}")
        return state.recipe == recipe

    def _commit(self) -> None:
        """A commit may live only in the .wal, and the file must work alone."""
        self._cursor.execute("commit; checkpoint copy; use memory; detach copy")

    def _commit_or_drop(self, path: Path) -> None:
        try:
            self._commit()
        except duckdb.Error:  # Some damage shows only at a checkpoint, and then at every one.
            _delete(path)
            raise


class _Foreign(Exception):
    """duckdb_path names a file that may be the user's own."""


def _is_locked(error: Exception) -> bool:
    return any(sign in str(error) for sign in ("Could not set lock", "file handle conflict", "used by another process"))


def _note(path: Path) -> Path:
    """A BI tool may hold a file of views for ever, so its recipe is kept beside it."""
    return path.with_name(f".{path.name}.views")


def _delete(path: Path) -> None:
    for file in (_note(path), path.with_name(f"{path.name}.wal"), path):
        file.unlink(missing_ok=True)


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
