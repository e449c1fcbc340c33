"""nodeledger.duckdb: a copy of the warehouse for tools that open a DuckDB file. It can be deleted at any time.

The file records which Parquet files it was filled from, so a refresh redoes only what they changed, however many
commits it missed.
"""

import os
import shutil
import uuid
from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import duckdb
import msgspec

from nodeledger.errors import NodeledgerError
from nodeledger.publish.duckdb_contents import create_catalog, sync_fact, sync_table
from nodeledger.warehouse import catalog
from nodeledger.warehouse.engine import identifier, literal, open_engine, scalar
from nodeledger.warehouse.facts import facts
from nodeledger.warehouse.location import DUCKDB_FILE
from nodeledger.warehouse.manifest import DataFile, Manifest
from nodeledger.warehouse.sql_folder import SqlFile
from nodeledger.warehouse.transaction import Transaction
from nodeledger.warehouse.user_views import UserViews


class _State(msgspec.Struct):
    recipe: str
    """When this changes, the file is made anew."""
    files: dict[str, list[DataFile]]
    macros: dict[str, str] = {}
    """A hash of each macro that says how far a fact's rows are stored."""
    views: dict[str, SqlFile] = {}
    """Those of `sql_dir` that it has."""


def record_path(tx: Transaction, named_path: str | None) -> None:
    """Call before the commit, so that no copy is written that the manifest does not name."""
    if not named_path or not _is_named(tx, named_path) or _why_not(tx, Path(named_path)):
        return
    path, manifest = Path(named_path).resolve(), tx.manifest
    if manifest.settings.duckdb != "tables":
        if not os.path.exists(path) or os.path.exists(_note(Path(named_path))):
            manifest.duckdb_paths = [other for other in manifest.duckdb_paths if other != str(path)]
    elif str(path) not in manifest.duckdb_paths:
        with suppress(duckdb.Error):  # It is locked, so this load will not write it either.
            if not os.path.exists(path) or _is_ours(path):
                manifest.duckdb_paths = [*manifest.duckdb_paths, str(path)]


def _is_named(tx: Transaction, named_path: str | None) -> bool:
    folder = tx.warehouse.storage.folder
    return bool(named_path and os.path.realpath(named_path) != (folder and os.path.realpath(folder / DUCKDB_FILE)))


def _why_not(tx: Transaction, path: Path) -> str | None:
    mode = tx.manifest.settings.duckdb
    if mode == "views" and tx.warehouse.storage.folder is None:
        return f'{path} is not written: duckdb = "views" needs a warehouse on a disk. Use "tables".'
    if mode != "none" and any("\\" in each.absolute().as_posix() for each in (path, tx.scratch)):
        return (
            f"{path} is not written: DuckDB opens no database in a folder whose path has a backslash. "
            'Rename the folder, or set duckdb = "none".'
        )
    return None


