"""status/iceberg/: which files Iceberg snapshots may name, and how far the catalog has come.

A load with no config cannot ask the catalog, so this is kept in the warehouse. Before the catalog is changed, a
*started* record lists the files that it is about to name. Afterwards, a *done* record lists each live snapshot's.
"""

import io
import re
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from nodeledger.times import now, rfc3339
from nodeledger.warehouse.storage import Storage

FOLDER = "status/iceberg/"
_FAILURE = f"{FOLDER}failure.txt"
_NAME = re.compile(rf"{FOLDER}(\d+)-(\d+)-\w+\.(started|done)\.json")

Snapshots = dict[str, list[str]]
"""The names of each Iceberg snapshot's files, by its id. Release 0.2.0 named files of data/, and not their copies."""


class Record(NamedTuple):
    name: str
    generation: int
    written_at: datetime
    is_done: bool


def records(storage: Storage) -> list[Record]:
    found = filter(None, map(_NAME.fullmatch, storage.sizes(FOLDER)))
    return [Record(m[0], int(m[1]), datetime.fromtimestamp(int(m[2]), UTC), m[3] == "done") for m in found]


def write(storage: Storage, generation: int, snapshots: Snapshots, *, is_done: bool) -> str:
    state = "done" if is_done else "started"
    name = f"{FOLDER}{generation}-{int(now().timestamp())}-{uuid.uuid4().hex[:16]}.{state}.json"
    storage.put(name, io.BytesIO(msgspec.json.encode(snapshots)))
    return name


def read(storage: Storage, record: Record) -> Snapshots:
    try:
        return msgspec.json.decode(storage.read(record.name), type=Snapshots)
    except (msgspec.DecodeError, UnicodeError):
        raise OSError(f"{record.name} is damaged, so no old file is deleted until a load reaches Iceberg") from None


def named_files(storage: Storage) -> set[str]:
    found = records(storage)
    try:
        return {name for record in found for names in read(storage, record).values() for name in names}
    except FileNotFoundError:
        if records(storage) == found:
            raise
        return named_files(storage)  # Another writer has put a newer record in its place.


def record_failure(storage: Storage, cause: str) -> None:
    storage.put(_FAILURE, io.BytesIO(f"The last try failed at {rfc3339(now())}: {cause}".encode(errors="replace")))


def clear(storage: Storage, names: list[str]) -> None:
    """Delete these records, and that of a failure."""
    storage.delete([*names, _FAILURE])


def why_behind(storage: Storage, generation: int) -> str | None:
    """None if the catalog shows this commit, or was never configured."""
    if not (names := storage.sizes(FOLDER)):
        return None
    reached = max((record.generation for record in records(storage) if record.is_done), default=0)
    if reached >= generation and _FAILURE not in names:
        return None
    cause = 'Run "nodeledger load" with the config that has [iceberg].'
    with suppress(OSError):
        cause = f"{storage.read(_FAILURE).decode(errors='replace')} The next load tries again."
    shown = f"has all up to commit {reached}" if reached else "has no whole commit yet"
    return f"The Iceberg catalog is behind: it {shown}, and the warehouse is at commit {generation}. {cause}"
