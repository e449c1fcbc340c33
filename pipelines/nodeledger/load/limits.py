"""How much of the machine a load takes."""

import gc
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager

from nodeledger.config import Config
from nodeledger.warehouse.engine import Connection, literal, open_engine

_THREADS = 4
_MEMORY_BYTES = 400_000_000
_JOB_BYTES = 1_000_000_000
_REBUILD_BYTES = 4_000_000_000


def limit(connection: Connection, config: Config, *, memory: bool = True, most: int = _MEMORY_BYTES) -> None:
    """Apply the settings, else the defaults. Past its memory, DuckDB spills to the scratch folder.

    A new connection has the cores and four fifths of the memory that the machine or the container allows. Python and
    the flattened rows need room too, so DuckDB gets at most half of that.
    """
    cores, allowed = _machine(connection)
    connection.execute(f"set threads = {config.threads or min(cores, _THREADS)}")
    if memory:
        size = config.memory_limit or f"{min(allowed // 2, most)}B"
        connection.execute(f"set memory_limit = {literal(size)}")


def most_jobs(config: Config) -> int:
    """How many processes the cores and the memory have room for."""
    with closing(open_engine()) as connection:
        cores, allowed = _machine(connection)
    return max(1, min(config.threads or cores, allowed // _JOB_BYTES))


def _machine(connection: Connection) -> tuple[int, int]:
    query = "select current_setting('threads'), parse_formatted_bytes(current_setting('memory_limit'))"
    [(cores, allowed)] = connection.execute(query).fetchall()
    return cores, allowed


def make_room(connection: Connection, config: Config) -> None:
    """Raise the default limit, for working out the facts of a long history."""
    if not config.memory_limit:
        connection.execute("reset memory_limit")
        limit(connection, config, most=_REBUILD_BYTES)


@contextmanager
def tuned_interpreter() -> Iterator[None]:
    was_on, interval = gc.isenabled(), sys.getswitchinterval()
    gc.disable()  # Parsed JSON has no cycles, and looking for them takes a third of the time that flattening does.
    sys.setswitchinterval(0.0005)  # Each return from DuckDB or polars waits this long for a thread that is in Python.
    try:
        yield
    finally:
        sys.setswitchinterval(interval)
        if was_on:
            gc.enable()
