"""A file's content as UTF-8, whatever it was saved as. Big content is mapped, never held on the heap."""

import codecs
import gzip
import json
import mmap
import os
import stat
import zlib
from collections.abc import Iterable, Iterator
from io import BytesIO
from tempfile import TemporaryFile
from typing import IO

from nodeledger.extract.saved.refusals import (
    CUT,
    MAX_BYTES,
    MAX_EXPANSION,
    SAVE_AGAIN,
    NotData,
    Refused,
    over_limit,
)

Content = bytes | mmap.mmap
"""A mapping lasts, with its pages, until the last document that points into it is dropped."""

_CHUNK = 1 << 20
_SMALL = 16 << 20  # A mapping holds a descriptor, and a folder may have thousands of files.
_BINARY = "it is not text. If it is an archive, unpack it and pass the folder; only gzip is read directly."


def read_file(path: str) -> Content:
    with open(path, "rb") as file:
        return _as_utf8(_view(file)) if stat.S_ISREG(os.fstat(file.fileno()).st_mode) else read_stream(file)


def read_stream(stream: IO[bytes]) -> Content:
    return _as_utf8(_spool(iter(lambda: stream.read(_CHUNK), b"")))


def _as_utf8(content: Content) -> Content:
    if content[:2] == b"\x1f\x8b":
        content = _spool(_inflate(content))
    encoding = json.detect_encoding(content[:4])
    if "\0" in content[:4096].decode(encoding, "replace"):
        raise NotData(_BINARY)
    if encoding == "utf-8":
        return content
    chunks = (content[start : start + _CHUNK] for start in range(0, len(content), _CHUNK))
    try:
        return _spool(text.encode() for text in codecs.iterdecode(chunks, encoding))
    except UnicodeError:
        raise Refused(f"it is cut off, or is not valid {encoding.upper()}. {SAVE_AGAIN}") from None


def _inflate(content: Content) -> Iterator[bytes]:
    source = BytesIO(content) if isinstance(content, bytes) else content
    size = 0
    try:
        with gzip.GzipFile(fileobj=source, mode="rb") as file:
            while chunk := file.read(_CHUNK):
                size += len(chunk)
                if size > _SMALL and size > MAX_EXPANSION * source.tell():
                    raise Refused(
                        f"it expands past the limit of {MAX_EXPANSION} times its size. If it is real, unpack it first."
                    )
                yield chunk
    except EOFError:
        raise Refused(CUT) from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise Refused(f"its gzip data is damaged ({error}). {SAVE_AGAIN}") from None


def _spool(chunks: Iterable[bytes]) -> Content:
    """Through a file with no name, which only this user can read and which no crash leaves behind."""
    with TemporaryFile() as file:
        for chunk in chunks:
            if file.tell() + len(chunk) > MAX_BYTES:
                raise over_limit("its content", MAX_BYTES)
            file.write(chunk)
        file.seek(0)
        return _view(file)


def _view(file: IO[bytes]) -> Content:
    size = os.fstat(file.fileno()).st_size
    if size > MAX_BYTES:
        raise over_limit("its size", MAX_BYTES)
    return file.read() if size <= _SMALL else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
