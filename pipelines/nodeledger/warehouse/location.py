"""A warehouse, found by its location: a folder, or `s3://bucket/prefix`."""

import io
import os
import shlex
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from nodeledger.errors import NodeledgerError, UsageError
from nodeledger.times import rfc3339
from nodeledger.warehouse.inbox import Inbox
from nodeledger.warehouse.manifest import FORMAT, Manifest, generation
from nodeledger.warehouse.storage import MANIFEST, DiskStorage, Storage

_DEMO_MARK = "DEMO"


class LostManifest(NodeledgerError):
    """Starting afresh would sweep the old history away."""


class NoWarehouse(NodeledgerError):
    """Nothing has been loaded at this location."""


class _Format(msgspec.Struct):
    format: int


class Warehouse:
    """Opening one reads and creates nothing."""

    def __init__(self, location: "Location" = None) -> None:
        self.storage: Storage = location.storage if isinstance(location, Warehouse) else _storage(location)
        self.inbox = Inbox(self.storage)

    def __str__(self) -> str:
        return self.storage.location

    def manifest(self) -> Manifest:
        return self.checkout()[0]

    def checkout(self) -> tuple[Manifest, str]:
        """The manifest, with the token that a commit on top of it needs."""
        try:
            content, token = self.storage.read_manifest()
        except (FileNotFoundError, NotADirectoryError):
            if isinstance(missing := self.missing(), NoWarehouse):
                raise missing from None
            try:  # The history that was found may be that of a first load which has just committed.
                content, token = self.storage.read_manifest()
            except FileNotFoundError:
                raise missing from None
        try:
            if (found := msgspec.json.decode(content, type=_Format).format) > FORMAT:
                raise NodeledgerError(
                    f"{self}: the warehouse has format {found}, and this release knows {FORMAT}. Upgrade nodeledger."
                )
            return msgspec.json.decode(content, type=Manifest), token
        except msgspec.DecodeError as error:
            raise NodeledgerError(f"{self}: {MANIFEST} is damaged ({error}). Restore it from a backup.") from None

    def forget_command(self, cluster: str, at: datetime) -> str:
        words = ["nodeledger", "forget", "--cluster", cluster, "--at", rfc3339(at)]
        return shlex.join(words if str(self) == str(Warehouse()) else [*words, "--warehouse", str(self)])

    def missing(self) -> NodeledgerError:
        """Why there is no manifest. Only a first load that crashed leaves data and none."""
        if self.storage.sizes("parquet/snapshots/") or any(generation(n) > 1 for n in self.storage.sizes("data/")):
            return LostManifest(f"{self}: there is history here, but no {MANIFEST}. Restore it from a backup.")
        if self.inbox.waiting():
            return NoWarehouse(f'{self}: nothing is loaded yet, and snapshots wait. Run "nodeledger load".')
        return NoWarehouse(
            f'{self}: there is no warehouse here. Make one with "nodeledger snapshot" or "nodeledger import", '
            "or name another with --warehouse."
        )

    def is_demo(self) -> bool:
        try:
            return bool(self.storage.read(_DEMO_MARK))
        except (FileNotFoundError, NotADirectoryError):
            return False

    def admit(self, *, demo: bool) -> None:
        """Call before writing to the inbox: simulated and real clusters never mix, and a newer format is left alone."""
        used = False
        with suppress(NoWarehouse, LostManifest):  # A snapshot is safe in the inbox until the manifest is restored.
            used = bool(self.manifest())
        if self.is_demo():
            if not demo:
                raise NodeledgerError(f"{self} holds the demo's simulated clusters. Name another with --warehouse.")
        elif demo:
            if used or self.storage.sizes("inbox/") or self.storage.sizes("data/"):
                raise NodeledgerError(
                    f"{self} holds real data, so the demo leaves it alone. Name another with --warehouse."
                )
            self.storage.put(_DEMO_MARK, io.BytesIO(b"This warehouse holds simulated clusters.\n"))


Location = str | os.PathLike[str] | Warehouse | None
"""None is `NODELEDGER_WAREHOUSE`, else `./warehouse`."""


def _storage(location: str | os.PathLike[str] | None) -> Storage:
    text = os.fspath(location or os.environ.get("NODELEDGER_WAREHOUSE") or "warehouse")
    if text.startswith("s3://"):
        try:
            from nodeledger.warehouse.s3 import S3Storage
        except ModuleNotFoundError:
            raise NodeledgerError(f"{text}: object storage needs the s3 extra. Install nodeledger[s3].") from None
        return S3Storage(text)
    if "://" in text:
        raise UsageError(f"{text}: a warehouse is a folder or s3://bucket/prefix.")
    if Path(text).is_file():
        raise UsageError(f"{text} is a file, and a warehouse is a folder. Name another with --warehouse.")
    return DiskStorage(Path(text))
