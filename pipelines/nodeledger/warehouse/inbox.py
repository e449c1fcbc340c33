"""Snapshots that are taken and not yet loaded.

An *entry* is one attempt with its documents. Those that are written together share a file, and so one sync: the file
`STEM+3.zip` holds the entries `STEM+3.0.zip` to `STEM+3.2.zip`. One that outlasts the others gets a file of its own
name. An entry that cannot be loaded moves to `set-aside/`, beside its reason.
"""

import io
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import partial
from posixpath import basename
from typing import IO, Literal, NamedTuple

import msgspec

from nodeledger.declaration import Declarations
from nodeledger.flatten.redaction import Redactor
from nodeledger.warehouse import confirmations
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.inbox_file import BadEntry, Document, Draft, opened, packed
from nodeledger.warehouse.storage import Storage

INBOX_FORMAT = 1
"""Raise it only if a loader can no longer read what earlier collectors write."""

_WAITING = "inbox/"
ASIDE = "set-aside/"
"""Before the name of an entry that was set aside, to read it."""
_ASIDE = _WAITING + ASIDE
_REASON = ".reason"
_TIME = "%Y%m%dT%H%M%S.%fZ"
_SHARED_FILE = re.compile(r"(.+\+([1-9]\d{0,3}))\.zip")
_SHARING_ENTRY = re.compile(r"(.+\+\d{1,4})\.(\d{1,4})\.zip")


class Entry(NamedTuple):
    name: str
    attempt: Attempt


class Reason(msgspec.Struct, frozen=True):
    """Why an entry was set aside."""

    cause: Literal["unreadable", "conflict", "horizon", "shared_name", "no_base", "declaration"]
    message: str


