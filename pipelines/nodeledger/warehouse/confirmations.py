"""A watch's word that it still follows a cluster whose nodes have not changed, which is no reason for a commit.

A collector may only add files to the inbox, so it leaves these in inbox/confirmations/. A loader gathers them into one
file of status/, for readers. They hold no history: without them, ages stop at the last observation.
"""

import io
import uuid
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, NamedTuple

import msgspec

from nodeledger.warehouse.storage import Storage

_WAITING = "inbox/confirmations/"
_GATHERED = "status/confirmations.json"
_Time = Annotated[datetime, msgspec.Meta(tz=True)]


class Confirmation(NamedTuple):
    cluster: str
    taken_at: _Time
    """The last observation that the watch wrote. Unless that is loaded, this says nothing of the stored state."""
    confirmed_at: _Time


def put(storage: Storage, confirmations: Iterable[Confirmation], name: str = "") -> None:
    content = io.BytesIO(msgspec.json.encode(list(confirmations)))
    storage.put(name or f"{_WAITING}{uuid.uuid4().hex}.json", content)


def waiting(storage: Storage) -> list[str]:
    return list(storage.sizes(_WAITING))


def read(storage: Storage, name: str = _GATHERED) -> list[Confirmation]:
    try:
        return msgspec.json.decode(storage.read(name), type=list[Confirmation])
    except (OSError, msgspec.DecodeError, UnicodeError):
        return []


def set_gathered(storage: Storage, confirmations: Iterable[Confirmation]) -> None:
    put(storage, confirmations, _GATHERED)


def clear(storage: Storage) -> None:
    storage.delete([*waiting(storage), _GATHERED])
