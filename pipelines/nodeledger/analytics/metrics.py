"""A status in Prometheus's text format. It gives times, not ages, so a file that is no longer written alerts."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from math import ceil

from nodeledger.analytics.status import Status
from nodeledger.warehouse.published import DUCKDB, FACTS, PARQUET

_OF_CLUSTER = {
    "last_success_timestamp_seconds": ("last_ok_at", "When the newest loaded snapshot was taken; 0 if there is none."),
    "last_failure_timestamp_seconds": ("last_error_at", "When listing nodes last failed; 0 if it never has."),
    "stale_timestamp_seconds": ("stale_at", "When the record turns stale with no new snapshot; 0 if there is none."),
    "nodes": ("nodes", "Nodes in the latest known state, less the virtual ones."),
}
_OF_WAREHOUSE = {
    "inbox_waiting_snapshots": ("waiting", "Snapshots that are taken and not yet loaded."),
    "inbox_oldest_timestamp_seconds": ("oldest_waiting_at", "When the oldest of them was taken; 0 if there is none."),
    "inbox_set_aside_snapshots": ("set_aside", "Snapshots that could not be loaded."),
    "load_failing": ("is_load_failing", "1 if the last load failed or a damaged file stands in the way of the next."),
    "iceberg_behind": ("is_iceberg_behind", "1 if there is an Iceberg catalog and it lacks the newest commit."),
    "status_timestamp_seconds": ("checked_at", "When these metrics were written."),
}
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


def exposition(status: Status) -> str:
    """Retired clusters are left out, which ends their alerts."""
    lines: list[str] = []
    for name, (attribute, doc) in _OF_CLUSTER.items():
        samples = {_labels(cluster=each.cluster): getattr(each, attribute) for each in status.live}
        lines += _gauge(f"cluster_{name}", doc, samples)
    for name, (attribute, doc) in _OF_WAREHOUSE.items():
        is_unknown = status.is_inbox_hidden and name.startswith("inbox_")
        lines += _gauge(name, doc, {} if is_unknown else {"": getattr(status, attribute)})
    behind = {_labels(copy=name): name in status.behind for name in (FACTS, PARQUET, DUCKDB)}
    if lag := status.sync:
        behind[_labels(copy="postgres")] = lag.why is not None
        lines += _gauge("sync_timestamp_seconds", "When sync last succeeded; 0 if it never has.", {"": lag.synced_at})
        seconds = {} if lag.seconds is None else {"": ceil(lag.seconds)}
        lines += _gauge("sync_behind_seconds", "The time from the PostgreSQL copy's commit to the newest.", seconds)
    lines += _gauge("copy_behind", "1 if this copy of the history lacks the newest commit.", behind)
    return "".join([*lines, *_of_checks(status)])


def _of_checks(status: Status) -> Iterator[str]:
    """Before the first run there are no samples, since a 0 would say that all is well."""
    runs = status.checks
    counts = {_labels(check=check, cluster=cluster): count for (check, cluster), count in status.findings.items()}
    yield from _gauge("findings", "The findings that are open after the last run of each check.", counts)
    times = {_labels(check=name): time for name, time in runs.ran_at.items()}
    yield from _gauge("check_timestamp_seconds", "When the check last ran.", times)
    failing = {_labels(check=name): name in runs.failing for name in runs.ran_at}
    yield from _gauge("check_failing", "1 if its last run was an error.", failing)
    unsent = {"": runs.is_notify_failing} if runs.ran_at else {}
    yield from _gauge("notify_failing", "1 if the last run could not send to one of its notify URLs.", unsent)


def _labels(**values: str) -> str:
    return "{" + ",".join(f'{name}="{value.translate(_ESCAPES)}"' for name, value in values.items()) + "}"


def _gauge(name: str, doc: str, samples: Mapping[str, datetime | int | None]) -> Iterator[str]:
    yield f"# HELP nodeledger_{name} {doc}\n# TYPE nodeledger_{name} gauge\n"
    for labels, value in samples.items():
        if value is None and not name.endswith("_seconds"):
            continue  # A count that is not known has no sample. A time that has not come is 0.
        yield f"nodeledger_{name}{labels} {value.timestamp() if isinstance(value, datetime) else int(value or 0)}\n"
