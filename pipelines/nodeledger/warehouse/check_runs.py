"""When each check last ran. It is kept beside the manifest, so that a run that finds no change makes no commit."""

import io
from datetime import datetime

import msgspec

from nodeledger.warehouse.storage import Storage

_NAME = "status/checks.json"


class CheckRuns(msgspec.Struct):
    ran_at: dict[str, datetime] = {}
    ran_on: dict[str, dict[str, datetime]] = {}
    """For each cluster, when each check last ran on it."""
    failing: set[str] = set()
    """The checks whose last run was an error."""
    is_notify_failing: bool = False


def read(storage: Storage) -> CheckRuns:
    """The next run writes it afresh, so a damaged file counts as none."""
    try:
        return msgspec.json.decode(storage.read(_NAME), type=CheckRuns)
    except (FileNotFoundError, NotADirectoryError, PermissionError, msgspec.DecodeError, UnicodeError):
        return CheckRuns()


def write(storage: Storage, runs: CheckRuns) -> None:
    storage.put(_NAME, io.BytesIO(msgspec.json.encode(runs)))


def clear(storage: Storage) -> None:
    storage.delete([_NAME])
