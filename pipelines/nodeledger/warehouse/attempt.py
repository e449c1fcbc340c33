"""What is known of a snapshot beside its objects."""

from datetime import datetime
from typing import Annotated, Literal

import msgspec

from nodeledger.declaration import Declaration
from nodeledger.kinds import PRIMARY

BACKFILL = "prometheus:"
"""The start of a backfilled snapshot's source, and of a uid that a backfill made up."""
WATCH = "watch"


class Increment(msgspec.Struct, frozen=True):
    """How a snapshot of a watch differs from its *base*, the one before it. Only the changed objects are stored."""

    base_at: Annotated[datetime, msgspec.Meta(tz=True)]
    changed: int
    """How many objects are new or have changed."""
    gone: tuple[str, ...]
    """The uids of those that left."""


class Attempt(msgspec.Struct, frozen=True):
    """One try at listing one kind in one cluster: a row of `snapshots`."""

    cluster: str
    kind: str
    taken_at: datetime
    status: Literal["ok", "failed", "retired"] = "ok"
    error_class: str | None = None
    error: str | None = None
    object_count: int | None = None
    server_version: str | None = None
    cluster_uid: str | None = None
    source: str = "api"
    increment: Increment | None = None
    declaration: Declaration | None = None
    """That of a custom kind, as the collector had it. The loader's config need not."""

    @property
    def is_primary(self) -> bool:
        """Whether it is the list that stands for the whole cluster."""
        return self.kind == PRIMARY.name

    @property
    def is_backfilled(self) -> bool:
        return self.source.startswith(BACKFILL)

    @property
    def document_count(self) -> int:
        """How many objects the inbox holds for it."""
        return self.increment.changed if self.increment else self.object_count or 0
