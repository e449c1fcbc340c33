"""status/sync.json: how far the PostgreSQL copy of the config's [sync] has come, so that `status` need not ask it."""

import io
import re
from datetime import datetime
from typing import NamedTuple

import msgspec
from xxhash import xxh3_64_hexdigest

from nodeledger.config import Sync
from nodeledger.times import format_age, now, rfc3339
from nodeledger.warehouse.manifest import Manifest
from nodeledger.warehouse.storage import Storage

_NAME = "status/sync.json"


class _Record(msgspec.Struct, frozen=True):
    target: str
    generation: int = 0
    committed_at: datetime | None = None
    synced_at: datetime | None = None
    failure: str = ""
    differing: list[str] = []
    """The tables that the last comparison found wrong. An ordinary run does not put them right."""


class Lag(NamedTuple):
    synced_at: datetime | None
    seconds: float | None
    """From the copy's commit to the warehouse's newest. None if no run has succeeded."""
    why: str | None
    """A sentence, if the copy is behind or the last run failed."""


def record(storage: Storage, target: Sync, manifest: Manifest, differing: list[str] | None) -> None:
    """`differing` is None if this run has shown nothing about that."""
    known = _read(storage, target).differing if differing is None else differing
    _write(storage, _Record(_digest(target), manifest.generation, manifest.committed_at, now(), differing=known))


def record_failure(storage: Storage, target: Sync, cause: str) -> None:
    failure = f"The last try failed at {rfc3339(now().replace(microsecond=0))}: {cause}."
    _write(storage, msgspec.structs.replace(_read(storage, target), failure=failure))


def lag(storage: Storage, target: Sync, manifest: Manifest) -> Lag:
    last = _read(storage, target)
    cause = last.failure or 'Run "nodeledger sync".'
    if not (last.committed_at and manifest.committed_at):
        return Lag(None, None, f"The PostgreSQL copy is behind: no sync of it is on record. {cause}")
    if last.differing:
        why = f'The PostgreSQL copy is wrong in {", ".join(last.differing)}. Run "nodeledger sync --full".'
        return Lag(last.synced_at, abs(manifest.committed_at - last.committed_at).total_seconds(), why)
    if last.generation == manifest.generation:
        return Lag(last.synced_at, 0, f"The PostgreSQL copy may be behind. {cause}" if last.failure else None)
    span = abs(manifest.committed_at - last.committed_at)
    commits = f"it has commit {last.generation}, and the warehouse is at commit {manifest.generation}"
    why = f"The PostgreSQL copy is behind by {format_age(span)}: {commits}. {cause}"
    return Lag(last.synced_at, span.total_seconds(), why)


def clear(storage: Storage) -> None:
    storage.delete([_NAME])


def _digest(target: Sync) -> str:
    """Without the password, which a quick hash would give away."""
    place = re.sub(r"^.*@|password=.*", "", target.url)
    return xxh3_64_hexdigest(f"{place} {target.schema}".encode())


def _read(storage: Storage, target: Sync) -> _Record:
    try:
        last = msgspec.json.decode(storage.read(_NAME), type=_Record)
    except (OSError, msgspec.DecodeError, UnicodeError):
        last = None
    return last if last and last.target == _digest(target) else _Record(_digest(target))


def _write(storage: Storage, last: _Record) -> None:
    storage.put(_NAME, io.BytesIO(msgspec.json.encode(last)))
