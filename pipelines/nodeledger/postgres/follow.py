"""`sync --follow`: a run after each commit, in a process of its own, so that no load ever waits for the database."""

import time
from collections.abc import Iterator
from datetime import timedelta

import duckdb

from nodeledger.config import Config
from nodeledger.errors import NodeledgerError, without_excerpt
from nodeledger.postgres.address import Address
from nodeledger.postgres.run import Progress, SyncResult, is_settled, sync
from nodeledger.warehouse.location import Warehouse

_POLL_SECONDS = 5
_AGAIN_SECONDS = 60
"""After a failure, and also with no commit: the clock changes some facts."""
_WAIT_FOR_FACTS = timedelta(minutes=15)


def follow_commits(
    url: str | None, warehouse: Warehouse, schema: str | None, config: Config, progress: Progress
) -> Iterator[SyncResult | str]:
    """Yields each run's result, or why it failed. It never ends."""
    Address(url, schema, config.sync).for_libpq()
    tried, again_at = None, 0.0
    while True:
        try:
            manifest = warehouse.manifest()
            if (manifest.generation != tried or time.monotonic() >= again_at) and is_settled(manifest, _WAIT_FOR_FACTS):
                tried = manifest.generation
                yield sync(url, warehouse, schema=schema, config=config, progress=progress)
                again_at = time.monotonic() + _AGAIN_SECONDS
        except (NodeledgerError, duckdb.Error, OSError) as error:
            yield without_excerpt(error)
            again_at = time.monotonic() + _AGAIN_SECONDS
        time.sleep(_POLL_SECONDS)
