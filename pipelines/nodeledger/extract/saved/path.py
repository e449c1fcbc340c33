"""One PATH of an import, read as one snapshot of each kind in it."""

import errno
import os
import shlex
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from msgspec import Raw

from nodeledger.extract.saved.content import read_file, read_stream
from nodeledger.extract.saved.folders import files_in, is_data
from nodeledger.extract.saved.objects import Objects, read_objects
from nodeledger.extract.saved.refusals import SAVE_AGAIN, TOO_DEEP, NotData, Refused
from nodeledger.tables import KINDS
from nodeledger.times import CLOCK_SLACK, now, parse_time, rfc3339

STDIN = "-"
_TOO_BIG = "it does not fit in the memory that this process may use. Import it on a larger machine."


@dataclass
class Saved:
    documents: dict[str, list[Raw]]
    """By kind. They point into the file's mapping, so drop them before anything else needs the memory."""
    taken_at: datetime
    lone_node: str | None
    """The node's name, if there is just one and no list vouches that it is the only one."""
    revision: int
    """The highest resourceVersion, or 0. It orders the dumps of one cluster where their heartbeats may not."""
    warnings: list[str]


def read_path(path: str, at: datetime | None = None, *, force: bool = False) -> Saved:
    """Read a file, a folder or `-`. Raises Refused, whose message does not repeat the path."""
    timed = at is None
    found = _read_folder(path, timed) if path != STDIN and os.path.isdir(path) else _read_one(path, timed)
    if found.has_empty_list and not (found.kinds or found.others):
        found.kinds["Node"] = {}
        found.doubts.append("it is an empty list that does not say of what, as kubectl prints when it fails")
    elif found.has_empty_list and found.kinds:
        found.warnings.append("passed over an empty list that does not say of what.")
    if not found.kinds:
        held = ", ".join(name for name, _ in found.others.most_common(5)) or "no objects"
        raise Refused(f"it holds {held}, and none of {', '.join(KINDS)}. {SAVE_AGAIN}")
    if found.doubts and not force:
        raise Refused(f"{found.doubts[0]}. Whatever it lacks would count as deleted. If it is whole, pass --force.")
    is_lone = len(found.node_names) == 1 and not found.has_node_list
    return Saved(
        {kind: [one.document for one in found.kinds[kind].values()] for kind in KINDS if kind in found.kinds},
        at or _heartbeat(found),
        next(iter(found.node_names)) if is_lone else None,
        found.revision if timed else 0,
        found.warnings,
    )


def _read_one(path: str, timed: bool) -> Objects:
    try:
        return read_objects(read_stream(sys.stdin.buffer) if path == STDIN else read_file(path), timed=timed)
    except UnicodeError:
        raise Refused(f"it is cut off, or its text is not UTF-8 or UTF-16. {SAVE_AGAIN}") from None
    except RecursionError:
        raise Refused(TOO_DEEP) from None
    except MemoryError:
        raise Refused(_TOO_BIG) from None
    except OSError as error:
        raise Refused(_TOO_BIG if error.errno == errno.ENOMEM else f"it cannot be read: {error.strerror}.") from None


def _read_folder(folder: str, timed: bool) -> Objects:
    try:
        files = files_in(Path(folder))
    except OSError as error:
        raise Refused(f"{error.filename} cannot be read: {error.strerror}.") from None
    whole = Objects()
    homes: dict[tuple[str, str], Path] = {}
    skipped = []
    for file in files:
        name = file.relative_to(folder)
        try:
            part = _read_one(str(file), timed)
        except Refused as error:
            if is_data(file) or not isinstance(error, NotData):
                raise Refused(f"{name}: {error}") from None
            skipped.append(name)
            continue
        for kind, objects in part.kinds.items():
            for key, one in objects.items():
                for home in (homes.setdefault((kind, key), name), homes.setdefault((kind, one.name), name)):
                    if home != name:
                        raise Refused(
                            f'the {kind} "{one.name}" is in both {home} and {name}, and a folder is one snapshot. '
                            f"To import each dump at its own time, pass {os.path.join(shlex.quote(folder), '*')}"
                        )
        _add(whole, part, name)
    if skipped:
        more = f" and {len(skipped) - 1} more" if len(skipped) > 1 else ""
        whole.warnings.append(f"passed over {skipped[0]}{more}: not JSON or YAML.")
    return whole


def _add(whole: Objects, part: Objects, name: Path) -> None:
    for kind, objects in part.kinds.items():
        whole.kinds.setdefault(kind, {}).update(objects)
    whole.others += part.others
    whole.doubts += [f"{name}: {doubt}" for doubt in part.doubts]
    whole.warnings += [f"{name}: {warning}" for warning in part.warnings]
    whole.has_empty_list |= part.has_empty_list
    whole.has_node_list |= part.has_node_list
    whole.node_names |= part.node_names
    whole.heartbeats |= part.heartbeats
    whole.other_times |= part.other_times
    whole.revision = max(whole.revision, part.revision)


def _heartbeat(found: Objects) -> datetime:
    if not (heartbeat := _newest(found.heartbeats)):
        raise Refused("it has no node heartbeat to tell its time by. Say when it was saved with --at TIME.")
    doubt = None
    if heartbeat > now() + CLOCK_SLACK:
        doubt = "is in the future, and will hide every snapshot until then"
    elif (event := _newest(found.other_times)) and event > heartbeat + CLOCK_SLACK:
        doubt = f"is older than a change that it records at {rfc3339(event)}"
    if doubt:
        found.warnings.append(
            f"its newest heartbeat, {rfc3339(heartbeat)}, {doubt}. To correct that, forget it and import it with --at."
        )
    return heartbeat


def _newest(texts: Iterable[str | None]) -> datetime | None:
    times = []
    for text in texts:
        with suppress(ValueError, OverflowError):
            times.append(parse_time(datetime.fromisoformat(text or "")))
    # Go writes a time that was never set as the year 1, and a clock that was never set says 1970.
    return max((time for time in times if time.year > 1970), default=None)
