"""Content split into raw JSON documents, and the few fields of each that an import looks at."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import UNSET, Raw, Struct, UnsetType, field

from nodeledger.extract.files.content import Content
from nodeledger.extract.files.parts import leading_items
from nodeledger.extract.files.refusals import (
    CUT,
    MAX_OBJECT_BYTES,
    MAX_YAML_BYTES,
    SAVE_AGAIN,
    NotData,
    Refused,
    over_limit,
)


class Metadata(Struct, gc=False, rename="camel"):
    name: Any = None
    namespace: Any = None
    uid: Any = None
    resource_version: Any = None
    creation_timestamp: Any = None
    continue_token: Any = field(default=None, name="continue")
    remaining_item_count: Any = None


class Head(Struct, gc=False, rename="camel"):
    """An object, a list of them or a watch event. What is not named here is passed over unparsed."""

    kind: str | None = None
    api_version: str | None = None
    metadata: Metadata | None = None
    items: list[Raw] | UnsetType | None = UNSET
    type: Any = None
    object: Raw = Raw()
    message: Any = None
    snake_case: Raw = field(default=Raw(), name="api_version")


class _Condition(Struct, gc=False, rename="camel"):
    last_heartbeat_time: str | None = None
    last_transition_time: str | None = None


class _Status(Struct, gc=False):
    conditions: list[_Condition] | None = None


class TimedHead(Head, gc=False):
    status: _Status | None = None


class _List(Head, gc=False, kw_only=True):
    items: list[Raw] | None


_lists = msgspec.json.Decoder(_List | list[Raw]).decode_lines
_value = msgspec.json.Decoder(Raw).decode
_values = msgspec.json.Decoder(Raw).decode_lines
_plain = msgspec.json.Decoder(Head | list[Raw]).decode
_timed = msgspec.json.Decoder(TimedHead | list[Raw]).decode

_JSON = re.compile(rb"""\s*+(?=[\[{])(?![\s\[{]*+[A-Za-z#'])""")
_YAML = re.compile(rb"""(?:\s*+#[^\r\n]*+)*+\s*+(?:---|%YAML|[-{\[]\s|\{|["']?[\w.-]++["']? *+:\s|\Z)""")
_DOCUMENT_MARK = b"\n---"
_POD_LOGS = b"\n==== START logs for "
_FOR_PEOPLE = re.compile(rb"\s*+(?:NAME(?:SPACE)?\s|Name: {2}|node/|\S++ ++(?:Not)?Ready\b)")
_ERROR = re.compile(rb"\s*+(?:[Ee]rror\b|E\d{4} |Unable to connect|The connection to|Unauthorized|No resources|<)")


def split(content: Content, *, timed: bool) -> Iterator[tuple[Head, Raw]]:
    """The top-level documents. A list comes already split, in the one pass that also checks its syntax."""
    if not _JSON.match(content):
        values = _from_yaml(content)
    else:
        try:
            try:
                lists = _in_parts(content) or _lists(content)
            except msgspec.ValidationError:
                values = _values(content)
            else:
                return ((_as_head(found), Raw()) for found in lists)
        except msgspec.DecodeError as error:
            if (logs := content.find(_POD_LOGS)) > 0:  # `cluster-info dump` prints the nodes before any log.
                return split(content[:logs], timed=timed)
            if content.find(_DOCUMENT_MARK) > 0:
                values = _from_yaml(content)
            elif "truncated" in str(error):
                raise Refused(CUT) from None
            else:
                raise Refused(f"{error}. {SAVE_AGAIN}") from None
    return ((head_of(value, timed=timed), value) for value in values)


def _in_parts(content: Content) -> list[_List] | None:
    """None for anything but one large and well-formed list."""
    if isinstance(content, bytes) or not (leading := leading_items(content)):
        return None
    with suppress(msgspec.DecodeError):
        whole = msgspec.json.decode(leading[1], type=_List)
        if whole.items and bytes(whole.items[0]) == b"0":
            whole.items[:1] = leading[0]
            return [whole]
    return None


def log_lines(content: Content) -> Iterator[Raw | None]:
    """The JSON object that ends each line of a log, or None where a line starts one and does not finish it.

    It ends early, with Refused, at what no log holds.
    """
    end = 0
    while (start := content.find(b"{", end)) >= 0:
        end = content.find(b"\n", start) + 1 or len(content)
        if end - start > MAX_OBJECT_BYTES or ((line := content[start:end].strip()) == b"{" and end < len(content)):
            raise Refused("it is not a log.")
        try:
            yield _value(line.decode().encode())  # Splitting does not check the text inside strings.
        except (msgspec.DecodeError, UnicodeError):
            yield from [None] if line.startswith(b'{"') else []


def head_of(document: Raw, *, timed: bool) -> Head:
    """Anything that is not shaped like a Kubernetes object has an empty head."""
    try:
        return _as_head((_timed if timed else _plain)(document))
    except msgspec.ValidationError:
        return head_of(document, timed=False) if timed else Head()


def _as_head(found: Head | list[Raw]) -> Head:
    return Head(items=found) if isinstance(found, list) else found


def _from_yaml(content: Content) -> list[Raw]:
    if _FOR_PEOPLE.match(content):
        raise NotData(f"it is kubectl's table or description, which leaves most fields out. {SAVE_AGAIN}")
    if _ERROR.match(content):
        raise Refused(f"it is an error reply or a web page, not the API's objects. {SAVE_AGAIN}")
    if not _YAML.match(content):
        raise NotData(f"it is neither JSON nor YAML from its first line. {SAVE_AGAIN}")
    logs = content.find(_POD_LOGS)
    end = logs if logs > 0 else len(content)
    if end > MAX_YAML_BYTES:
        raise over_limit("as YAML, its size", MAX_YAML_BYTES)
    from nodeledger.extract.files.yaml_text import as_json

    if documents := as_json(content[:end].decode()):
        return [Raw(document) for document in documents]
    raise NotData(f"it is empty. {SAVE_AGAIN}")
