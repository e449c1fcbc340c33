"""What a warehouse needs from a place that keeps bytes, and that place on a disk. Names always use `/`."""

import hashlib
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Protocol

from nodeledger.errors import UsageError
from nodeledger.warehouse.scratch import drop_abandoned, scratch_in

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MANIFEST = "manifest.json"
_PARTIAL = ".partial-"
_IN_SCRATCH = re.compile(r"[0-9a-f]{32}(\..+)?|spill")
"""What a writer makes in .scratch/. One of release 0.1.0 that was killed left its spill there too."""


class Conflict(Exception):
    """Another writer replaced the manifest first."""


class Storage(Protocol):
    """Every write is atomic and durable when it returns. A missing name raises FileNotFoundError."""

    location: str
    folder: Path | None
    """The warehouse's folder, if it is on a disk."""

    def exists(self) -> bool: ...

    def read(self, name: str) -> bytes: ...

    def open(self, name: str) -> IO[bytes]: ...

    def put(self, name: str, content: IO[bytes]) -> None: ...

    def adopt(self, name: str, path: Path) -> None:
        """Store a file of the scratch folder, which may be moved."""

    def fetch(self, name: str, path: Path) -> None:
        """Give a file of the scratch folder the bytes of a name."""

    def move(self, name: str, to: str) -> None: ...

    def copy(self, names: Mapping[str, str]) -> None:
        """Give each name the bytes of the one that it maps to. Deleting either leaves the other."""

    def delete(self, names: list[str]) -> None: ...

    def sizes(self, prefix: str) -> dict[str, int]:
        """Every name under a folder, at any depth, with its size."""

    def read_manifest(self) -> tuple[bytes, str]:
        """The manifest, and the token that `replace_manifest` needs to replace it."""

    def replace_manifest(self, content: bytes, token: str | None) -> None:
        """Raises Conflict unless the manifest is the token's or, with no token, there is none.

        Over a network, an error does not prove that nothing was written: the answer may be what was lost.
        """

    def writing(self) -> AbstractContextManager[Path]:
        """Wait for other writers where that is possible, and yield an empty scratch folder."""

    def scratch(self) -> AbstractContextManager[Path]:
        """An empty scratch folder, with no wait."""

    def settled(self) -> AbstractContextManager[object]:
        """Give a writer that is at work the time to finish."""

    def publish(self, folder: str, files: Mapping[str, str]) -> None:
        """Make `folder` hold exactly these file names, each with the bytes of the name that it maps to."""

    def url(self, name: str) -> str:
        """What DuckDB reads the name as, after `attach`."""

    def attach(self, connection: "DuckDBPyConnection") -> None: ...


