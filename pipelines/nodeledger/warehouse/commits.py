"""manifests/: a copy of each recent manifest, which shows when manifest.json is an old one and can take its place.

A copy is written after its commit, so it proves that commit. It is not in data/, because a backup of data/ may be newer
than the manifest that it was taken with.
"""

import io
import re
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from nodeledger.warehouse.manifest import Manifest, generation
from nodeledger.warehouse.storage import Storage

_FOLDER = "manifests/"
_NAME = re.compile(rf"{_FOLDER}(\d{{12,}})\.json")
_KEPT = 10


def keep(storage: Storage, manifest: Manifest) -> None:
    """Add a committed manifest. Those from before a scrub name files that held the value, and go with them."""
    found = _generations(storage)
    if manifest.generation not in found:
        storage.put(_name(manifest.generation), io.BytesIO(manifest.encode()))
    oldest = max(sorted({*found, manifest.generation})[-_KEPT:][0], manifest.last_scrub)
    storage.delete([_name(number) for number in found if number < oldest])


def recent(storage: Storage) -> Iterator[Manifest]:
    """The copies that can be read, newest first."""
    for number in sorted(_generations(storage), reverse=True):
        with suppress(FileNotFoundError, msgspec.DecodeError, UnicodeError):
            yield msgspec.json.decode(storage.read(_name(number)), type=Manifest)


def newest_generation(storage: Storage) -> int:
    """The last commit that there is proof of. Format 1 kept no copies, but each commit wrote `clusters` to parquet/."""
    return max([*_generations(storage), *map(generation, storage.sizes("parquet/clusters/"))], default=0)


def names(storage: Storage) -> list[str]:
    return [_name(number) for number in _generations(storage)]


def _name(number: int) -> str:
    return f"{_FOLDER}{number:012}.json"


def _generations(storage: Storage) -> list[int]:
    return [int(match[1]) for name in storage.sizes(_FOLDER) if (match := _NAME.fullmatch(name))]
