"""Snapshots that are taken and not yet loaded.

An entry is one zip file, so it appears whole or not at all: `attempt.json`, and pages of documents with a record
separator between them, compressed with zstd. An entry that cannot be loaded moves to `set-aside/`, beside its reason.
"""

import io
import uuid
import zipfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import IO, Literal, NamedTuple, TypeVar

import msgspec
import zstandard

from nodeledger.warehouse.storage import Storage

T = TypeVar("T")
R = TypeVar("R")
Document = bytes | msgspec.Raw
"""One object's JSON."""

_PAGE_BYTES = 1 << 20
_SEPARATOR = b"\x1e"  # JSON cannot hold it, so a page is split without being scanned.
_WAITING = "inbox/"
_ASIDE = "inbox/set-aside/"
_REASON = ".reason"
_TIME = "%Y%m%dT%H%M%S.%fZ"


class Attempt(msgspec.Struct, frozen=True):
    """One try at listing one kind in one cluster: a row of `snapshots`."""

    cluster: str
    kind: str
    taken_at: datetime
    status: Literal["ok", "failed", "retired"] = "ok"
    error_class: str | None = None
    error: str | None = None
    object_count: int | None = None
    server_version: str | None = None
    cluster_uid: str | None = None
    source: str = "api"


class Entry(NamedTuple):
    name: str
    attempt: Attempt


class Reason(msgspec.Struct, frozen=True):
    """Why an entry was set aside."""

    cause: Literal["unreadable", "conflict", "horizon", "shared_name"]
    message: str


class Draft:
    """A snapshot being taken. Nothing reaches the inbox until `commit`."""

    def __init__(self, storage: Storage, buffer: IO[bytes], archive: zipfile.ZipFile) -> None:
        self._storage, self._buffer, self._archive = storage, buffer, archive
        self.count = 0

    def add(self, documents: Iterable[Document]) -> None:
        for count, content in _ahead(_compress, _pages(documents)):
            self._archive.writestr(f"page-{self.count:09}.json.zst", content)
            self.count += count

    def commit(self, attempt: Attempt) -> Entry:
        """Make the snapshot durable. Its `object_count` is filled in here."""
        attempt = msgspec.structs.replace(attempt, object_count=None if attempt.status == "failed" else self.count)
        self._archive.writestr("attempt.json", msgspec.json.encode(attempt))
        self._archive.close()
        self._buffer.seek(0)
        name = f"{attempt.taken_at.astimezone(UTC).strftime(_TIME)}-{uuid.uuid4().hex}.zip"
        self._storage.put(_WAITING + name, self._buffer)
        return Entry(name, attempt)


class Inbox:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    @contextmanager
    def draft(self) -> Iterator[Draft]:
        with SpooledTemporaryFile(max_size=4 << 20) as buffer, zipfile.ZipFile(buffer, "w") as archive:
            yield Draft(self._storage, buffer, archive)

    def put(self, attempt: Attempt, documents: Iterable[Document] = ()) -> Entry:
        with self.draft() as draft:
            draft.add(documents)
            return draft.commit(attempt)

    def waiting(self) -> list[str]:
        """The names of the entries to load, oldest first."""
        names = (name.removeprefix(_WAITING) for name in self._storage.sizes(_WAITING))
        return sorted(name for name in names if name.endswith(".zip") and "/" not in name)

    def attempt(self, name: str) -> Attempt:
        with self._opened(name) as archive:
            return msgspec.json.decode(archive.read("attempt.json"), type=Attempt)

    def documents(self, name: str) -> Iterator[bytes]:
        with self._opened(name) as archive:
            missing = msgspec.json.decode(archive.read("attempt.json"), type=Attempt).object_count or 0
            pages = (archive.read(page) for page in archive.namelist() if page.startswith("page-"))
            for page in _ahead(zstandard.decompress, pages):
                documents = page.split(_SEPARATOR)
                missing -= len(documents)
                yield from documents
            if missing:
                raise zipfile.BadZipFile("its pages do not hold the objects that were counted when it was taken")

    @contextmanager
    def _opened(self, name: str) -> Iterator[zipfile.ZipFile]:
        try:
            with self._storage.open(_WAITING + name) as file, zipfile.ZipFile(file) as archive:
                yield archive
        except zipfile.BadZipFile as error:
            if isinstance(error.__context__, OSError):  # zipfile blames the file for a read that failed.
                raise error.__context__ from None
            raise

    def remove(self, names: Iterable[str]) -> None:
        self._storage.delete([_WAITING + name for name in names])

    def set_aside(self, name: str, reason: Reason) -> None:
        self._storage.put(_ASIDE + name + _REASON, io.BytesIO(msgspec.json.encode(reason)))
        with suppress(FileNotFoundError):  # Another loader did the same.
            self._storage.move(_WAITING + name, _ASIDE + name)

    def aside(self) -> dict[str, Reason]:
        """The entries that were set aside, oldest first."""
        found = {}
        for path in sorted(self._storage.sizes(_ASIDE)):
            if path.endswith(".zip"):
                try:
                    reason = msgspec.json.decode(self._storage.read(path + _REASON), type=Reason)
                except (FileNotFoundError, msgspec.DecodeError):
                    reason = Reason("unreadable", f"{path} was set aside, and the reason is missing.")
                found[path.removeprefix(_ASIDE)] = reason
        return found

    def retry(self) -> None:
        """Put everything that was set aside back in line."""
        for name in self.aside():
            with suppress(FileNotFoundError):
                self._storage.move(_ASIDE + name, _WAITING + name)
            self._storage.delete([_ASIDE + name + _REASON])

    def discard(self, names: Iterable[str]) -> None:
        """Delete entries that were set aside."""
        self._storage.delete([_ASIDE + name + ending for name in names for ending in ("", _REASON)])


def taken_at(name: str) -> datetime | None:
    """An entry's time, from its name alone."""
    try:
        return datetime.strptime(name.partition("-")[0], _TIME).replace(tzinfo=UTC)
    except ValueError:
        return None


def _pages(documents: Iterable[Document]) -> Iterator[list[Document]]:
    page: list[Document] = []
    size = 0
    for document in documents:
        page.append(document)
        size += len(document)
        if size >= _PAGE_BYTES:
            yield page
            page, size = [], 0
    if page:
        yield page


def _compress(page: list[Document]) -> tuple[int, bytes]:
    return len(page), zstandard.compress(_SEPARATOR.join(page), 1)


def _ahead(work: Callable[[T], R], items: Iterator[T]) -> Iterator[R]:
    """`map`, a few items ahead on other cores. Most lists have only one page, and start no thread."""
    yield from map(work, islice(items, 1))
    with ThreadPoolExecutor(2) as pool:
        pending = deque(pool.submit(work, item) for item in islice(items, 4))
        while pending:
            pending.extend(pool.submit(work, item) for item in islice(items, 1))
            yield pending.popleft().result()
