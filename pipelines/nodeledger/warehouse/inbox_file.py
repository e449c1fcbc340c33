"""One file of the inbox: a zip, so that it appears whole or not at all.

`entries.json` has the file's attempts by number. The folder of each number has pages of documents, with a record
separator between them, compressed with zstd. Releases up to 0.2.0 wrote one `attempt.json`, with the pages beside it.
"""

import errno
import zipfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import IO, TypeVar

import msgspec
import zstandard

from nodeledger.errors import NodeledgerError
from nodeledger.flatten.redaction import Redactor
from nodeledger.warehouse.attempt import Attempt

T = TypeVar("T")
R = TypeVar("R")
Document = bytes | msgspec.Raw
"""One object's JSON."""

_INDEX = "entries.json"
_PAGE_BYTES = 1 << 20
_IN_MEMORY_BYTES = 4 << 20
_SEPARATOR = b"\x1e"  # JSON cannot hold it, so a page is split without being scanned.
# These are faults of one file. Any other, such as a store that does not answer, would strike every entry alike.
_FAULTS_OF_ENTRY = {errno.EACCES, errno.EPERM, errno.EINVAL, errno.EIO, errno.EISDIR, errno.EOVERFLOW, errno.EBADMSG}
_decode_index = msgspec.json.Decoder(dict[int, Attempt]).decode


class BadEntry(zipfile.BadZipFile):
    """An entry's file is damaged, or may not be read."""


class Draft:
    """The documents of a snapshot that is not in the inbox yet, redacted and compressed."""

    def __init__(self, documents: Iterable[Document], redact: Redactor | None) -> None:
        self._redact, self._sizes, self.count = redact, list[int](), 0
        self._spool = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        try:
            for count, content in _ahead(self._compress, _pages(documents)):
                self._sizes.append(self._spool.write(content))
                self.count += count
        except BaseException:
            self.close()
            raise

    def pages(self) -> Iterator[bytes]:
        self._spool.seek(0)
        return map(self._spool.read, self._sizes)

    def close(self) -> None:
        self._spool.close()

    def _compress(self, page: list[Document]) -> tuple[int, bytes]:
        text = _SEPARATOR.join(page)
        if self._redact and self._redact.may_change(text):
            text = _SEPARATOR.join(_redacted(self._redact, bytes(document)) for document in page)
        return len(page), zstandard.compress(text, 1)


@contextmanager
def packed(entries: Mapping[int, tuple[Attempt, Draft]]) -> Iterator[IO[bytes]]:
    with SpooledTemporaryFile(_IN_MEMORY_BYTES) as buffer:
        with zipfile.ZipFile(buffer, "w") as archive:
            for number, (_, draft) in entries.items():
                for place, page in enumerate(draft.pages()):
                    archive.writestr(f"{number}/page-{place:06}.json.zst", page)
            archive.writestr(_INDEX, msgspec.json.encode({number: each[0] for number, each in entries.items()}))
        buffer.seek(0)
        yield buffer


class InboxFile:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._is_single = archive, _INDEX not in archive.namelist()
        if self._is_single:
            self.attempts = {0: msgspec.json.decode(archive.read("attempt.json"), type=Attempt)}
        else:
            self.attempts = _decode_index(archive.read(_INDEX))
        if any(attempt.taken_at.tzinfo is None for attempt in self.attempts.values()):
            raise BadEntry("its time has no zone")

    def documents(self, number: int) -> Iterator[bytes]:
        start, missing = "page-" if self._is_single else f"{number}/", self.attempts[number].document_count
        pages = (self._archive.read(page) for page in self._archive.namelist() if page.startswith(start))
        for page in _ahead(zstandard.decompress, pages):
            documents = page.split(_SEPARATOR)
            missing -= len(documents)
            yield from documents
        if missing:
            raise BadEntry("its pages do not hold the objects that were counted when it was taken")


@contextmanager
def opened(open_file: Callable[[], IO[bytes]]) -> Iterator[InboxFile]:
    """Within the block, whatever the file is to blame for is a BadEntry."""
    try:
        with open_file() as file, zipfile.ZipFile(file) as archive:
            yield InboxFile(archive)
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
    """`map`, a few items ahead on other cores. Most lists have only a page or two, and start no thread."""
    yield from map(work, islice(items, 2))
    if not (following := list(islice(items, 4))):
        return
    with ThreadPoolExecutor(2) as pool:
        pending = deque(pool.submit(work, item) for item in following)
        while pending:
            pending.extend(pool.submit(work, item) for item in islice(items, 1))
            yield pending.popleft().result()