class Inbox:
    """A collector gets its own from `Warehouse.admit`, which says what to redact and which kinds are custom."""

    def __init__(self, storage: Storage, redact: Redactor | None = None, custom: Declarations = ()) -> None:
        self._storage, self.redact, self._custom = storage, redact, {each.name: each for each in custom}

    def draft(self, documents: Iterable[Document] = ()) -> Draft:
        return Draft(documents, self.redact)

    def put(self, attempt: Attempt, documents: Iterable[Document] = ()) -> Entry:
        return self.put_together([(attempt, self.draft(documents))])[0]

    def put_together(self, snapshots: Sequence[tuple[Attempt, Draft]]) -> list[Entry]:
        """Make snapshots of one cluster durable, all or none. A whole list's `object_count` is filled in here."""
        counted = {number: (self._completed(each, draft), draft) for number, (each, draft) in enumerate(snapshots)}
        stem = f"{snapshots[0][0].taken_at.astimezone(UTC).strftime(_TIME)}-{uuid.uuid4().hex}"
        file = f"{stem}+{len(counted)}.zip" if len(counted) > 1 else f"{stem}.zip"
        try:
            with packed(counted) as content:
                self._storage.put(_WAITING + file, content)
        finally:
            for _, draft in snapshots:
                draft.close()
        return [Entry(name, counted[number][0]) for number, name in enumerate(entries_in(file))]

    def replace(self, name: str, attempt: Attempt, documents: Iterable[Document]) -> None:
        self._write(name, attempt, documents)
        if (shared := file_of(name)) != name and shared in self._files():
            self._break_up(shared, [other for other in entries_in(shared) if other != name])

    def confirm(self, confirmed: list[confirmations.Confirmation]) -> None:
        confirmations.put(self._storage, confirmed)

    def is_hidden(self) -> bool:
        """Whether it belongs to another user, and so looks empty whatever it holds."""
        folder = self._storage.folder and self._storage.folder / _WAITING
        return bool(folder and folder.exists() and not os.access(folder, os.R_OK))

    def waiting(self) -> list[str]:
        """The names of the entries to load, oldest first."""
        return sorted(self.waiting_bytes(), key=_in_order)

    def waiting_bytes(self) -> dict[str, int]:
        """Each one's share of its file. Release 0.2.0 left some of them in `kinds/<Kind>/`."""
        found: dict[str, int] = {}
        for file, size in self._files().items():
            if "/" not in file or file.startswith("kinds/"):
                names = entries_in(file)
                found |= dict.fromkeys(names, size // len(names))
        return found

    def everything(self) -> list[str]:
        """The names of all entries, whether they wait or were set aside."""
        return sorted({name for file in self._files() for name in entries_in(file)}, key=_in_order)

    def attempt(self, name: str) -> Attempt:
        with opened(partial(self._open, name)) as file:
            return file.attempts[_number(name)]

    def attempts(self, names: Iterable[str]) -> dict[str, Attempt | BadEntry]:
        """Reads each file once. An entry that a loader has just taken is left out."""
        by_file: dict[str, list[str]] = {}
        for name in names:
            by_file.setdefault(file_of(name), []).append(name)

        def read(sharing: list[str]) -> dict[str, Attempt | BadEntry]:
            if sharing[1:]:
                shared = partial(self._storage.open, _WAITING + file_of(sharing[0]))
                with suppress(FileNotFoundError, BadEntry), opened(shared) as file:
                    return {name: file.attempts[_number(name)] for name in sharing}
            found: dict[str, Attempt | BadEntry] = {}
            for name in sharing:
                try:
                    with suppress(FileNotFoundError):
                        found[name] = self.attempt(name)
                except BadEntry as error:
                    found[name] = error
            return found

        with ThreadPoolExecutor(16) as pool:  # In a bucket, each file is a request.
            each = map(read, by_file.values()) if self._storage.folder else pool.map(read, by_file.values())
            return {name: attempt for found in each for name, attempt in found.items()}

    def documents(self, name: str) -> Iterator[bytes]:
        with opened(partial(self._open, name)) as file:
            yield from file.documents(_number(name))

    def documents_of(self, entry: Entry) -> Iterable[bytes]:
        """Most lists of the other kinds are empty, and their file need not be opened again."""
        return self.documents(entry.name) if entry.attempt.document_count else ()

    def redact_stored(self, redact: Redactor) -> list[str]:
        """Rewrite the entries that were written before a key was a secret. Returns those that cannot be read."""
        unreadable = []
        for name in self.everything():
            try:
                with suppress(FileNotFoundError):  # A loader has just taken it.
                    if any(redact(document) is not document for document in self.documents(name)):
                        self.replace(name, self.attempt(name), map(redact, self.documents(name)))
            except (BadEntry, ValueError, RecursionError):
                unreadable.append(name)
        return unreadable

    def remove(self, names: Iterable[str]) -> None:
        if not (leaving := set(names)):
            return
        emptied = []
        for file in self._files():
            held = entries_in(file)
            if leaving.issuperset(held):
                emptied.append(_WAITING + file)
            elif not leaving.isdisjoint(held):
                self._break_up(file, [name for name in held if name not in leaving])
        self._storage.delete(emptied)

    def set_aside(self, name: str, reason: Reason) -> None:
        """One that shares a file goes on waiting too, until it is removed."""
        self._storage.put(_ASIDE + name + _REASON, io.BytesIO(msgspec.json.encode(reason)))
        with suppress(FileNotFoundError):  # Another loader did the same.
            if file_of(name) == name:
                self._storage.move(_WAITING + name, _ASIDE + name)
            else:
                self._copy(name, ASIDE + name)

    def aside(self) -> dict[str, Reason]:
        """The entries that were set aside, oldest first."""
        found = {}
        for path in sorted(self._storage.sizes(_ASIDE), key=_in_order):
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

    def _completed(self, attempt: Attempt, draft: Draft) -> Attempt:
        count = attempt.object_count if attempt.increment else None if attempt.status == "failed" else draft.count
        declaration = self._custom.get(attempt.kind, attempt.declaration)
        return msgspec.structs.replace(attempt, object_count=count, declaration=declaration)

    def _files(self) -> dict[str, int]:
        sizes = self._storage.sizes(_WAITING)
        return {name.removeprefix(_WAITING): size for name, size in sizes.items() if name.endswith(".zip")}

    def _open(self, name: str) -> IO[bytes]:
        if (shared := file_of(name)) != name:
            with suppress(FileNotFoundError):
                return self._storage.open(_WAITING + shared)
        return self._storage.open(_WAITING + name)

    def _write(self, name: str, attempt: Attempt, documents: Iterable[Document]) -> None:
        with closing(Draft(documents, None)) as draft, packed({_number(name): (attempt, draft)}) as content:
            self._storage.put(_WAITING + name, content)

    def _copy(self, name: str, to: str) -> None:
        """An entry that cannot be taken out of its file takes the whole file along."""
        try:
            self._write(to, self.attempt(name), self.documents(name))
        except BadEntry:
            with suppress(FileNotFoundError):
                return self._storage.copy({_WAITING + to: _WAITING + file_of(name)})
            self._storage.copy({_WAITING + to: _WAITING + name})
        return None

    def _break_up(self, shared: str, staying: list[str]) -> None:
        with suppress(FileNotFoundError):  # Another loader did the same.
            for name in staying:
                self._copy(name, name)
        self._storage.delete([_WAITING + shared])


def entries_in(file: str) -> list[str]:
    shared = _SHARED_FILE.fullmatch(file)
    return [f"{shared[1]}.{number}.zip" for number in range(int(shared[2]))] if shared else [file]


def file_of(name: str) -> str:
    """The file that an entry was first written in."""
    sharing = _SHARING_ENTRY.fullmatch(name)
    return f"{sharing[1]}.zip" if sharing else name


def taken_at(name: str) -> datetime | None:
    """The time of the first entry of its file, from the name alone."""
    try:
        return datetime.strptime(basename(name).partition("-")[0], _TIME).replace(tzinfo=UTC)
    except ValueError:
        return None


def _number(name: str) -> int:
    sharing = _SHARING_ENTRY.fullmatch(name)
    return int(sharing[2]) if sharing else 0


def _in_order(name: str) -> tuple[str, int]:
    return basename(file_of(name)), _number(name)
