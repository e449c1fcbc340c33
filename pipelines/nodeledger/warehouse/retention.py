"""How long a warehouse keeps what is no longer part of its history."""

from datetime import datetime, timedelta

from nodeledger.warehouse import iceberg_copies, iceberg_records
from nodeledger.warehouse.manifest import Forgotten, Manifest, Prune
from nodeledger.warehouse.storage import Storage

GRACE = timedelta(hours=1)
"""How long a reader may go on using a manifest that has been replaced."""
UNDO_PERIOD = timedelta(days=7)
FEED_PERIOD = timedelta(days=7)


def needed_files(storage: Storage, manifest: Manifest, time: datetime) -> set[str]:
    """Every file of data/ and iceberg/ that must stay. The sweep deletes the others."""
    in_grace = {name for name, at in manifest.superseded.items() if time - at < GRACE}
    kept = manifest.file_names() | in_grace
    return kept | set(map(iceberg_copies.name_of, kept)) | iceberg_records.named_files(storage)


def undoable(manifest: Manifest, time: datetime) -> list[Prune]:
    """The prunes that can still be undone, oldest first. One cannot be undone without all that came after it."""
    expired = [number for number, prune in enumerate(manifest.prunes, 1) if time - prune.pruned_at >= UNDO_PERIOD]
    return manifest.prunes[max(expired, default=0) :]


def still_forgotten(manifest: Manifest, time: datetime) -> list[Forgotten]:
    """The forgotten snapshots that can still be brought back."""
    return [each for each in manifest.forgotten if time - each.forgotten_at < UNDO_PERIOD]


def superseded_by(manifest: Manifest, base: Manifest, time: datetime, grace: timedelta) -> dict[str, datetime]:
    """The files that earlier manifests named and this one does not, while they are within their grace."""
    dropped = {file.name: time for files in base.files.values() for file in files}
    dropped |= {log.file.name: time for log in base.feed.logs}
    kept = [(each.pruned_at, each.files) for each in base.prunes]
    for kept_at, tables in kept + [(each.forgotten_at, each.files) for each in base.forgotten]:
        dropped |= {file.name: min(time, kept_at + UNDO_PERIOD) for files in tables.values() for file in files}
    named = manifest.file_names()
    return {name: at for name, at in (dropped | base.superseded).items() if name not in named and time - at < grace}
