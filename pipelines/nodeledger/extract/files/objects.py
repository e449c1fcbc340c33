"""The objects in one file, by kind: lists opened, kinds recognised and watch events replayed."""

import unicodedata
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
from msgspec import UNSET, Raw
from xxhash import xxh3_128_hexdigest

from nodeledger.extract.files.content import Content, release
from nodeledger.extract.files.documents import Head, Metadata, TimedHead, head_of, log_lines, split
from nodeledger.extract.files.refusals import CUT, MAX_OBJECT_BYTES, SAVE_AGAIN, Refused, over_limit
from nodeledger.kind import Json, Kind, Kinds
from nodeledger.kinds import KINDS, PRIMARY

NAMELESS = "documents that name no kind"
_EVENTS = ("ADDED", "MODIFIED", "DELETED", "BOOKMARK", "ERROR")
_UNREADABLE = (Refused, UnicodeError, msgspec.DecodeError, RecursionError)
_ITEMS_IN_MEMORY = 1000
_NO_LIST = Head()
_NO_METADATA = Metadata()


class Found(NamedTuple):
    name: str
    document: Raw


@dataclass
class Objects:
    kinds: dict[str, dict[str, Found]] = field(default_factory=dict)
    """Each kind's objects by uid, else by name. A kind that was listed with no items is here too."""
    others: Counter[str] = field(default_factory=Counter)
    """The kinds that are not kept."""
    uncollected: set[str] = field(default_factory=set)
    """Those of them that a config could ask for."""
    own_times: dict[str, set[int]] = field(default_factory=dict)
    """For the kinds whose objects have a time, those times, of the ones that are not selected too."""
    doubts: list[str] = field(default_factory=list)
    """Why this may not be the whole cluster."""
    warnings: list[str] = field(default_factory=list)
    has_empty_list: bool = False
    """Whether a list had no items and did not say of what."""
    listed: set[str] = field(default_factory=set)
    """The kinds that were saved as a list, and not only one object at a time."""
    node_names: set[str] = field(default_factory=set)
    """With those that a watch saw deleted."""
    heartbeats: set[str | None] = field(default_factory=set)
    other_times: set[str | None] = field(default_factory=set)
    revision: int = 0
    """The highest resourceVersion of a Node or a NodeList."""

    def add(self, part: "Objects", name: str) -> None:
        """Take in what another file of the same moment holds."""
        for kind, objects in part.kinds.items():
            self.kinds.setdefault(kind, {}).update(objects)
        for kind, times in part.own_times.items():
            self.own_times.setdefault(kind, set()).update(times)
        self.others += part.others
        self.uncollected |= part.uncollected
        self.doubts += [f"{name}: {doubt}" for doubt in part.doubts]
        self.warnings += [f"{name}: {warning}" for warning in part.warnings]
        self.has_empty_list |= part.has_empty_list
        self.listed |= part.listed
        self.node_names |= part.node_names
        self.heartbeats |= part.heartbeats
        self.other_times |= part.other_times
        self.revision = max(self.revision, part.revision)


def read_objects(content: Content, kinds: Kinds, *, timed: bool, presumed: Kind | None = None) -> Objects:
    """Read these kinds. `timed` also collects the objects' times. An object that names no kind is a `presumed`."""
    try:
        reader = _Reader(content, kinds, timed, presumed)
        for head, document in split(content, timed=timed):
            reader.take(head, document, _NO_LIST)
        return reader.finish()
    except _UNREADABLE:
        with suppress(*_UNREADABLE):
            if (found := _read_log(content, kinds, timed)).kinds:
                return found
        raise


def _read_log(content: Content, kinds: Kinds, timed: bool) -> Objects:
    """A log has plain lines too, and may be cut anywhere. That is harmless only to kinds whose absence ends nothing."""
    reader = _Reader(content, {name: kind for name, kind in kinds.items() if kind.is_append_only}, timed, None)
    for line in log_lines(content):
        if line is None:
            reader.spoiled += 1
        elif (head := head_of(line, timed=False)).items is not UNSET:
            raise Refused("it is not a log.")
        elif head.metadata or head.object:
            reader.take(head, line, _NO_LIST)
    found = reader.finish()
    if found.uncollected & set(kinds):
        raise Refused("it is not a log.")
    return found


