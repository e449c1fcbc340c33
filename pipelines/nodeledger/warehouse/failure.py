"""status/: why the last load failed, for `status` on any machine. The next load that succeeds removes it."""

import io
from contextlib import suppress

from nodeledger.errors import NodeledgerError
from nodeledger.times import now, rfc3339
from nodeledger.warehouse.storage import Storage

_FOLDER = "status/"
_NAME = f"{_FOLDER}load-failure.txt"


def record(storage: Storage, error: BaseException) -> None:
    # An unexpected error may quote a snapshot, and more people can read this file than the inbox.
    is_plain = isinstance(error, NodeledgerError | OSError)
    message = str(error) if is_plain else f'{type(error).__name__}. Run "nodeledger load" to see the whole error.'
    content = f"The last load failed at {rfc3339(now())}: {message}".encode(errors="replace")
    with suppress(OSError, NodeledgerError):  # The store itself may be what failed.
        storage.put(_NAME, io.BytesIO(content))


def read(storage: Storage) -> str | None:
    if _NAME not in storage.sizes(_FOLDER):
        return None
    try:
        return storage.read(_NAME).decode(errors="replace")
    except FileNotFoundError:
        return None
    except OSError:  # A bucket's policy may let this user list it and no more.
        return f"The last load failed. The cause is in {_NAME}, which cannot be read from here."


def clear(storage: Storage) -> None:
    storage.delete(list(storage.sizes(_FOLDER).keys() & {_NAME}))
