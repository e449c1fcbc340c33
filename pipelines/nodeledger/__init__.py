"""The history of every Kubernetes node in a fleet, in Parquet and DuckDB.

    import nodeledger

    nodeledger.snapshot("warehouse", all_contexts=True)
    nodeledger.connect("warehouse").sql("from nodes_at('2026-03-01')").pl()

Each name is imported when first used, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nodeledger.analytics.changes import changes as changes
    from nodeledger.analytics.connection import connect as connect
    from nodeledger.analytics.relations import diff as diff
    from nodeledger.analytics.relations import report as report
    from nodeledger.checks.run import check as check
    from nodeledger.config import Config as Config
    from nodeledger.errors import NodeledgerError as NodeledgerError
    from nodeledger.jobs.advisories import import_advisories as import_advisories
    from nodeledger.jobs.advisories import import_support_dates as import_support_dates
    from nodeledger.jobs.backfill import backfill as backfill
    from nodeledger.jobs.bills import import_bill as import_bill
    from nodeledger.jobs.collect import snapshot as snapshot
    from nodeledger.jobs.importing import import_files as import_files
    from nodeledger.jobs.to_tables import to_tables as to_tables
    from nodeledger.load.run import load_inbox as load_inbox
    from nodeledger.maintain.forget import forget as forget
    from nodeledger.maintain.prune import prune as prune
    from nodeledger.maintain.rederive import rederive as rederive
    from nodeledger.maintain.rename import rename as rename
    from nodeledger.maintain.repair import repair as repair
    from nodeledger.maintain.retire import retire as retire
    from nodeledger.maintain.scrub import scrub as scrub
    from nodeledger.maintain.undo_backfill import undo_backfill as undo_backfill
    from nodeledger.maintain.verify import verify as verify
    from nodeledger.postgres.run import sync as sync

_HOMES = {
    "Config": "config",
    "NodeledgerError": "errors",
    "check": "checks.run",
    "changes": "analytics.changes",
    "connect": "analytics.connection",
    "diff": "analytics.relations",
    "import_advisories": "jobs.advisories",
    "import_support_dates": "jobs.advisories",
    "import_bill": "jobs.bills",
    "import_files": "jobs.importing",
    "load_inbox": "load.run",
    "report": "analytics.relations",
    "snapshot": "jobs.collect",
    "sync": "postgres.run",
    "to_tables": "jobs.to_tables",
    "verify": "maintain.verify",
    "repair": "maintain.repair",
    "backfill": "jobs.backfill",
    "undo_backfill": "maintain.undo_backfill",
    "forget": "maintain.forget",
    "retire": "maintain.retire",
    "rename": "maintain.rename",
    "prune": "maintain.prune",
    "scrub": "maintain.scrub",
    "rederive": "maintain.rederive",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nodeledger' has no attribute {name!r}")
    return getattr(import_module(f"nodeledger.{_HOMES[name]}"), name)