class DiskStorage:
    def __init__(self, folder: Path) -> None:
        self.location = str(folder)
        self._root = folder.expanduser().absolute()
        self.folder: Path | None = self._root
        if fault := _fault_in_path(self._root):
            raise UsageError(f"{self._root}: DuckDB cannot read from a path {fault}. Rename the folder.")

    def exists(self) -> bool:
        return self._root.is_dir()

    def read(self, name: str) -> bytes:
        return (self._root / name).read_bytes()

    def open(self, name: str) -> IO[bytes]:
        return (self._root / name).open("rb")

    def put(self, name: str, content: IO[bytes]) -> None:
        with self._replacing(name) as file:
            shutil.copyfileobj(content, file)

    def adopt(self, name: str, path: Path) -> None:
        _sync_file(path)
        self._rename(path, name)

    def fetch(self, name: str, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(self._root / name, path)
        except OSError:  # Some network file systems have no hard links.
            shutil.copyfile(self._root / name, path)
            _sync_file(path)

    def move(self, name: str, to: str) -> None:
        self._rename(self._root / name, to)

    def copy(self, names: Mapping[str, str]) -> None:
        for to, name in names.items():
            fresh = self._root / ".scratch" / uuid.uuid4().hex
            self.fetch(name, fresh)
            self._rename(fresh, to)

    def delete(self, names: list[str]) -> None:
        for name in names:
            (self._root / name).unlink(missing_ok=True)

    def sizes(self, prefix: str) -> dict[str, int]:
        found = {}
        for folder, _, files in os.walk(self._root / prefix):
            start = Path(folder).relative_to(self._root).as_posix()
            for file in files:
                with suppress(FileNotFoundError):
                    if not file.startswith(_PARTIAL):
                        found[f"{start}/{file}"] = os.stat(os.path.join(folder, file)).st_size
        return found

    def read_manifest(self) -> tuple[bytes, str]:
        content = self.read(MANIFEST)
        return content, hashlib.sha256(content).hexdigest()

    def replace_manifest(self, content: bytes, token: str | None) -> None:
        """The token is for what the lock does not keep out: a restore by hand, or a file system whose locks fail."""
        with self._replacing(MANIFEST) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())  # The slow step comes first, so that the rename follows the check at once.
            try:
                found = self.read_manifest()[1]
            except FileNotFoundError:
                found = None
            if found != token:
                raise Conflict

    @contextmanager
    def writing(self) -> Iterator[Path]:
        from filelock import FileLock

        self._make(self._root)
        scratch = self._root / ".scratch" / uuid.uuid4().hex
        with FileLock(self._root / ".lock"):
            self._clear_scratch()
            self._drop_abandoned_writes()
            drop_abandoned(self._root)
            scratch.mkdir(parents=True)
            try:
                yield scratch
            finally:
                self._clear_scratch()

    def scratch(self) -> AbstractContextManager[Path]:
        return scratch_in(self._root)

    @contextmanager
    def settled(self) -> Iterator[None]:
        from filelock import FileLock

        with FileLock(self._root / ".lock") if os.access(self._root, os.W_OK) else nullcontext():
            yield

    def publish(self, folder: str, files: Mapping[str, str]) -> None:
        target = self._root / folder
        if self._is_published(folder, files):
            return
        # The folder is swapped whole and its names are unique, so a glob that straddles a load fails. Replacing
        # files one by one would let it return a wrong count.
        fresh = self._root / ".scratch" / uuid.uuid4().hex
        fresh.mkdir()
        for file, name in files.items():
            self.fetch(name, fresh / file)
        self._make(target.parent)
        with suppress(FileNotFoundError):
            target.rename(fresh.with_suffix(".old"))
        fresh.rename(target)

    def url(self, name: str) -> str:
        import glob

        return f"{glob.escape(str(self._root))}/{name}"

    def attach(self, connection: "DuckDBPyConnection") -> None:
        """DuckDB reads a disk by itself."""

    def _is_published(self, folder: str, files: Mapping[str, str]) -> bool:
        try:
            wanted = {f"{folder}/{file}": (self._root / name).stat().st_size for file, name in files.items()}
            return (self._root / folder).is_dir() and self.sizes(folder) == wanted
        except FileNotFoundError:
            return False

    @contextmanager
    def _replacing(self, name: str) -> Iterator[IO[bytes]]:
        partial = (self._root / name).with_name(_PARTIAL + uuid.uuid4().hex)
        self._make(partial.parent)
        mode = 0o600 if name.startswith("inbox/") else 0o666
        try:
            with open(partial, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
                yield file
            self.adopt(name, partial)
        finally:
            partial.unlink(missing_ok=True)

    def _rename(self, path: Path, name: str) -> None:
        target = self._root / name
        self._make(target.parent)
        os.replace(path, target)
        _sync_folder(target.parent)

    def _make(self, folder: Path) -> None:
        if not folder.is_dir():
            self._make(folder.parent)
            # The inbox holds whole objects, with the keys that a load will ignore.
            folder.mkdir(0o700 if folder == self._root / "inbox" else 0o777, exist_ok=True)
            _sync_folder(folder.parent)

    def _clear_scratch(self) -> None:
        scratch = self._root / ".scratch"
        for path in [path for path in scratch.glob("*") if _IN_SCRATCH.fullmatch(path.name)]:
            shutil.rmtree(path, ignore_errors=True)
            with suppress(OSError):
                path.unlink()
        with suppress(OSError):
            scratch.rmdir()

    def _drop_abandoned_writes(self) -> None:
        """Collectors write without the lock, so only an old partial file is known to be a dead process's."""
        name = _PARTIAL + "[0-9a-f]" * 32
        for partial in (*self._root.glob(name), *self._root.glob(f"inbox/**/{name}")):
            with suppress(FileNotFoundError):
                if partial.stat().st_mtime < time.time() - 3600:
                    partial.unlink()


def _fault_in_path(folder: Path) -> str | None:
    text = folder.as_posix()
    if any("\ud800" <= character <= "\udfff" for character in text):
        return "that is not UTF-8"
    # The others must be escaped, which makes the path a glob, and a glob is split at a backslash.
    return 'that has both a backslash and one of "*?["' if "\\" in text and set("*?[") & set(text) else None


def _sync_file(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
