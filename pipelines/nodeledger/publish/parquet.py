"""parquet/: the manifest's files under plain names, for tools that only know a glob."""

from collections.abc import Iterable

from nodeledger.tables import TABLES
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.manifest import Manifest, generation


def layout(manifest: Manifest) -> dict[str, dict[str, str]]:
    """For each folder of the mirror, its file names and the data files that they stand for."""
    return {
        f"parquet/{table}": {file.name.rpartition("/")[2]: file.name for file in files}
        for table, files in manifest.files.items()
        if table not in TABLES or TABLES[table].role != "cache"
    }


def foreign(names: Iterable[str], folder: str) -> dict[str, str]:
    """Those of the names that are in a folder of the mirror and that nodeledger did not write, by their names there."""
    inside = (name for name in names if name.startswith(f"{folder}/") and not generation(name))
    return {name.removeprefix(f"{folder}/"): name for name in inside}


def update(warehouse: Warehouse, manifest: Manifest) -> None:
    """Where writers are not locked out, another may commit meanwhile, so this ends only on the newest manifest."""
    found = warehouse.storage.sizes("parquet/")
    while True:
        for folder, files in layout(manifest).items():
            warehouse.storage.publish(folder, files | foreign(found, folder))
        mirrored, manifest = manifest, warehouse.manifest()
        if (manifest.generation, manifest.files) == (mirrored.generation, mirrored.files):
            return