class _Reader:
    def __init__(self, content: Content, kinds: Kinds, timed: bool, presumed: Kind | None) -> None:
        self._content, self._kinds, self._timed, self._presumed = content, kinds, timed, presumed
        self._with_history = [kind.api_kind for kind in kinds.values() if not kind.is_append_only]
        self._found = Objects()
        self._collected: dict[tuple[str, str | None], str] = {}
        self._kindless: list[tuple[Head, Raw, Head, str | None]] = []
        self._watch_error: str | None = None
        self._began_late = False
        self.spoiled = 0
        """How many objects of append-only kinds could not be read."""

    def take(self, head: Head, document: Raw, within: Head, event: str | None = None) -> None:
        if head.snake_case:
            raise Refused(f"its keys are the Python client's (api_version), not the API's. {SAVE_AGAIN}")
        if head.object and head.type in _EVENTS:
            self._take_event(head)
        elif head.kind == "Status":
            raise Refused(f"it is an error reply ({str(head.message)[:300]}). {SAVE_AGAIN}")
        elif head.kind == "Table":
            raise Refused(f"it is the API's table output, which leaves most fields out. {SAVE_AGAIN}")
        elif head.items is not UNSET and (head.kind or "List").endswith("List"):
            self._take_list(head)
        elif self._is_stub(head):
            raise Refused(CUT)
        elif name := head.kind or _item_kind(within):
            if kind := self._known(name, head.api_version or within.api_version):
                self._keep(kind, head, document, within, event)
        else:
            self._kindless.append((head, document, within, event))

    def finish(self) -> Objects:
        found = self._found
        if self._kindless:
            self._take_kindless()
        if self.spoiled:
            found.warnings.append(f"passed over what is cut off or unreadable: {self.spoiled:,} of its objects.")
        if all(self._kinds[name].is_append_only for name in found.kinds or self._kinds):
            found.doubts.clear()  # What it lacks ends nothing.
        if self._watch_error and not found.kinds:
            raise Refused(f"it is an error reply ({self._watch_error}). {SAVE_AGAIN}")
        if self._watch_error:
            found.warnings.append(f"the watch ended in an error ({self._watch_error}); this is the state until then.")
        # Events of one living node are a lone Node, which has a guard of its own.
        is_lone = list(found.kinds) == [PRIMARY.name] and len(found.node_names) == len(found.kinds[PRIMARY.name]) == 1
        if self._began_late and not is_lone:
            found.doubts.append("the watch changes objects that it never added, so it began without a full list")
        return found

    def _take_list(self, head: Head) -> None:
        metadata = head.metadata or _NO_METADATA
        name = _item_kind(head)
        if name and not head.items:
            if kind := self._known(name, head.api_version):
                self._found.kinds.setdefault(kind, {})
        elif not head.items:
            self._found.has_empty_list = True
        if name == PRIMARY.name:
            self._note_revision(metadata)
        if (metadata.continue_token or metadata.remaining_item_count) and (not name or name in self._with_history):
            self._found.doubts.append("it has a continue token, so it is one page of a longer list")
        last = _NO_LIST
        for number, item in enumerate(head.items or (), 1):
            if not self._take_like(last, item, head):
                self.take(last := head_of(item, timed=self._timed), item, head)
            if not number % _ITEMS_IN_MEMORY:
                release(self._content)

    def _take_like(self, last: Head, item: Raw, within: Head) -> bool:
        """Take an item in one pass, if it is of the same kind as the one before it and that has an allow list."""
        name = self._collected.get((last.kind or _item_kind(within), last.api_version or within.api_version))
        if not name or not (kind := self._kinds[name]).allow or kind.is_append_only or last is _NO_LIST:
            return False
        try:
            allowed = kind.allowed(item)
            found = allowed["metadata"]
            metadata = Metadata(found["name"], found.get("namespace"), found.get("uid"))
        except (msgspec.ValidationError, KeyError, TypeError):
            return False
        if (allowed.get("kind"), allowed.get("apiVersion")) != (last.kind, last.api_version):
            return False
        self._keep(name, Head(metadata=metadata), item, within, None, allowed)
        return True

    def _take_event(self, event: Head) -> None:
        head = head_of(event.object, timed=self._timed)
        if event.type == "ERROR":
            self._watch_error = str(head.message)[:300]
        elif event.type != "BOOKMARK":
            if self._watch_error:
                self._found.doubts.append("the watch goes on after an error, so it may have missed events")
            self.take(head, event.object, _NO_LIST, event.type)

    def _take_kindless(self) -> None:
        """Typed clients save objects with no kind. One that shows it speaks for the rest, which may have no status."""
        shown = (_shown_kind(head, document) for head, document, _, _ in self._kindless if not _namespace(head))
        usual = next(filter(None, shown), PRIMARY if PRIMARY.name in self._found.kinds else self._presumed)
        for head, document, within, event in self._kindless:
            speaks = usual and not usual.is_namespaced and not _namespace(head)
            if kind := usual if speaks else _shown_kind(head, document):
                if self._is_collected(kind):
                    self._keep(kind.name, head, document, within, event)
            elif not head.metadata and not all(self._kinds[name].is_append_only for name in self._found.kinds):
                raise Refused(f"it is cut off, or one of its documents is not a Kubernetes object. {SAVE_AGAIN}")
            else:
                self._found.others[NAMELESS] += 1

    def _is_stub(self, head: Head) -> bool:
        """A list with no items, or what is left of a YAML object that was cut before the end of its kind."""
        if (head.kind or "").endswith("List") and _item_kind(head) in ("", *self._with_history):
            return True
        if head.metadata or not (head.api_version or head.kind):
            return False
        return any(kind.startswith(head.kind or "") for kind in self._with_history)

    def _known(self, name: str, api_version: str | None) -> str | None:
        """Other groups have a Node or a NodePool too. A NodePool that names no group could be anyone's."""
        if found := self._collected.get((name, api_version)):
            return found
        group = (api_version or "").rpartition("/")[0]
        for kind in (known := {**KINDS, **self._kinds}.values()):
            is_in_group = group in (kind.group, *kind.other_groups) or not (api_version or kind.has_common_name)
            if name == kind.api_kind and is_in_group:
                return self._collected.setdefault((name, api_version), kind.name) if self._is_collected(kind) else None
        letters = "".join(filter(str.isalpha, unicodedata.normalize("NFKC", name))).lower()
        for kind in known:  # Passing over a misspelled Node would count it as deleted.
            if (letters, group) == (kind.api_kind.lower(), kind.group) and kind.api_kind in self._with_history:
                raise Refused(f'it has an object of the kind "{name}". Spell it "{kind.api_kind}".')
        self._found.others[f"{name}.{group}" if group else name] += 1
        return None

    def _is_collected(self, kind: Kind) -> bool:
        if kind.name not in self._kinds:
            self._found.others[kind.name] += 1
            self._found.uncollected.add(kind.name)
        return kind.name in self._kinds

    def _keep(
        self, kind: str, head: Head, document: Raw, within: Head, event: str | None, allowed: Json | None = None
    ) -> None:
        objects, declared = self._found.kinds.setdefault(kind, {}), self._kinds[kind]
        if declared.is_append_only:
            self._keep_sighting(declared, head, document)
            return
        name = _checked_name(declared, head, document, len(objects) + 1)
        if within is not _NO_LIST:
            self._found.listed.add(kind)
        if declared.is_primary:
            self._note_node(name, head)
        key = str((head.metadata or _NO_METADATA).uid or name)
        kept = declared.selected(allowed) if allowed else declared.extract(document)
        if kept is None:
            objects.pop(key, None)
            return
        document, earlier = kept, objects.get(key)
        if event is None and earlier and earlier.document != document:
            raise Refused(
                f'it holds the {kind} "{name}" twice, so it is not one moment. Save each dump to its own file, '
                "or a watch with --output-watch-events."
            )
        if event == "ADDED" and earlier:
            self._found.doubts.append("the watch starts again part way, so it may have missed deletions")
        self._began_late |= event in ("MODIFIED", "DELETED") and not earlier
        objects[key] = Found(name, document)
        if event == "DELETED":
            del objects[key]

    def _keep_sighting(self, kind: Kind, head: Head, document: Raw) -> None:
        """Each sighting counts, whatever became of the object, and a bad one spoils no other."""
        try:
            _checked_name(kind, head, document, 0)
            kept = kind.extract(document)
            time = kind.own_time(msgspec.json.decode(document)) if self._timed and kind.own_time else None
        except _UNREADABLE:
            self.spoiled += 1
            return
        if time:
            self._found.own_times.setdefault(kind.name, set()).add(time)
        if kept is not None:
            sighting = xxh3_128_hexdigest(kept)
            self._found.kinds[kind.name][sighting] = Found(sighting, kept)

    def _note_node(self, name: str, head: Head) -> None:
        found, metadata = self._found, head.metadata or _NO_METADATA
        found.node_names.add(name)
        if isinstance(head, TimedHead):
            self._note_revision(metadata)
            found.other_times.add(str(metadata.creation_timestamp))
            for condition in (head.status and head.status.conditions) or ():
                found.heartbeats.add(condition.last_heartbeat_time)
                found.other_times.add(condition.last_transition_time)

    def _note_revision(self, metadata: Metadata) -> None:
        if (text := str(metadata.resource_version)).isdecimal() and len(text) <= 20:
            self._found.revision = max(self._found.revision, int(text))


def _item_kind(of_list: Head) -> str:
    return (of_list.kind or "").removesuffix("List")


def _namespace(head: Head) -> object:
    return head.metadata and head.metadata.namespace


def _checked_name(kind: Kind, head: Head, document: Raw, number: int) -> str:
    """Refuses an object that could not be stored."""
    metadata = head.metadata or _NO_METADATA
    if not metadata.name or not isinstance(metadata.name, str | int):
        raise Refused(f"{kind.name} number {number} is cut off or has no metadata.name. {SAVE_AGAIN}")
    name = f"{metadata.namespace}/{metadata.name}" if metadata.namespace else str(metadata.name)
    if len(document) > MAX_OBJECT_BYTES:
        raise over_limit(f'the {kind.name} "{name}"', MAX_OBJECT_BYTES)
    if not (kind.allow or (text := bytes(document)).isascii()):
        text.decode()  # Splitting does not check the text inside strings. Reading the allowed fields does.
    return name


def _shown_kind(head: Head, document: Raw) -> Kind | None:
    if head.metadata is None:
        return None
    parsed = msgspec.json.decode(document)
    return next((kind for kind in KINDS.values() if kind.recognise and kind.recognise(parsed)), None)
