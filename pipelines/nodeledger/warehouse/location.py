"""A warehouse, found by its location: a folder, or a URL such as `s3://bucket/prefix`."""

import io
import os
import shlex
from contextlib import suppress
from datetime import datetime
from importlib import import_module
from pathlib import Path

import msgspec

from nodeledger.config import Config, key_lists
from nodeledger.declaration import Declarations, merged
from nodeledger.errors import NodeledgerError, UsageError
from nodeledger.flatten.policy import KeyLists, secret_keys, still_redacting
from nodeledger.flatten.redaction import Redactor
from nodeledger.times import rfc3339
from nodeledger.warehouse import (
    check_runs,
    commits,
    confirmations,
    failure,
    iceberg_copies,
    iceberg_records,
    prepared,
    published,
    synced,
)
from nodeledger.warehouse.inbox import INBOX_FORMAT, Inbox
from nodeledger.warehouse.manifest import FORMAT, Manifest, generation
from nodeledger.warehouse.storage import MANIFEST, DiskStorage, Storage

DUCKDB_FILE = "nodeledger.duckdb"
_DEMO_MARK = "DEMO"
_CLOUDS = {"s3": ("s3", "S3Storage"), "gs": ("gcs", "GCSStorage"), "az": ("azure", "AzureStorage")}
"""For each scheme: the extra, which is also the module's name, and the class."""


Checkout = tuple[Manifest, str | None]
"""A manifest, with the token that a commit on top of it needs."""


class Damaged(NodeledgerError):
    """No load can succeed until `repair` has run."""


class LostManifest(Damaged):
    """Starting afresh would sweep the old history away."""


class NoWarehouse(NodeledgerError):
    """Nothing has been loaded at this location."""


class _Format(msgspec.Struct):
    format: int


class _Keys(msgspec.Struct, frozen=True):
    keys: KeyLists = KeyLists()


