"""The files of a tar or zip archive. Each is read from within it, and nothing is written to disk by its name."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from nodeledger.extract.files.content import Content, chunks_of, read_file, size_of
from nodeledger.extract.files.folders import Files, is_data
from nodeledger.extract.files.refusals import MAX_BYTES, MAX_MEMBERS, Refused, check_expansion, over_limit

_AGAIN = "Copy or make the archive again."
_DAMAGED = f"the archive is cut off or damaged. {_AGAIN}"
_Open = Callable[[], IO[bytes] | None]


def is_archive(file: IO[bytes]) -> bool:
    return _is_zip(file) or _start(file)[257:263] in (b"ustar\0", b"ustar ")


def files_packed_in(file: IO[bytes], packed_size: int) -> Files:
    """`packed_size` is the archive's size as it was given, before any gzip around it was undone."""
    files: Files = {}
    unpacker = _Unpacker(packed_size)
    with _explaining_damage():
        for number, (name, size, open_member) in enumerate(_zip_members(file) if _is_zip(file) else _tar_members(file)):
            if number >= MAX_MEMBERS:
                raise Refused(f"it has over the limit of {MAX_MEMBERS:,} entries. Unpack it and pass the folder.")
            if open_member:
                path = "/".join(part for part in name.replace("\\", "/").split("/") if part not in ("", "."))
                files[path] = partial(unpacker.read, size, open_member)  # As in unpacking, a later entry wins.
    return files


class _Unpacker:
    """Holds the files that are read, all together, to the limits on one file."""

    def __init__(self, packed_size: int) -> None:
        self._packed_size, self._total = packed_size, 0

    def read(self, size: int, open_member: _Open) -> Content:
        self._spend(size)
        with _explaining_damage():
            member = open_member()
            if member is None:
                raise Refused(f"it is not a regular file. {_AGAIN}")
            content = read_file(member)
        self._spend(max(0, len(content) - size))  # It was a link, or was itself compressed.
        return content

    def _spend(self, size: int) -> None:
        self._total += size
        if self._total > MAX_BYTES:
            raise over_limit("what is read of the archive", MAX_BYTES)
        check_expansion(self._total, self._packed_size)


def _zip_members(file: IO[bytes]) -> Iterator[tuple[str, int, _Open | None]]:
    archive = zipfile.ZipFile(file)
    for member in archive.infolist():
        if member.flag_bits & 1:
            raise Refused("the archive is encrypted. Unpack it and pass the folder.")
        yield member.filename, member.file_size, None if member.is_dir() else partial(archive.open, member)


def _tar_members(file: IO[bytes]) -> Iterator[tuple[str, int, _Open | None]]:
    file.seek(0)
    archive = tarfile.TarFile(fileobj=file, errors="replace")
    for member in archive:
        is_file = member.isfile() or member.islnk() or (not member.isdir() and is_data(member.name))
        yield member.name, member.size, partial(archive.extractfile, member) if is_file else None
    # tarfile takes a cut or damaged header for the end, and the files after it would count as deleted.
    has_end_mark = size_of(file) - archive.offset >= tarfile.BLOCKSIZE
    file.seek(archive.offset)
    if not has_end_mark or any(chunk.strip(b"\0") for chunk in chunks_of(file)):
        raise Refused(_DAMAGED)


@contextmanager
def _explaining_damage() -> Iterator[None]:
    try:
        yield
    except KeyError:
        raise Refused(f"it is a link to a file that the archive does not hold. {_AGAIN}") from None
    except NotImplementedError as error:
        raise Refused(f"the archive cannot be read ({error}). Unpack it and pass the folder.") from None
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError, OverflowError):
        raise Refused(_DAMAGED) from None


def _is_zip(file: IO[bytes]) -> bool:
    return _start(file)[:4] in (b"PK\3\4", b"PK\5\6")


def _start(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read(tarfile.BLOCKSIZE)
