"""What a load and the process that talks to the Iceberg catalog tell each other."""

from datetime import datetime

from msgspec import Struct

from nodeledger.config import Iceberg
from nodeledger.warehouse.iceberg_records import Snapshots
from nodeledger.warehouse.manifest import DataFile

CONNECTED = b"connected\n"
"""The first line of the answer. Until it is written, no table has been touched."""


class WantedTable(Struct):
    name: str
    doc: str
    column_docs: dict[str, str]
    files: list[DataFile]
    """Under the names of their copies."""


class Plan(Struct):
    settings: Iceberg
    warehouse: str
    url: str
    """What comes before a file's name, for the engines that read it."""
    generation: int
    last_scrub: int
    schema_digest: str
    """Changes whenever a table's columns or comments may have."""
    expire_before: datetime
    tables: list[WantedTable]
    known: Snapshots
    """A snapshot never changes, so these need not be read again."""


class Answer(Struct):
    snapshots: Snapshots = {}
    failure: str | None = None
