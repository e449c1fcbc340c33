"""One PATH of an import, read as one snapshot of each kind in it."""

import os
import shlex
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec import Raw

from nodeledger.extract.files.archives import files_packed_in, is_archive
from nodeledger.extract.files.content import as_utf8, opened
from nodeledger.extract.files.folders import files_in
from nodeledger.extract.files.merging import read_files
from nodeledger.extract.files.objects import Objects, read_objects
from nodeledger.extract.files.refusals import SAVE_AGAIN, Refused, explaining_failure
from nodeledger.kind import Kinds
from nodeledger.kinds import KINDS, PRIMARY, default_kinds
from nodeledger.times import CLOCK_SLACK, latest_true_time, parse_time, rfc3339

STDIN = "-"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass
class Saved:
    documents: dict[str, list[Raw]]
    """By kind. They point into the file's mapping, so drop them before anything else needs the memory."""
    taken_at: datetime
    own_times: dict[str, datetime]
    """The time of each kind that is dated by its own objects, and not by `taken_at`."""
    lone_node: str | None
    """The node's name, if there is just one and no list vouches that it is the only one."""
    revision: int
    """The highest resourceVersion, or 0. It orders the dumps of one cluster where their heartbeats may not."""
    warnings: list[str]


def read_path(path: str, at: datetime | None = None, *, force: bool = False, kinds: Kinds | None = None) -> Saved:
    """Read a file, a folder, an archive or `-`. Raises Refused, whose message does not repeat the path."""
    timed, wanted = at is None, kinds or {name: KINDS[name] for name in default_kinds()}
    found = _read(path, wanted, timed)
    if found.has_empty_list and not (found.kinds or found.others):
        found.kinds[PRIMARY.name] = {}
        found.doubts.append("it is an empty list that does not say of what, as kubectl prints when it fails")
    elif found.has_empty_list and found.kinds:
        found.warnings.append("passed over an empty list that does not say of what.")
    if found.uncollected:
        which = " and ".join(sorted(found.uncollected))
        found.warnings.append(f"passed over each {which}. To keep them, add the kind to the config's extra_kinds.")
    if not found.kinds:
        held = ", ".join(name for name, _ in found.others.most_common(5)) or "no objects"
        passed = "".join(f"It {warning} " for warning in found.warnings if warning.startswith("passed"))
        raise Refused(f"it holds {held}, and none of {', '.join(wanted)}. {passed or SAVE_AGAIN}".strip())
    if found.doubts and not force:
        raise Refused(f"{found.doubts[0]}. Whatever it lacks would count as deleted. If it is whole, pass --force.")
    # Events that are all about other things are a snapshot only of a PATH that has nothing else.
    held_kinds = {kind: objects for kind, objects in found.kinds.items() if objects or not wanted[kind].is_append_only}
    found.kinds = held_kinds or found.kinds
    _check_namespaces(found, wanted)
    _check_lone_objects(found, wanted)
    own_times = _own_times(found)
    is_lone = len(found.node_names) == 1 and PRIMARY.name not in found.listed
    return Saved(
        {kind: [one.document for one in found.kinds[kind].values()] for kind in wanted if kind in found.kinds},
        at or (max(own_times.values()) if own_times.keys() == found.kinds.keys() else _heartbeat(found)),
        own_times,
        next(iter(found.node_names)) if is_lone else None,
        found.revision if timed else 0,
        found.warnings,
    )


def _read(path: str, kinds: Kinds, timed: bool) -> Objects:
    if path != STDIN and os.path.isdir(path):
        try:
            files = files_in(Path(path))
        except OSError as error:
            raise Refused(f"{error.filename} cannot be read: {error.strerror}.") from None
        return read_files(files, kinds, timed=timed, one_by_one=f"pass {os.path.join(shlex.quote(path), '*')}")
    with explaining_failure(), opened(sys.stdin.buffer if path == STDIN else path) as (file, size):
        if is_archive(file):
            return read_files(files_packed_in(file, size), kinds, timed=timed, one_by_one="unpack it and pass each.")
        return read_objects(as_utf8(file), kinds, timed=timed)


def _check_namespaces(found: Objects, kinds: Kinds) -> None:
    for kind, objects in found.kinds.items():
        if always := kinds[kind].always_in:
            namespaces = {one.name.partition("/")[0] for one in objects.values()}
            if always not in namespaces or namespaces <= {always, "default"}:
                found.warnings.append(
                    f"its {kinds[kind].plural} seem to be those of some namespaces only, and the rest count as "
                    "deleted. Save them with --all-namespaces."
                )


def _check_lone_objects(found: Objects, kinds: Kinds) -> None:
    """A lone Node is judged later, against the warehouse."""
    for name, objects in found.kinds.items():
        kind = kinds[name]
        if len(objects) == 1 and not (kind.is_primary or kind.is_append_only or name in found.listed):
            found.warnings.append(
                f"it has one {name} outside any list, so the cluster's other {kind.plural} count as deleted. "
                "If there are others, forget this snapshot and import the whole list."
            )


def _own_times(found: Objects) -> dict[str, datetime]:
    """A time in the future is some node's wrong clock, and dates nothing."""
    latest = (latest_true_time() - _EPOCH) // timedelta(microseconds=1)
    newest = {kind: max((t for t in found.own_times.get(kind, ()) if t <= latest), default=0) for kind in found.kinds}
    return {kind: _EPOCH + timedelta(microseconds=time) for kind, time in newest.items() if time}


def _heartbeat(found: Objects) -> datetime:
    if not (heartbeat := _newest(found.heartbeats)):
        raise Refused(
            "it has no node heartbeat to tell its time by, or only future ones. Say when it was saved with --at TIME."
        )
    if (event := _newest(found.other_times)) and event > heartbeat + CLOCK_SLACK:
        found.warnings.append(
            f"its newest heartbeat, {rfc3339(heartbeat)}, is older than a change that it records at {rfc3339(event)}. "
            "To correct that, forget it and import it with --at."
        )
    return heartbeat


def _newest(texts: Iterable[str | None]) -> datetime | None:
    times, latest = [], latest_true_time()
    for text in texts:
        with suppress(ValueError, OverflowError):
            times.append(parse_time(datetime.fromisoformat(text or "")))
    # Go writes a time that was never set as the year 1, and a clock that was never set says 1970.
    return max((time for time in times if time.year > 1970 and time <= latest), default=None)
