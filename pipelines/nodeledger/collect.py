"""From clusters to history: extract, then load."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from os import PathLike

from nodeledger.config import Config, read_config
from nodeledger.errors import UsageError
from nodeledger.extract.kubeconfig import KubeconfigPath
from nodeledger.extract.outcomes import Cause, causes
from nodeledger.extract.targets import resolve_targets
from nodeledger.load.result import LoadResult, Progress
from nodeledger.warehouse.inbox import Attempt
from nodeledger.warehouse.location import Location, Warehouse

MAX_TIMEOUT = 86400


@dataclass
class SnapshotResult:
    attempts: list[Attempt]
    """One for each cluster and kind."""
    failures: list[Cause]
    """The clusters whose nodes could not be listed, grouped by cause."""
    warnings: list[str]
    load: LoadResult | None
    succeeded: list[str]
    """The clusters whose nodes were listed, and not set aside by the load."""
    failed: list[str]
    """The other clusters."""


def snapshot(
    warehouse: Location = None,
    *,
    config: str | PathLike[str] | Config | None = None,
    kubeconfig: KubeconfigPath = None,
    contexts: Iterable[str] = (),
    all_contexts: bool = False,
    timeout: float | None = None,
    load: bool = True,
    progress: Progress | None = None,
) -> SnapshotResult:
    """Snapshot clusters side by side, then load. A cluster's failure is in the result, and is never raised.

    With neither `contexts` nor `all_contexts`: the config's clusters, else the current context. `timeout` is each
    cluster's deadline in seconds. `progress` counts the clusters, and then the load's work.
    """
    settings, store = read_config(config), Warehouse(warehouse)
    timeout = checked_timeout(timeout, settings)
    targets = resolve_targets(settings, kubeconfig=kubeconfig, contexts=contexts, all_contexts=all_contexts)
    store.admit(demo=settings.demo)

    from nodeledger.extract.fleet import extract

    # The loader's libraries take about as long to import as a large cluster takes to answer.
    importing = threading.Thread(target=import_module, args=["nodeledger.load.run"])
    if load:
        importing.start()
    taken = extract(targets, store.inbox, settings, timeout=timeout, progress=progress)
    loaded, aside = None, {}
    if load:
        importing.join()
        from nodeledger.load.run import load_inbox

        loaded = load_inbox(store, settings, progress=progress)
        # A loader that ran beside this one may have been the one to set an entry aside.
        aside = store.inbox.aside()
        loaded.set_aside |= {entry.name: aside[entry.name] for entry in taken.entries if entry.name in aside}
    attempts = [entry.attempt for entry in taken.entries]
    is_good = {a.cluster: a.status == "ok" and name not in aside for name, a in taken.entries if a.kind == "Node"}
    succeeded, failed = ([name for name in is_good if is_good[name] is wanted] for wanted in (True, False))
    return SnapshotResult(attempts, causes(attempts), taken.warnings, loaded, succeeded, failed)


def checked_timeout(timeout: float | None, config: Config) -> float:
    seconds = config.timeout if timeout is None else timeout
    if not 0 < seconds <= MAX_TIMEOUT:
        raise UsageError(f"the timeout is {seconds:g}. Give a number of seconds above 0, up to {MAX_TIMEOUT}.")
    return seconds
