"""Which files of a folder may hold the kinds that are kept."""

import os
import re
from pathlib import Path

from nodeledger.tables import KINDS

_MUST_GATHER = "cluster-scoped-resources"
_MUST_GATHER_PLACES = re.compile(
    rf"(?:^|/)(?:{_MUST_GATHER}|namespaces/[^/]+)/"
    rf"(?:{'|'.join(re.escape(kind.group or 'core') + '/' + kind.plural for kind in KINDS.values())})[/.]"
)
_GATHERING_IMAGE = re.compile(r"[^/]*sha256[^/]*/")
# What `kubectl cluster-info dump` writes for each namespace, and logs.
_UNRELATED = re.compile(
    r"(?:events|replication-controllers|services|daemonsets|deployments|replicasets|pods|logs)\.\w+|.*\.log(?:\.gz)?"
)
_DATA = re.compile(r".*\.(?:json|jsonl|ndjson|yaml|yml)(?:\.gz)?", re.IGNORECASE)


def files_in(folder: Path) -> list[Path]:
    """In a fixed order. A subfolder that cannot be listed is an error, because it may hold nodes."""
    found: dict[str, Path] = {}
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=_fail, followlinks=True):
        real = os.path.realpath(parent)
        folders[:] = [] if real in visited else sorted(name for name in folders if not name.startswith("."))
        for name in () if real in visited else sorted(names):
            path = Path(parent, name)
            if not name.startswith(".") and not _UNRELATED.fullmatch(name) and (path.is_file() or is_data(path)):
                found[path.relative_to(folder).as_posix()] = path
        visited.add(real)
    if not any(_MUST_GATHER in name.split("/") for name in found):
        return list(found.values())
    # Each gathering image writes its own tree, and several may save the same node.
    wanted = {_GATHERING_IMAGE.sub("", name): path for name, path in found.items() if _MUST_GATHER_PLACES.search(name)}
    return list(wanted.values())


def is_data(path: Path) -> bool:
    """Whether the name promises JSON or YAML. Such a file is never passed over for being unreadable."""
    return bool(_DATA.fullmatch(path.name))


def _fail(error: OSError) -> None:
    raise error
