"""The objects in one file, by kind: lists opened, kinds recognised and watch events replayed."""

import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
from msgspec import UNSET, Raw

from nodeledger.extract.saved.content import Content
from nodeledger.extract.saved.documents import Head, Metadata, TimedHead, head_of, split
from nodeledger.extract.saved.refusals import CUT, MAX_OBJECT_BYTES, SAVE_AGAIN, Refused, over_limit
from nodeledger.tables import KINDS

_EVENTS = ("ADDED", "MODIFIED", "DELETED", "BOOKMARK", "ERROR")
_LISTS = {"List", *(f"{kind}List" for kind in KINDS)}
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
    doubts: list[str] = field(default_factory=list)
    """Why this may not be the whole cluster."""
    warnings: list[str] = field(default_factory=list)
    has_empty_list: bool = False
    """Whether a list had no items and did not say of what."""
    has_node_list: bool = False
    node_names: set[str] = field(default_factory=set)
    """With those that a watch saw deleted."""
    heartbeats: set[str | None] = field(default_factory=set)
    other_times: set[str | None] = field(default_factory=set)
    revision: int = 0
    """The highest resourceVersion of a Node or a NodeList."""


class _Traits(msgspec.Struct):
    handler: object = None
    status: dict[str, Raw] | None = None


def read_objects(content: Content, *, timed: bool) -> Objects:
    """`timed` also collects the nodes' times."""
    reader = _Reader(timed)
    for head, document in split(content, timed=timed):
        reader.take(head, document, _NO_LIST)
    return reader.finish()


class _Reader:
    def __init__(self, timed: bool) -> None:
        self._timed = timed
        self._found = Objects()
        self._kindless: list[tuple[Head, Raw, Head, str | None]] = []
        self._watch_error: str | None = None
        self._began_late = False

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
        elif head.kind in _LISTS or _is_stub(head):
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
        if self._watch_error and not found.kinds:
            raise Refused(f"it is an error reply ({self._watch_error}). {SAVE_AGAIN}")
        if self._watch_error:
            found.warnings.append(f"the watch ended in an error ({self._watch_error}); this is the state until then.")
        # Events of one living node are a lone Node, which has a guard of its own.
        is_lone = list(found.kinds) == ["Node"] and len(found.node_names) == len(found.kinds["Node"]) == 1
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
        if name == "Node":
            self._note_revision(metadata)
        if (metadata.continue_token or metadata.remaining_item_count) and (not name or name in KINDS):
            self._found.doubts.append("it has a continue token, so it is one page of a longer list")
        for item in head.items or ():
            self.take(head_of(item, timed=self._timed), item, head)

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
        shown = (_shown_kind(head, document) for head, document, _, _ in self._kindless)
        kind = next(filter(None, shown), "Node" if "Node" in self._found.kinds else None)
        for head, document, within, event in self._kindless:
            if kind and (_shown_kind(head, document) if head.metadata and head.metadata.namespace else True):
                self._keep(kind, head, document, within, event)
            elif self._found.kinds and not head.metadata:
                raise Refused(f"it is cut off, or one of its documents is not a Kubernetes object. {SAVE_AGAIN}")
            else:
                self._found.others["documents that name no kind"] += 1

    def _known(self, name: str, api_version: str | None) -> str | None:
        """Other groups have a Node or a NodePool too. A NodePool that names no group could be anyone's."""
        group = (api_version or "").rpartition("/")[0]
        if name in KINDS and (group == KINDS[name].group or (not api_version and name != "NodePool")):
            return name
        letters = "".join(filter(str.isalpha, unicodedata.normalize("NFKC", name))).lower()
        for kind in KINDS.values():  # Passing over a misspelled Node would count it as deleted.
            if (letters, group) == (kind.name.lower(), kind.group):
                raise Refused(f'it has an object of the kind "{name}". Spell it "{kind.name}".')
        self._found.others[f"{name}.{group}" if group else name] += 1
        return None

    def _keep(self, kind: str, head: Head, document: Raw, within: Head, event: str | None) -> None:
        metadata = head.metadata or _NO_METADATA
        objects = self._found.kinds.setdefault(kind, {})
        if not metadata.name or not isinstance(metadata.name, str | int):
            raise Refused(f"{kind} number {len(objects) + 1} is cut off or has no metadata.name. {SAVE_AGAIN}")
        name = f"{metadata.namespace}/{metadata.name}" if metadata.namespace else str(metadata.name)
        if len(document) > MAX_OBJECT_BYTES:
            raise over_limit(f'the {kind} "{name}"', MAX_OBJECT_BYTES)
        if not (text := bytes(document)).isascii():
            text.decode()  # Splitting does not check the text inside strings.
        if kind == "Node":
            self._note_node(name, head, within)
        key = str(metadata.uid or name)
        earlier = objects.get(key)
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

    def _note_node(self, name: str, head: Head, within: Head) -> None:
        found, metadata = self._found, head.metadata or _NO_METADATA
        found.node_names.add(name)
        found.has_node_list |= within is not _NO_LIST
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


def _is_stub(head: Head) -> bool:
    """What is left of a YAML object that was cut before the end of its kind."""
    if head.metadata or not (head.api_version or head.kind):
        return False
    return any(kind.startswith(head.kind or "") for kind in KINDS)


def _shown_kind(head: Head, document: Raw) -> str | None:
    if head.metadata is None:
        return None
    try:
        traits = msgspec.json.decode(document, type=_Traits)
    except msgspec.ValidationError:
        return None
    if {"nodeInfo", "allocatable"} & set(traits.status or ()) or str(head.metadata.self_link).startswith(
        "/api/v1/nodes"
    ):
        return "Node"
    return "RuntimeClass" if traits.handler else None
