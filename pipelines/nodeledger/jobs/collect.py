"""From clusters to history: extract, then load."""

import threading
import time
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec import Raw

from nodeledger.config import Config, ConfigSource, read_config
from nodeledger.errors import NodeledgerError, UsageError
from nodeledger.extract.api.kubeconfig import KubeconfigPath
from nodeledger.extract.api.outcomes import Cause, causes
from nodeledger.extract.api.targets import resolve_targets
from nodeledger.load import start_importing
from nodeledger.load.result import LoadResult, Progress
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.inbox import Entry
from nodeledger.warehouse.location import Location, Warehouse

if TYPE_CHECKING:
    from nodeledger.extract.watch.follow import Fingerprint

MAX_SECONDS = 86400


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
    config: ConfigSource = None,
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
    timeout = checked_seconds("the timeout", settings.timeout if timeout is None else timeout)
    targets = resolve_targets(settings, kubeconfig=kubeconfig, contexts=contexts, all_contexts=all_contexts)
    inbox = store.admit(settings)

    from nodeledger.extract.api.fleet import extract

    if load:
        start_importing()
    taken = extract(targets, inbox, settings, timeout=timeout, progress=progress)
    loaded, aside = None, {}
    if load:
        start_importing().join()
        from nodeledger.load.run import load_inbox

        loaded = load_inbox(store, settings, progress=progress)
        # A loader that ran beside this one may have been the one to set an entry aside.
        aside = store.inbox.aside()
        loaded.set_aside |= {entry.name: aside[entry.name] for entry in taken.entries if entry.name in aside}
    return _result(taken.entries, taken.warnings, loaded, aside)


def watch(
    warehouse: Location = None,
    *,
    stop: threading.Event,
    config: ConfigSource = None,
    kubeconfig: KubeconfigPath = None,
    contexts: Iterable[str] = (),
    all_contexts: bool = False,
    timeout: float | None = None,
    load: bool = True,
    interval: float = 30,
    resync: float = 900,
) -> Iterator[SnapshotResult]:
    """Follow clusters until `stop` is set, and yield about once a second what has been written and loaded since.

    A cluster is written when it changes, at most once in `interval` seconds, and at least once in `resync`.
    """
    settings, store = read_config(config), Warehouse(warehouse)
    seconds = {
        "timeout": checked_seconds("the timeout", settings.timeout if timeout is None else timeout),
        "interval": checked_seconds("the interval", interval),
        "resync": checked_seconds("the resync period", resync),
    }
    targets = resolve_targets(settings, kubeconfig=kubeconfig, contexts=contexts, all_contexts=all_contexts)
    inbox = store.admit(settings)

    from nodeledger.extract.watch import run as watching
    from nodeledger.load.confirmations import gather_confirmations
    from nodeledger.load.run import load_inbox

    def rounds(fingerprint: "Fingerprint") -> Iterator[SnapshotResult]:
        is_waiting, next_load, next_look = False, 0.0, time.monotonic() + interval
        broken: set[tuple[str, str]] = set()
        last_written: dict[str, tuple[str, str]] = {}
        for written in watching.watch(targets, inbox, settings, fingerprint, stop, broken, **seconds):
            if time.monotonic() >= next_look:  # A scrub, or the loader's config, may have added a secret.
                with suppress(OSError, NodeledgerError):
                    inbox.redact = store.admit(settings).redact
                next_look = time.monotonic() + interval
            loaded = None
            is_waiting |= load and bool(written.entries)
            last_written |= {name: (each.cluster, each.kind) for name, each in written.entries if load}
            if is_waiting and time.monotonic() >= next_load:
                try:
                    loaded, is_waiting = load_inbox(store, settings), False
                    broken |= {last_written[name] for name in loaded.without_base if name in last_written}
                    last_written.clear()
                except Exception as error:  # The snapshots are safe in the inbox, and to stop would miss the next.
                    written.warnings.append(f"the load failed, and will be tried again: {error}")
                next_load = time.monotonic() + interval
            elif load and written.is_confirmed:
                try:
                    gather_confirmations(store)
                except Exception as error:
                    written.warnings.append(f"ages in checks stop until the next load: {error}")
            yield _result(written.entries, written.warnings, loaded, loaded.set_aside if loaded else ())
        if is_waiting:
            yield _result([], [], load_inbox(store, settings), ())

    return rounds(_fingerprint(settings))


def checked_seconds(what: str, seconds: float) -> float:
    if not 0 < seconds <= MAX_SECONDS:
        raise UsageError(f"{what} is {seconds:g} s. Make it more than 0, and at most {MAX_SECONDS}.")
    return seconds


def _result(
    entries: list[Entry], warnings: list[str], loaded: LoadResult | None, aside: Container[str]
) -> SnapshotResult:
    attempts = [entry.attempt for entry in entries]
    is_good = {a.cluster: a.status == "ok" and name not in aside for name, a in entries if a.is_primary}
    succeeded, failed = ([name for name in is_good if is_good[name] is wanted] for wanted in (True, False))
    return SnapshotResult(attempts, causes(attempts), warnings, loaded, succeeded, failed)


def _fingerprint(config: Config) -> "Fingerprint":
    """The loader's own idea of content, so that a heartbeat or an ignored key is no reason to write."""
    from nodeledger.config import key_lists
    from nodeledger.flatten import content
    from nodeledger.flatten.policy import Policy

    policy = Policy(key_lists(config), [])

    def fingerprint(kind: str, document: Raw) -> str:
        declared = config.registry.kinds[kind]
        try:
            parsed = content.parse(declared, content.identify(declared, document), policy)
            return content.canonical_fingerprint(parsed, policy)
        except content.Unreadable:  # The load sets it aside, and says why.
            return ""

    return fingerprint
