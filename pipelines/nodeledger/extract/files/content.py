"""A file's content as UTF-8, whatever it was saved as. Big content is mapped, never held on the heap."""

import codecs
import gzip
import json
import mmap
import os
import stat
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO

from nodeledger.extract.files.refusals import CUT, MAX_BYTES, SAVE_AGAIN, NotData, Refused, check_expansion, over_limit

Content = bytes | mmap.mmap
"""A mapping lasts until the last document that points into it is dropped."""

_CHUNK = 1 << 20
_SMALL = 16 << 20  # A mapping holds a descriptor, and a folder may have thousands of files.
_BINARY = "it is not text. An archive is read if it is a tar, tar.gz or zip given as a PATH: unpack any other first."


def read_file(source: str | IO[bytes]) -> Content:
    with opened(source) as (file, _):
        return as_utf8(file)


@contextmanager
def opened(source: str | IO[bytes]) -> Iterator[tuple[IO[bytes], int]]:
    """A file that can be sought in, with any gzip undone, and the size that it had before."""
    with ExitStack() as stack:
        file = stack.enter_context(open(source, "rb")) if isinstance(source, str) else source
        if not (isinstance(source, str) and stat.S_ISREG(os.fstat(file.fileno()).st_mode)):
            file = stack.enter_context(_spooled(chunks_of(file)))
        if (size := size_of(file)) > MAX_BYTES:
            raise over_limit("its size", MAX_BYTES)
        if file.read(2) == b"\x1f\x8b":
            file = stack.enter_context(_spooled(_inflate(file)))
        yield file, size


def as_utf8(file: IO[bytes]) -> Content:
    file.seek(0)
    start = file.read(4096)
    encoding = json.detect_encoding(start[:4])
    if "\0" in start.decode(encoding, "replace"):
        raise NotData(_BINARY)
    if encoding == "utf-8":
        return _view(file)
    file.seek(0)
    try:
        with _spooled(text.encode() for text in codecs.iterdecode(chunks_of(file), encoding)) as converted:
            return _view(converted)
    except UnicodeError:
        raise Refused(f"it is cut off, or is not valid {encoding.upper()}. {SAVE_AGAIN}") from None


def release(content: Content) -> None:
    """Give back the memory of a mapping's pages, which are read again when they are next used."""
    if isinstance(content, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        content.madvise(mmap.MADV_DONTNEED)


def chunks_of(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(_CHUNK), b"")


def size_of(file: IO[bytes]) -> int:
    """It leaves the file at its start."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    return size


def _inflate(source: IO[bytes]) -> Iterator[bytes]:
    source.seek(0)
    size = 0
    try:
        with gzip.GzipFile(fileobj=source, mode="rb") as file:
            while chunk := file.read(_CHUNK):
                size += len(chunk)
                check_expansion(size, source.tell())
                yield chunk
    except EOFError:
        raise Refused(CUT) from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise Refused(f"its gzip data is damaged ({error}). {SAVE_AGAIN}") from None


@contextmanager
def _spooled(chunks: Iterable[bytes]) -> Iterator[IO[bytes]]:
    """In memory if small, else in a file with no name, which only this user can read and no crash leaves behind."""
    with SpooledTemporaryFile(_SMALL) as file:
        for chunk in chunks:
            if file.tell() + len(chunk) > MAX_BYTES:
                raise over_limit("its content", MAX_BYTES)
            file.write(chunk)
        yield file


def _view(file: IO[bytes]) -> Content:
    return file.read() if size_of(file) <= _SMALL else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
