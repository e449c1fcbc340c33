"""Which files of a folder or an archive may hold the kinds that are collected. schemas/layouts.toml has the places."""

import os
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from nodeledger.extract.files.content import Content, read_file
from nodeledger.kind import Kind, Kinds
from nodeledger.kinds import KINDS, PRIMARY
from nodeledger.package_data import schema_data

Files = dict[str, Callable[[], Content]]
"""How to read each file, by its path from the top of the folder or archive."""

_DATA = re.compile(r".*\.(?:json|jsonl|ndjson|yaml|yml)(?:\.gz)?", re.IGNORECASE)
_HIDDEN = re.compile(r"(?:^|/)\.(?!\./)")


class Place(NamedTuple):
    name: str
    kind: Kind | None = None
    """The only kind that is kept there, if that is known."""
    root: str | None = None
    """The top of the known layout that it is in. Under one root, an object that is saved twice is one moment's."""


def files_in(folder: Path) -> Files:
    """A subfolder that cannot be listed is an error, because it may hold nodes."""
    found: Files = {}
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=_fail, followlinks=True):
        real = os.path.realpath(parent)
        folders[:] = [] if real in visited else sorted(name for name in folders if not name.startswith("."))
        for name in () if real in visited else names:
            path = Path(parent, name)
            if is_data(name) or path.is_file():
                found[path.relative_to(folder).as_posix()] = partial(read_file, str(path))
        visited.add(real)
    return found


def places_among(files: Iterable[str], kinds: Kinds) -> list[Place]:
    """The files to read, in a fixed order."""
    names = sorted(name for name in files if not _HIDDEN.search(name))
    shares = []
    for layout in sorted(schema_data("layouts")["layouts"], key=partial(_precedence, names)):
        roots = _roots(layout, names)
        shares.append((layout, [name for name in names if name.startswith(roots)]))
        names = [name for name in names if not name.startswith(roots)]
    places: list[Place] = []
    for layout, inside in shares:
        if layout.get("is_alone") and _has_nodes(layout, inside):
            inside, names = sorted(inside + names), []
        places += _in_layout(layout, inside, kinds)
    return places + _in_plain_folder(names, kinds)


def is_data(name: str) -> bool:
    """Whether the name promises JSON or YAML. Such a file is never passed over for being neither."""
    return bool(_DATA.fullmatch(name))


def _roots(layout: dict[str, str], names: list[str]) -> tuple[str, ...]:
    sign = re.compile(f"((?:[^/]+/)*?)(?:{layout['sign']})")
    return tuple({match[1] for name in names if (match := sign.fullmatch(name))})


def _has_nodes(layout: dict[str, str], names: list[str]) -> bool:
    return bool(_in_layout(layout, names, {PRIMARY.name: PRIMARY}))


def _precedence(names: list[str], layout: dict[str, str]) -> tuple[bool, int]:
    """One tool's folder can hold a path that looks like another's, or the whole of another's output."""
    roots = _roots(layout, names)
    return not (roots and _has_nodes(layout, names)), min((root.count("/") for root in roots), default=0)


def _in_layout(layout: dict[str, str], names: list[str], kinds: Kinds) -> list[Place]:
    copies: dict[str, Place] = {}
    for kind in kinds.values() if names else ():
        texts = (*layout.get("places", ()), *(layout.get("node_places", ()) if kind is PRIMARY else ()))
        choices = [_filled(text, kind, group) for text in texts for group in (kind.group, *kind.other_groups)]
        pattern = re.compile(f"((?:[^/]+/)*?)(?:{'|'.join(choices) or '(?!)'})")
        for match in filter(None, map(pattern.fullmatch, names)):
            same = partial(re.compile(layout.get("copies_differ_by", "(?!)")).sub, "")
            copies.setdefault(same(match[0]), Place(match[0], kind, same(match[1])))
    return list(copies.values())


def _filled(text: str, kind: Kind, group: str) -> str:
    resource = f"{kind.plural}.{group}" if group else kind.plural
    parts = {"plural": kind.plural, "group": group or "core", "resource": resource}
    return text.format_map({key: re.escape(part) for key, part in parts.items()})


def _in_plain_folder(names: list[str], kinds: Kinds) -> list[Place]:
    rules = schema_data("layouts")["plain"]
    by_plural = {kind.plural: kind for kind in KINDS.values()}
    places = []
    for name in names:
        base = name.rpartition("/")[2]
        named = next((by_plural[plural] for plural, text in rules["kinds"].items() if re.fullmatch(text, base)), None)
        if named.name in kinds if named else not re.fullmatch(rules["unrelated"], base):
            places.append(Place(name, named))
    return places


def _fail(error: OSError) -> None:
    raise error