class _ForCollectors(msgspec.Struct):
    """The part of the manifest that keeps its shape in every format."""

    inbox_format: int = 1
    settings: _Keys = _Keys()
    scrubbed: KeyLists = KeyLists()
    custom_kinds: Declarations = ()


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
                    f"{self}: the warehouse has format {found}, and this version of nodeledger reads only up to "
                    f"format {FORMAT}. Upgrade nodeledger."
                )
            return msgspec.json.decode(content, type=Manifest), token
        except (msgspec.DecodeError, UnicodeError) as error:
            raise Damaged(f'{self}: {MANIFEST} is damaged ({error}). Run "nodeledger repair".') from None

    def newest(self) -> Checkout:
        """What a writer starts from. On top of an old manifest, it would delete every newer file."""
        proven = commits.newest_generation(self.storage)  # This comes first, as another writer may commit meanwhile.
        try:
            manifest, token = self.checkout()
        except NoWarehouse:
            return Manifest(), None
        if manifest.generation < proven:
            raise Damaged(
                f"{self}: {MANIFEST} is that of commit {manifest.generation}, and the warehouse has reached commit "
                f'{proven}. Nothing was deleted. Run "nodeledger repair" to return to the newest.'
            )
        return manifest, token

    def forget_command(self, cluster: str, at: datetime) -> str:
        words = ["nodeledger", "forget", "--cluster", cluster, "--at", rfc3339(at)]
        return shlex.join(words if str(self) == str(Warehouse()) else [*words, "--warehouse", str(self)])

    def missing(self) -> NodeledgerError:
        """Why there is no manifest. Only a first load that crashed leaves data and none."""
        is_mirrored = any(map(generation, self.storage.sizes("parquet/snapshots/")))
        is_committed = is_mirrored or commits.newest_generation(self.storage)
        if is_committed or any(generation(name) > 1 for name in self.storage.sizes("data/")):
            return LostManifest(f'{self}: there is history here, but no {MANIFEST}. Run "nodeledger repair".')
        if self.inbox.waiting():
            return NoWarehouse(f'{self}: its snapshots are not loaded yet. Run "nodeledger load".')
        return NoWarehouse(
            f'{self}: there is no warehouse here. Make one with "nodeledger snapshot" or "nodeledger import", '
            "or name another with --warehouse."
        )

    def name_now(self, cluster: str) -> str:
        """The name that snapshots of a cluster are loaded under, which differs after a `rename`."""
        try:
            return self.manifest().name_now(cluster)
        except NodeledgerError:  # A snapshot is safe in the inbox, and its load asks again.
            return cluster

    def clear(self) -> None:
        """Delete the history, its copies and the inbox. Files that nodeledger did not write stay."""
        storage = self.storage
        with storage.writing():
            self.inbox.discard(self.inbox.aside())
            self.inbox.remove(self.inbox.everything())
            folders = ("data/", "parquet/", iceberg_copies.FOLDER)
            stored = [name for folder in folders for name in storage.sizes(folder) if generation(name)]
            storage.delete([MANIFEST, DUCKDB_FILE, f"{DUCKDB_FILE}.wal", *commits.names(storage), *stored])
            storage.delete(prepared.names(storage))
            iceberg_records.clear(storage, [record.name for record in iceberg_records.records(storage)])
            check_runs.clear(storage)
            confirmations.clear(storage)
            failure.clear(storage)
            published.clear(storage)
            synced.clear(storage)

    def is_demo(self) -> bool:
        try:
            return bool(self.storage.read(_DEMO_MARK))
        except (FileNotFoundError, NotADirectoryError):
            return False

    def admit(self, config: Config) -> Inbox:
        """The inbox to write snapshots to. Simulated and real clusters never mix, and a newer inbox is left alone.

        It redacts what the config says and what the last load's did, since a collector's may not name the keys.
        """
        used, stored, demo = False, _ForCollectors(), config.demo
        # A snapshot is safe in the inbox while the manifest is missing, damaged or of a newer format.
        with suppress(FileNotFoundError, NotADirectoryError, msgspec.DecodeError, UnicodeError):
            content, used = self.storage.read(MANIFEST), True
            stored = msgspec.json.decode(content, type=_ForCollectors)
        if stored.inbox_format > INBOX_FORMAT:
            raise NodeledgerError(
                f"{self}: the inbox has format {stored.inbox_format}, and this release writes {INBOX_FORMAT}. "
                "Upgrade nodeledger."
            )
        merged(stored.custom_kinds, config.registry.custom)  # It refuses what no load would take.
        if self.is_demo():
            if not demo:
                raise NodeledgerError(f"{self} holds the demo's simulated clusters. Name another with --warehouse.")
        elif demo:
            if used or self.storage.sizes("inbox/") or self.storage.sizes("data/"):
                raise NodeledgerError(
                    f"{self} holds real data, so the demo leaves it alone. Name another with --warehouse."
                )
            self.storage.put(_DEMO_MARK, io.BytesIO(b"This warehouse holds simulated clusters.\n"))
        keys = still_redacting(stored.settings.keys, key_lists(config))
        keys = msgspec.structs.replace(keys, keep=(*keys.keep, *stored.settings.keys.keep))
        return Inbox(self.storage, Redactor(secret_keys(keys, stored.scrubbed)), config.registry.custom)


Location = str | os.PathLike[str] | Warehouse | None
"""None is `NODELEDGER_WAREHOUSE`, else `./warehouse`."""


def location_text(location: Location) -> str:
    """The path or URL, with no look at what is there."""
    return str(location or os.environ.get("NODELEDGER_WAREHOUSE") or "warehouse")


def _storage(location: str | os.PathLike[str] | None) -> Storage:
    text = location_text(location and os.fspath(location))
    if "://" in text:
        return _object_storage(text)
    if Path(text).is_file():
        raise UsageError(f"{text} is a file, and a warehouse is a folder. Name another with --warehouse.")
    return DiskStorage(Path(text))


def _object_storage(url: str) -> Storage:
    scheme = url.partition("://")[0]
    if scheme not in _CLOUDS:
        raise UsageError(
            f"{url}: a warehouse is a folder or s3://bucket/prefix, gs://bucket/prefix or az://container/prefix."
        )
    extra, name = _CLOUDS[scheme]
    try:
        storage: Storage = getattr(import_module(f"nodeledger.warehouse.{extra}"), name)(url)
    except ModuleNotFoundError:
        raise NodeledgerError(f"{url}: object storage needs the {extra} extra. Install nodeledger[{extra}].") from None
    return storage
