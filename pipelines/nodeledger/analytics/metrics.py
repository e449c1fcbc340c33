"""A status in Prometheus's text format. It gives times, not ages, so a file that is no longer written alerts."""

from collections.abc import Iterator
from datetime import datetime

from nodeledger.analytics.status import Status

_OF_CLUSTER = {
    "last_success_timestamp_seconds": ("last_ok_at", "When the newest loaded snapshot was taken; 0 if there is none."),
    "last_failure_timestamp_seconds": ("last_error_at", "When listing nodes last failed; 0 if it never has."),
    "stale_timestamp_seconds": ("stale_at", "When the record turns stale with no new snapshot; 0 if there is none."),
    "nodes": ("nodes", "Nodes in the latest known state, less the virtual ones."),
}
_OF_WAREHOUSE = {
    "inbox_waiting_snapshots": ("waiting", "Snapshots that are taken and not yet loaded."),
    "inbox_oldest_timestamp_seconds": ("oldest_waiting_at", "When the oldest of them was taken; 0 if none waits."),
    "inbox_set_aside_snapshots": ("set_aside", "Snapshots that could not be loaded."),
    "status_timestamp_seconds": ("checked_at", "When these metrics were written."),
}
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


def exposition(status: Status) -> str:
    """Retired clusters are left out, which ends their alerts."""
    lines: list[str] = []
    for name, (attribute, doc) in _OF_CLUSTER.items():
        samples = {
            f'{{cluster="{each.cluster.translate(_ESCAPES)}"}}': getattr(each, attribute) for each in status.live
        }
        lines += _gauge(f"cluster_{name}", doc, samples)
    for name, (attribute, doc) in _OF_WAREHOUSE.items():
        lines += _gauge(name, doc, {"": getattr(status, attribute)})
    return "".join(lines)


def _gauge(name: str, doc: str, samples: dict[str, datetime | int | None]) -> Iterator[str]:
    yield f"# HELP nodeledger_{name} {doc}\n# TYPE nodeledger_{name} gauge\n"
    for labels, value in samples.items():
        yield f"nodeledger_{name}{labels} {value.timestamp() if isinstance(value, datetime) else value or 0}\n"
