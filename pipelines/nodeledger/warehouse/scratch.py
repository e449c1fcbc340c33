"""Scratch folders for work that holds no lock on the warehouse. Whoever comes next deletes that of a dead process."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

_PREFIX = ".nodeledger-scratch-"


@contextmanager
def scratch_in(parent: Path) -> Iterator[Path]:
    from filelock import FileLock

    drop_abandoned(parent)
    with TemporaryDirectory(prefix=_PREFIX, dir=parent) as folder, FileLock(Path(folder, "lock")):
        (scratch := Path(folder, "files")).mkdir()
        yield scratch


def drop_abandoned(parent: Path) -> None:
    from filelock import FileLock

    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # It is another user's, or its lock is held.
            if not folder.is_symlink() and (folder / "files").is_dir():
                with FileLock(folder / "lock", blocking=False):
                    shutil.rmtree(folder)
