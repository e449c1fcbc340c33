"""Changed objects, flattened into scratch Parquet files for the merge to read."""

import glob
import io
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from typing import Self

from nodeledger.flatten.content import Json
from nodeledger.flatten.objects import Flattener
from nodeledger.flatten.policy import Policy
from nodeledger.kind import Kind
from nodeledger.warehouse.engine import scan
from nodeledger.warehouse.transaction import Transaction

_CHUNK_BYTES = 16 << 20
"""How much JSON is flattened at a time."""


class Stage:
    """Used in a `with` block. One chunk is converted and written on another thread while the next is gathered."""

    def __init__(self, tx: Transaction, kind: Kind, policy: Policy) -> None:
        self._tx, self._kind, self._policy = tx, kind, policy
        self._chunk, self._size = Flattener(kind, policy), 0
        self._background = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._files: dict[str, list[str]] = {}
        self.warnings: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._background.shutdown()

    def add(self, cluster: str, uid: str, content: Json, time: datetime, size: int) -> None:
        self._chunk.add(cluster, uid, content, time)
        self._size += size
        if self._size >= _CHUNK_BYTES:
            self._wait()
            self._writing = self._background.submit(self._write, self._chunk)
            self._chunk, self._size = Flattener(self._kind, self._policy), 0

    def finish(self) -> dict[str, str]:
        """For each table that has any, a query for its rows."""
        if self._size:
            self._write(self._chunk)
        self._wait()
        return {table: scan(paths) for table, paths in self._files.items()}

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _write(self, chunk: Flattener) -> None:
        self.warnings += chunk.warnings()
        for table, rows in chunk.frames():
            content = io.BytesIO()  # polars would wrap the OSError of a full disk, and take some paths for URLs.
            rows.write_parquet(content, compression="uncompressed", statistics=False)
            (path := self._tx.temporary("parquet")).write_bytes(content.getbuffer())
            self._files.setdefault(table, []).append(glob.escape(str(path)))
