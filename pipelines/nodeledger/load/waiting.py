"""What waits in the inbox, as a load sees it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from nodeledger.times import latest_true_time
from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.inbox import Entry, Inbox, Reason
from nodeledger.warehouse.manifest import Manifest


@dataclass
class Waiting:
    entries: list[Entry] = field(default_factory=list)
    """Those that can be loaded now, under the names that their clusters have now."""
    early: list[Attempt] = field(default_factory=list)
    damaged: dict[str, Reason] = field(default_factory=dict)


def read_waiting(inbox: Inbox, manifest: Manifest, names: Iterable[str]) -> Waiting:
    waiting, latest = Waiting(), latest_true_time()
    for name, found in inbox.attempts(sorted(set(names).difference(manifest.consumed))).items():
        if not isinstance(found, Attempt):
            message = f"inbox/{name} is damaged or cannot be read, so it was moved to inbox/set-aside/: {found}."
            waiting.damaged[name] = Reason("unreadable", message)
        elif (attempt := replace(found, cluster=manifest.name_now(found.cluster))).taken_at > latest:
            waiting.early.append(attempt)
        else:
            waiting.entries.append(Entry(name, attempt))
    return waiting
