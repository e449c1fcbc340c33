"""Importing advisories, and dates of support."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from nodeledger.analytics.advisories import uncovered_in_words
from nodeledger.analytics.connection import Reader
from nodeledger.config import Config, ConfigSource, read_config
from nodeledger.errors import NodeledgerError, UsageError
from nodeledger.extract.advisories.download import fetched, name_of
from nodeledger.extract.advisories.records import Source
from nodeledger.extract.advisories.support_dates import SupportDate, read_support_dates
from nodeledger.jobs.paths import PathName, each_path
from nodeledger.load.advisories import Imported, Staging, store_advisories, store_support_dates
from nodeledger.load.commit import transact
from nodeledger.times import now
from nodeledger.warehouse.location import Location, Warehouse


@dataclass
class AdvisoryResult:
    sources: list[Imported]
    counts: dict[str, int]
    """Of records: new, updated, withdrawn, unchanged, older than the stored one, and about other software."""
    skipped: list[str]
    """A sentence for each record, file or source that could not be read."""
    warnings: list[str]


def import_advisories(
    paths: PathName | Iterable[PathName] = (), warehouse: Location = None, *, config: ConfigSource = None
) -> AdvisoryResult:
    """Import OSV records from files, folders, zips and https URLs, or with no paths from the config's `advisories`.

    This raises NodeledgerError and changes nothing if no source can be read at all.
    """
    settings, store = read_config(config), Warehouse(warehouse)
    if not (sources := each_path(paths) or settings.advisories):
        raise UsageError("Give a file, a folder, a zip or an https URL, or list them under advisories in the config.")
    skipped, failed = list[str](), 0
    with TemporaryDirectory(prefix="nodeledger-") as scratch:
        staging = Staging(Path(scratch, "ranges.json"))
        for given in sources:
            try:
                with fetched(given) as path:
                    skipped += stage(staging, Source(path, name_of(given)), now())
            except NodeledgerError as error:
                skipped.append(str(error))
                failed += 1
        if failed == len(sources):
            raise NodeledgerError(f"{' '.join(skipped)} Nothing was imported.")
        if not staging.sources:
            return AdvisoryResult([], {}, skipped, [])
        counts, warnings = commit(staging, store, settings)
    with Reader(store) as reader:
        return AdvisoryResult(staging.sources, counts, skipped, [*warnings, *uncovered_in_words(reader)])


def stage(staging: Staging, source: Source, time: datetime) -> list[str]:
    """Returns what was skipped. Raises NodeledgerError if the source holds nothing."""
    count, modified_at, products = staging.add(source.records())
    if count:
        staging.sources.append(Imported("advisories", source.name, source.sha256, count, modified_at, time, products))
    elif not source.bad:
        raise NodeledgerError(f"{source.name}: it has no OSV record that names a package.")
    return source.bad


def commit(staging: Staging, store: Warehouse, settings: Config) -> tuple[dict[str, int], list[str]]:
    store.admit(settings)
    counts, change = transact(store, settings, lambda tx, _: store_advisories(tx, staging))
    return dict(counts), change.warnings


def import_support_dates(
    paths: PathName | Iterable[PathName], warehouse: Location = None, *, config: ConfigSource = None
) -> tuple[list[SupportDate], list[str]]:
    """Import the days on which support ends, from files or https URLs. Returns them, and any warnings.

    This raises NodeledgerError and changes nothing if one cannot be read.
    """
    settings, store = read_config(config), Warehouse(warehouse)
    dates, sources = dict[tuple[str, int], SupportDate](), []
    for given in each_path(paths):
        with fetched(given) as path:
            found = read_support_dates(path, name := name_of(given))
            checksum = hashlib.sha256(path.read_bytes()).hexdigest()
        dates |= {each[:2]: each for each in found}
        sources.append(Imported("support_dates", name, checksum, len(found), None, now(), []))
    store.admit(settings)
    _, change = transact(store, settings, lambda tx, _: store_support_dates(tx, list(dates.values()), sources))
    return sorted(dates.values()), change.warnings
