"""How much of the machine DuckDB takes during a load."""

from nodeledger.config import Config
from nodeledger.warehouse.engine import Connection, literal

_THREADS = 4
_MEMORY_BYTES = 400_000_000
_REBUILD_BYTES = 4_000_000_000


def limit(connection: Connection, config: Config, *, memory: bool = True, most: int = _MEMORY_BYTES) -> None:
    """Apply the settings, else the defaults. Past its memory, DuckDB spills to the scratch folder.

    A new connection has the cores and four fifths of the memory that the machine or the container allows. Python and
    the flattened rows need room too, so DuckDB gets at most half of that.
    """
    query = "select current_setting('threads'), parse_formatted_bytes(current_setting('memory_limit'))"
    [(cores, allowed)] = connection.execute(query).fetchall()
    connection.execute(f"set threads = {config.threads or min(cores, _THREADS)}")
    if memory:
        size = config.memory_limit or f"{min(allowed // 2, most)}B"
        connection.execute(f"set memory_limit = {literal(size)}")


def make_room(connection: Connection, config: Config) -> None:
    """Raise the default limit, for working out the facts of a long history."""
    if not config.memory_limit:
        connection.execute("reset memory_limit")
        limit(connection, config, most=_REBUILD_BYTES)
