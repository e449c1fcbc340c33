"""The history of every Kubernetes node in a fleet, in Parquet and DuckDB.

    import nodeledger

    nodeledger.snapshot("warehouse", all_contexts=True)
    nodeledger.connect("warehouse").sql("from nodes_at('2026-03-01')").pl()

Each name is imported when first used, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nodeledger.analytics.connection import connect as connect
    from nodeledger.api import to_tables as to_tables
    from nodeledger.collect import snapshot as snapshot
    from nodeledger.config import Config as Config
    from nodeledger.errors import NodeledgerError as NodeledgerError
    from nodeledger.importing import import_files as import_files
    from nodeledger.load.run import load_inbox as load_inbox
    from nodeledger.load.verify import verify as verify

_HOMES = {
    "Config": "config",
    "NodeledgerError": "errors",
    "connect": "analytics.connection",
    "import_files": "importing",
    "load_inbox": "load.run",
    "snapshot": "collect",
    "to_tables": "api",
    "verify": "load.verify",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nodeledger' has no attribute {name!r}")
    return getattr(import_module(f"nodeledger.{_HOMES[name]}"), name)
