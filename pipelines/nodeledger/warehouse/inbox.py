"""Snapshots that are taken and not yet loaded.

An entry is one zip file, so it appears whole or not at all: `attempt.json`, and pages of documents with a record
separator between them, compressed with zstd. An entry that cannot be loaded moves to `set-aside/`, beside its reason.
"""

import errno
import io
import os
import uuid
import zipfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import islice
from posixpath import basename
from tempfile import SpooledTemporaryFile
from typing import IO, Literal, NamedTuple, TypeVar

import msgspec
import zstandard

from nodeledger.errors import NodeledgerError
from nodeledger.flatten.redaction import Redactor
from nodeledger.kinds import PRIMARY
from nodeledger.warehouse import confirmations
from nodeledger.warehouse.storage import Storage

T = TypeVar("T")
R = TypeVar("R")
Document = bytes | msgspec.Raw
"""One object's JSON."""

INBOX_FORMAT = 1
"""Raise it only if a loader can no longer read what earlier collectors write."""

BACKFILL = "prometheus:"
"""The start of a backfilled snapshot's source, and of a uid that a backfill made up."""

_PAGE_BYTES = 1 << 20
_SEPARATOR = b"\x1e"  # JSON cannot hold it, so a page is split without being scanned.
_WAITING = "inbox/"
ASIDE = "set-aside/"
"""Before the name of an entry that was set aside, to read it."""
_ASIDE = _WAITING + ASIDE
_REASON = ".reason"
# These are faults of one file. Any other, such as a store that does not answer, would strike every entry alike.
_FAULTS_OF_ENTRY = {errno.EACCES, errno.EPERM, errno.EINVAL, errno.EIO, errno.EISDIR, errno.EOVERFLOW, errno.EBADMSG}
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

    @property
    def is_primary(self) -> bool:
        """Whether it is the list that stands for the whole cluster."""
        return self.kind == PRIMARY.name

    @property
    def is_backfilled(self) -> bool:
        return self.source.startswith(BACKFILL)


class Entry(NamedTuple):
    name: str
    attempt: Attempt


class Reason(msgspec.Struct, frozen=True):
    """Why an entry was set aside."""

    cause: Literal["unreadable", "conflict", "horizon", "shared_name"]
    message: str


class BadEntry(zipfile.BadZipFile):
    """An entry's file is damaged, or may not be read."""


class Draft:
    """A snapshot being taken. Nothing reaches the inbox until `commit`."""

    def __init__(self, storage: Storage, buffer: IO[bytes], archive: zipfile.ZipFile, redact: Redactor | None) -> None:
        self._storage, self._buffer, self._archive, self._redact = storage, buffer, archive, redact
        self.count = 0

    def add(self, documents: Iterable[Document]) -> None:
        for count, content in _ahead(self._compress, _pages(documents)):
            self._archive.writestr(f"page-{self.count:09}.json.zst", content)
            self.count += count

    def commit(self, attempt: Attempt, replacing: str | None = None) -> Entry:
        """Make the snapshot durable, as a new entry or in the place of one. Its `object_count` is filled in here."""
        attempt = msgspec.structs.replace(attempt, object_count=None if attempt.status == "failed" else self.count)
        self._archive.writestr("attempt.json", msgspec.json.encode(attempt))
        self._archive.close()
        self._buffer.seek(0)
        name = replacing or f"{attempt.taken_at.astimezone(UTC).strftime(_TIME)}-{uuid.uuid4().hex}.zip"
        self._storage.put(_WAITING + name, self._buffer)
        return Entry(name, attempt)

    def _compress(self, page: list[Document]) -> tuple[int, bytes]:
        text = _SEPARATOR.join(page)
        if self._redact and self._redact.may_change(text):
            text = _SEPARATOR.join(_redacted(self._redact, bytes(document)) for document in page)
        return len(page), zstandard.compress(text, 1)


