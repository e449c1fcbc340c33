"""An Iceberg catalog to publish to, and what PyIceberg reads from it."""

from collections import Counter
from pathlib import Path

from pyiceberg.catalog import load_catalog

from nodeledger.analytics.connection import Reader
from nodeledger.config import Config, Iceberg
from nodeledger.warehouse.engine import scan


class Lake:
    """By default, a SQLite catalog in the folder."""

    def __init__(self, folder, **properties):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.properties = {"uri": f"sqlite:///{folder}/catalog.db", "warehouse": f"file://{folder}", **properties}

    def config(self, *, catalog=None, **settings):
        given = {"name": "lake", **self.properties, **(catalog or {})}
        return Config(duckdb="none", iceberg=Iceberg(catalog=given, **{"timeout": 120, **settings}))

    def catalog(self):
        return load_catalog("lake", **self.properties)

    def table(self, name):
        return self.catalog().load_table(f"nodeledger.{name}")

    def named_files(self, name):
        """Those of every live snapshot."""
        table = self.table(name)
        tasks = (task for each in table.snapshots() for task in table.scan(snapshot_id=each.snapshot_id).plan_files())
        return {Path(task.file.file_path.removeprefix("file://")) for task in tasks}

    def assert_shows(self, warehouse, *names):
        """By default, for every table."""
        catalog = self.catalog()
        with Reader(warehouse) as reader:
            for name in names or [name for _, name in catalog.list_tables("nodeledger")]:
                files = reader.manifest.files[name.removesuffix("_history")]
                stored = reader.connection.sql(scan(reader.warehouse.storage.url(file.name) for file in files))
                read = catalog.load_table(f"nodeledger.{name}").scan().to_arrow()
                assert read.column_names == stored.columns, name
                found = [Counter(map(repr, rows.fetchall())) for rows in (reader.connection.from_arrow(read), stored)]
                assert found[0] == found[1], name
