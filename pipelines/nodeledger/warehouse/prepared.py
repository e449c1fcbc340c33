"""prepared/: the files of loads that were worked out ahead of their commit. Deleting any of them loses nothing.

A name starts with its *basis*, a digest of all that a load reads from the manifest. Once a commit has changed any of
that, the file is of no use.
"""

import re
import uuid

import msgspec
from xxhash import xxh3_64_hexdigest

from nodeledger.flatten.policy import FLATTEN_VERSION
from nodeledger.warehouse.manifest import Manifest
from nodeledger.warehouse.storage import Storage

_FOLDER = "prepared/"
_NAME = re.compile(_FOLDER + r"[0-9a-f]{16}-[0-9a-f]{32}(\.json|-\d+\.parquet)")


def tables(manifest: Manifest) -> list[str]:
    """Those that a load writes."""
    return [*manifest.registry.of_kinds, "snapshots", "fingerprints"]


def new_stem(manifest: Manifest) -> str:
    """A result is `STEM.json`, which is written last, and `STEM-NUMBER.parquet`."""
    return f"{_start(manifest)}{uuid.uuid4().hex}"


def names(storage: Storage) -> list[str]:
    return sorted(filter(_NAME.fullmatch, storage.sizes(_FOLDER)))


def results(storage: Storage, manifest: Manifest) -> list[str]:
    """The stems of those that are finished, and that no commit has overtaken."""
    finished = [name.removesuffix(".json") for name in names(storage) if name.endswith(".json")]
    start = _start(manifest) if finished else ""
    return [stem for stem in finished if stem.startswith(start)]


def discard(storage: Storage, stems: list[str]) -> None:
    if stems:
        storage.delete([name for name in names(storage) if name.startswith(tuple(stems))])


def sweep(storage: Storage, manifest: Manifest) -> None:
    """Delete what a commit has overtaken, which includes whatever a dead process left unfinished."""
    if found := names(storage):
        start = _start(manifest)
        storage.delete([name for name in found if not name.startswith(start)])


def _start(manifest: Manifest) -> str:
    # Until the first commit, each process makes empty files of its own.
    files = [
        sorted(
            {("", ""), *((file.name * bool(file.rows), file.first_cluster) for file in manifest.files.get(table, []))}
        )
        for table in tables(manifest)
    ]
    declared = manifest.registry.tables
    policy = [FLATTEN_VERSION, declared, manifest.settings.keys, manifest.rules, manifest.scrubbed, manifest.last_scrub]
    limits = [manifest.horizons, manifest.renames, manifest.losses, manifest.consumed]
    return f"{_FOLDER}{xxh3_64_hexdigest(msgspec.json.encode([files, policy, limits]))}-"