class Inbox:
    """A collector gets its own from `Warehouse.admit`, which says what to redact."""

    def __init__(self, storage: Storage, redact: Redactor | None = None) -> None:
        self._storage, self.redact = storage, redact

    @contextmanager
    def draft(self) -> Iterator[Draft]:
        with SpooledTemporaryFile(max_size=4 << 20) as buffer, zipfile.ZipFile(buffer, "w") as archive:
            yield Draft(self._storage, buffer, archive, self.redact)

    def put(self, attempt: Attempt, documents: Iterable[Document] = (), *, replacing: str | None = None) -> Entry:
        with self.draft() as draft:
            draft.add(documents)
            return draft.commit(attempt, replacing)

    def confirm(self, confirmed: list[confirmations.Confirmation]) -> None:
        confirmations.put(self._storage, confirmed)

    def is_hidden(self) -> bool:
        """Whether it belongs to another user, and so looks empty whatever it holds."""
        folder = self._storage.folder and self._storage.folder / _WAITING
        return bool(folder and folder.exists() and not os.access(folder, os.R_OK))

    def waiting(self) -> list[str]:
        """The names of the entries to load, oldest first. Release 0.2.0 left some of them in `kinds/<Kind>/`."""
        return sorted(
            (name for name in self.everything() if "/" not in name or name.startswith("kinds/")), key=basename
        )

    def everything(self) -> list[str]:
        """The names of all entries, whether they wait or were set aside."""
        return sorted(name.removeprefix(_WAITING) for name in self._storage.sizes(_WAITING) if name.endswith(".zip"))

    def attempt(self, name: str) -> Attempt:
        with self._opened(name) as archive:
            attempt = msgspec.json.decode(archive.read("attempt.json"), type=Attempt)
            if attempt.taken_at.tzinfo is None:
                raise BadEntry("its time has no zone")
            return attempt

    def documents(self, name: str) -> Iterator[bytes]:
        with self._opened(name) as archive:
            missing = msgspec.json.decode(archive.read("attempt.json"), type=Attempt).object_count or 0
            pages = (archive.read(page) for page in archive.namelist() if page.startswith("page-"))
            for page in _ahead(zstandard.decompress, pages):
                documents = page.split(_SEPARATOR)
                missing -= len(documents)
                yield from documents
            if missing:
                raise BadEntry("its pages do not hold the objects that were counted when it was taken")

    @contextmanager
    def _opened(self, name: str) -> Iterator[zipfile.ZipFile]:
        try:
            with self._storage.open(_WAITING + name) as file, zipfile.ZipFile(file) as archive:
                yield archive
        except (MemoryError, NodeledgerError):
            raise
        except Exception as error:  # What zipfile raises depends on which byte is wrong.
            # It also blames the file for a read that failed.
            cause = error.__context__ if isinstance(error, zipfile.BadZipFile) else None
            cause = cause if isinstance(cause, OSError) else error
            if not isinstance(cause, OSError):
                raise BadEntry(str(cause) or type(cause).__name__) from error
            if cause.errno in _FAULTS_OF_ENTRY or isinstance(cause, PermissionError):
                raise BadEntry(cause.strerror or str(cause)) from error
            raise cause from None

    def redact_stored(self, redact: Redactor) -> list[str]:
        """Rewrite the entries that were written before a key was a secret. Returns those that cannot be read."""
        unreadable = []
        for name in self.everything():
            try:
                with suppress(FileNotFoundError):  # A loader has just taken it.
                    if any(redact(document) is not document for document in self.documents(name)):
                        self.put(self.attempt(name), map(redact, self.documents(name)), replacing=name)
            except (BadEntry, ValueError, RecursionError):
                unreadable.append(name)
        return unreadable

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
                except (FileNotFoundError, PermissionError, msgspec.DecodeError):
                    reason = Reason("unreadable", f"{path} was rejected by a load, and the reason is missing.")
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
        return datetime.strptime(basename(name).partition("-")[0], _TIME).replace(tzinfo=UTC)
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


def _redacted(redact: Redactor, document: bytes) -> bytes:
    """One that cannot be read may hold anything. What stands for it is no object, so the load sets the entry aside."""
    try:
        return redact(document)
    except (ValueError, RecursionError):
        return b'"This document could not be redacted."'


def _ahead(work: Callable[[T], R], items: Iterator[T]) -> Iterator[R]:
    """`map`, a few items ahead on other cores. Most lists have only one page, and start no thread."""
    yield from map(work, islice(items, 1))
    with ThreadPoolExecutor(2) as pool:
        pending = deque(pool.submit(work, item) for item in islice(items, 4))
        while pending:
            pending.extend(pool.submit(work, item) for item in islice(items, 1))
            yield pending.popleft().result()
