"""The files of a folder or an archive, read as one moment."""

import msgspec

from nodeledger.extract.files.folders import Files, Place, is_data, places_among
from nodeledger.extract.files.objects import NAMELESS, Found, Objects, read_objects
from nodeledger.extract.files.refusals import SAVE_AGAIN, NotData, Refused, explaining_failure
from nodeledger.kind import Kinds


def read_files(files: Files, kinds: Kinds, *, timed: bool, one_by_one: str) -> Objects:
    """`one_by_one` says how to import the files as several snapshots."""
    whole = Objects()
    homes: dict[tuple[str, str], tuple[Place, Found]] = {}
    skipped, spoiled = [], []
    for place in places_among(files, kinds):
        try:
            part = _read(files, place, kinds, timed)
        except Refused as error:
            if place.kind and place.kind.is_append_only:  # What it lacks ends nothing.
                spoiled.append(f"{place.name} ({str(error).partition('. ')[0]})")
            elif is_data(place.name) or not isinstance(error, NotData):
                raise Refused(f"{place.name}: {error}") from None
            else:
                skipped.append(place.name)
            continue
        for kind, objects in part.kinds.items():
            for key, one in list(objects.items()) if not kinds[kind].is_append_only else ():
                home, first = homes.get((kind, key)) or homes.get((kind, one.name)) or (place, one)
                homes[kind, key] = homes[kind, one.name] = home, first
                if home is place:
                    continue
                is_one_moment = home.root == place.root is not None and key in whole.kinds[kind]
                if not (is_one_moment or _content(first) == _content(one)):
                    raise Refused(
                        f'the {kind} "{one.name}" is in both {home.name} and {place.name}, and a folder is one '
                        f"snapshot. To import each dump at its own time, {one_by_one}"
                    )
                del objects[key]
        if place.root is not None:  # These tools save every object.
            part.listed.update(part.kinds)
        whole.add(part, place.name)
    for names, why in ((skipped, ": not JSON or YAML"), (spoiled, "")):
        if names:
            more = f" and {len(names) - 1} more" if len(names) > 1 else ""
            whole.warnings.append(f"passed over {names[0]}{more}{why}.")
    return whole


def _read(files: Files, place: Place, kinds: Kinds, timed: bool) -> Objects:
    kind = place.kind
    with explaining_failure():
        content = files[place.name]()
        if kind and kind.is_append_only and not len(content):
            return Objects()
        # Several kinds can have one plural, and so one place.
        sharing = {name: each for name, each in kinds.items() if not kind or each.plural == kind.plural}
        part = read_objects(content, sharing, timed=timed, presumed=kind)
    if kind and not (part.kinds or part.has_empty_list or part.others.keys() - {NAMELESS}):
        raise Refused(f"it holds no {kind.name}. {SAVE_AGAIN}")
    if kind:
        part.has_empty_list &= kind.is_primary
        part.uncollected.clear()
    return part


def _content(one: Found) -> object:
    """The items of a list may or may not say what they are."""
    return msgspec.json.decode(one.document) | {"kind": None, "apiVersion": None}
