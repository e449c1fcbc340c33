"""The OSV records in a file, a zip or a folder of those, one at a time."""

import hashlib
import json
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Raw

from nodeledger.advisories.osv import Affected, Record, read_record
from nodeledger.errors import NodeledgerError

MAX_FILE = 100_000_000
_PASSED_OVER = re.compile(r"(?:^|/)(?:\.|__MACOSX/|index/)")
"""Hidden files, and the lists of ids that Go's database comes with."""


class _Outline(msgspec.Struct):
    id: object = None
    vulns: list[Raw] | None = None
    """OSV's API answers with these."""


class Source:
    def __init__(self, path: Path, name: str) -> None:
        self._path, self.name = path, name
        self.bad: list[str] = []
        """A sentence for each record or file that was skipped."""
        self._digest = hashlib.sha256()

    @property
    def sha256(self) -> str:
        """Once it has been read: a file's own, or for a folder that of its files one after another, by name."""
        return self._digest.hexdigest()

    def records(self) -> Iterator[tuple[Record, list[Affected]]]:
        """Raises NodeledgerError if the source as a whole cannot be read."""
        if not self._path.is_dir():
            yield from self._in_file(self._path, self.name)
            return
        for name in sorted(self._names()):
            if name.lower().endswith((".json", ".zip")) and not _PASSED_OVER.search(name):
                try:
                    yield from self._in_file(self._path / name, f"{self.name}/{name}")
                except NodeledgerError as error:
                    self.bad.append(str(error))

    def _names(self) -> Iterator[str]:
        def unreadable(error: OSError) -> None:
            self.bad.append(f"{error.filename}: it cannot be read: {error.strerror}.")

        for folder, _, names in os.walk(self._path, onerror=unreadable):
            yield from (Path(folder, name).relative_to(self._path).as_posix() for name in names)

    def _in_file(self, path: Path, name: str) -> Iterator[tuple[Record, list[Affected]]]:
        try:
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: self._digest)
                file.seek(0)
                is_zip = file.read(2) == b"PK"
                file.seek(0)
                yield from self._in_zip(file, name) if is_zip else self._in_json(file, name)
        except OSError as error:
            raise NodeledgerError(f"{name}: it cannot be read: {error.strerror or error}.") from None
        except zipfile.BadZipFile:
            raise NodeledgerError(f"{name}: it is a zip that is cut off or damaged. Download it again.") from None

    def _in_zip(self, file: IO[bytes], name: str) -> Iterator[tuple[Record, list[Affected]]]:
        with zipfile.ZipFile(file) as archive:
            for member in archive.infolist():
                if member.filename.lower().endswith(".json") and not _PASSED_OVER.search(
                    member.filename.removeprefix("./")
                ):
                    try:
                        with archive.open(member) as content:
                            yield from self._in_json(content, f"{name}, {member.filename}")
                    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
                        self.bad.append(f"{name}, {member.filename}: it cannot be unpacked: {error}.")

    def _in_json(self, file: IO[bytes], name: str) -> Iterator[tuple[Record, list[Affected]]]:
        if len(content := file.read(MAX_FILE + 1)) > MAX_FILE:
            self.bad.append(f"{name}: it is over the limit of {MAX_FILE:,} bytes. Give a file for each record.")
            return
        try:
            content = content.decode(json.detect_encoding(content)).encode()
            outline = msgspec.json.decode(content, type=_Outline | list[Raw])
        except (ValueError, RecursionError) as error:
            self.bad.append(f"{name}: it is not an OSV record in JSON, or is cut off: {error}.")
            return
        listed = outline if isinstance(outline, list) else outline.vulns
        for number, text in enumerate([Raw(content)] if listed is None else listed, 1):
            try:
                if found := read_record(text):
                    yield found
            except (ValueError, OverflowError, RecursionError) as error:
                self.bad.append(f"{name}{f', record {number}' * (listed is not None)}{_called(text)}: {error}.")


def _called(text: Raw) -> str:
    try:
        found = msgspec.json.decode(text, type=_Outline).id
    except (ValueError, RecursionError):
        return ""
    return f" ({found[:200]})" if isinstance(found, str) else ""