class DuckDBFile:
    """Used in a `with` block around a commit. It works on another thread, and shows the result at `publish`."""

    def __init__(self, tx: Transaction, named_path: str | None) -> None:
        self._tx, self._folder, self._mode = tx, tx.warehouse.storage.folder, tx.manifest.settings.duckdb
        self._path = Path(named_path) if named_path else self._folder / DUCKDB_FILE if self._folder else None
        self._is_named = _is_named(tx, named_path)
        self._refusal = _why_not(tx, self._path) if self._path else None
        self.is_kept = self._path is not None and self._mode != "none"
        if self._refusal:
            self._path = None
        self._cursor, self._background = tx.connection.cursor(), ThreadPoolExecutor(1)
        self._elsewhere: TemporaryDirectory[str] | None = None
        self._registry = tx.registry
        self.view_errors: list[str] = []
        self._blank: Future[Path] | None = None
        self._staged: Future[Callable[[], None]] | None = None

    def __enter__(self) -> Self:
        # Binding the views takes as long as loading thousands of nodes, and needs no rows.
        if self._path and self._mode == "tables" and not os.path.exists(self._path):
            self._blank = self._background.submit(self._make_blank)
        return self

    def begin(self) -> None:
        """Call once the history is committed."""
        if self._path and self._mode == "tables":  # Views are bound to parquet/, so they wait for it.
            self._staged = self._background.submit(self._stage, self._path, self._tx.manifest)

    def __exit__(self, *error: object) -> None:
        self._background.shutdown()
        self._cursor.close()
        if self._elsewhere:
            self._elsewhere.cleanup()

    def publish(self, make_room: Callable[[], None]) -> str | None:
        """Call once the facts are stored and mirrored. Returns a warning if the copy is left behind."""
        if self._path is None:
            return self._refusal
        try:
            try:
                show = self._staged.result() if self._staged else self._stage(self._path, self._tx.manifest)
                show()
            except duckdb.OutOfMemoryException:  # It shared its memory with the facts.
                make_room()
                self._blank = None
                self._start_again()
                self._stage(self._path, self._tx.manifest)()
            if self._is_named and self._folder:
                _delete(self._folder / DUCKDB_FILE)  # It would never be updated or scrubbed again.
        except _Foreign:
            return (
                f"{self._path} is damaged, or is not a file that nodeledger made, so it is left alone. "
                "Delete it, or name another in duckdb_path. The load is safe in Parquet."
            )
        except (duckdb.Error, OSError, NodeledgerError) as error:
            cause = "another program has it open" if is_locked(error) else str(error)
            return f"{self._path} is behind: {cause}. The load is safe in Parquet, and the next one updates the copy."
        finally:
            self._cursor.close()
        return None

    def _stage(self, path: Path, manifest: Manifest) -> Callable[[], None]:
        """Returns the step that makes the work show."""
        # Free blocks would keep a scrubbed value, and views hold absolute paths.
        views = self._mode == "views" and (str(self._folder), manifest.views)
        recipe = msgspec.json.encode(
            [self._mode, catalog.digest_with(manifest.registry), self._tx.manifest.last_scrub, views]
        ).decode()
        if self._mode == "none":
            if not self._is_named or (path.exists() and _is_ours(path)):
                return partial(_delete, path)
            if str(path.resolve()) in self._tx.manifest.duckdb_paths:
                raise _Foreign
            return lambda: None
        if views and path.exists() and _note(path).exists() and _note(path).read_text() == recipe:
            return lambda: None
        # Since the blank file was begun, another program may have made the file, or a snapshot declared a kind.
        if self._blank and (path.exists() or self._registry is not manifest.registry):
            self._blank = None
            self._start_again()
        self._registry = manifest.registry
        if path.exists():
            is_ours = not self._is_named
            try:
                opened = self._attach(path)
                is_ours |= bool(self._cursor.execute("select state from internal.state").fetchall())
                if self._fill(recipe, manifest, manifest.registry.public) and not views:
                    return partial(self._commit_or_drop, recipe, opened, path)
            except duckdb.Error as error:  # A damaged file is made anew.
                if is_locked(error) or isinstance(error, duckdb.OutOfMemoryException):
                    raise
            if not is_ours:
                raise _Foreign
            self._start_again()
        fresh = self._blank.result() if self._blank else self._make_blank()
        self._fill(recipe, manifest, manifest.registry.public)

        def move() -> None:
            self._fill(recipe, self._tx.manifest, facts())
            self._commit()
            _delete(path)
            path.parent.mkdir(parents=True, exist_ok=True)
            _move(fresh, path)
            if views:
                _note(path).write_text(recipe)

        return move

    def _start_again(self) -> None:
        self._cursor.close()
        self._cursor = self._tx.connection.cursor()
        self._cursor.execute("detach database if exists copy")

    def _attach(self, path: Path) -> Path:
        """Returns the file that was opened.

        DuckDB takes a `?` for the start of a URL's query, and can write to no database whose path has one. Such a file
        is worked on in the system's temporary folder.
        """
        if "?" in str(path.resolve()):
            self._elsewhere = self._elsewhere or TemporaryDirectory(prefix="nodeledger-")
            original, path = path, Path(self._elsewhere.name, f"{uuid.uuid4().hex}.duckdb")
            if original.exists():
                shutil.copyfile(original, path)
        # Small row groups keep a checkpoint from rewriting much more than was added.
        options = "storage_version 'v1.4.0', row_group_size 16384"
        self._cursor.execute(f"attach {literal(str(path))} as copy ({options}); use copy; begin")
        return path

    def _make_blank(self) -> Path:
        path = self._attach(self._tx.temporary("duckdb"))
        create_catalog(self._tx, self._cursor, self._registry, is_named=self._is_named)
        return path

    def _fill(self, recipe: str, manifest: Manifest, names: Collection[str]) -> bool:
        """Take in some tables or facts. False if the file was made to another recipe."""
        stored = scalar(self._cursor, "select state from internal.state")
        state = msgspec.json.decode(stored, type=_State) if stored else _State(recipe, {})
        if state.recipe != recipe:
            return False
        files = state.files | {name: manifest.files.get(name, []) for name in names}
        updated = msgspec.structs.replace(state, files=files)
        for name in names if self._mode == "tables" else ():
            had = state.files.get(name, [])
            if table := manifest.registry.public.get(name):
                sync_table(self._tx, self._cursor, manifest, table, had)
            else:
                digest = sync_fact(self._tx, self._cursor, facts()[name], had, state.macros.get(name))
                updated.macros = updated.macros | {name: digest}
        if updated != state or not stored:
            self._store(updated)
        return True

    def _store(self, state: _State) -> None:
        self._cursor.execute(f"update internal.state set state = {literal(msgspec.json.encode(state).decode())}")

    def _commit(self) -> None:
        """A commit may live only in the .wal, and the file must work alone."""
        self._cursor.execute("commit")
        if stored := scalar(self._cursor, "select state from internal.state"):
            self._sync_views(msgspec.json.decode(stored, type=_State))
        self._cursor.execute("checkpoint copy; use memory; detach copy")

    def _sync_views(self, state: _State) -> None:
        """Outside the transaction, which a broken one would end."""
        manifest = self._tx.manifest
        if state.views != manifest.views:
            for name in state.views:
                self._cursor.execute(f"drop view if exists {identifier(name)}")
            views = UserViews(manifest.views, catalog.names(manifest.registry), lambda sql: self._cursor)
            views.create(manifest.views)
            self.view_errors = list(views.errors.values())
            made = {name: view for name, view in manifest.views.items() if name not in views.errors}
            self._store(msgspec.structs.replace(state, views=made))

    def _commit_or_drop(self, recipe: str, opened: Path, path: Path) -> None:
        self._fill(recipe, self._tx.manifest, facts())
        try:
            self._commit()
        except duckdb.Error:  # Some damage shows only at a checkpoint, and then at every one.
            _delete(path)
            raise
        if opened != path:
            _move(opened, path)


class _Foreign(Exception):
    """duckdb_path names a file that may be the user's own."""


def is_locked(error: Exception) -> bool:
    return any(sign in str(error) for sign in ("Could not set lock", "file handle conflict", "used by another process"))


def _is_ours(path: Path) -> bool:
    """Raises if the file is locked."""
    with closing(open_engine()) as connection:
        try:
            connection.execute(f"attach {literal(str(path))} as copy (type duckdb, read_only)")
            return bool(connection.execute("select state from copy.internal.state").fetchall())
        except duckdb.Error as error:
            if is_locked(error):
                raise
            return False


def _note(path: Path) -> Path:
    """A BI tool may hold a file of views for ever, so its recipe is kept beside it."""
    return path.with_name(f".{path.name}.views")


def _delete(path: Path) -> None:
    for file in (_note(path), path.with_name(f"{path.name}.wal"), path):
        file.unlink(missing_ok=True)


def _move(file: Path, to: Path) -> None:
    """From another file system it is copied first, so that no reader opens half of it."""
    Path(shutil.move(file, to.with_name(f".{to.name}.partial"))).replace(to)
