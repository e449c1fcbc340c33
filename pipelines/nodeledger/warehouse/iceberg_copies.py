"""iceberg/: the copies of data files that Iceberg tables name.

Purging a table deletes every file that it names, whatever its properties say. So no table names a file of data/.
"""

from collections.abc import Iterable

from nodeledger.warehouse.manifest import DataFile
from nodeledger.warehouse.storage import Storage

FOLDER = "iceberg/"


def name_of(data_file: str) -> str:
    return FOLDER + data_file.removeprefix("data/")


def make(storage: Storage, files: Iterable[DataFile]) -> None:
    """Copy those that have no copy yet, or whose copy a purge has taken."""
    found = storage.sizes(FOLDER)
    storage.copy({copy: file.name for file in files if found.get(copy := name_of(file.name)) != file.size})
