"""What counts as an object's content, who the object is, and fingerprints of that content."""

from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec
from xxhash import xxh3_128_digest, xxh3_128_hexdigest

from nodeledger.errors import NodeledgerError
from nodeledger.flatten.policy import Policy
from nodeledger.kind import Json as Json
from nodeledger.kind import Kind, steps

_RawObject = dict[str, msgspec.Raw]

VOLATILE_METADATA = ("resourceVersion", "selfLink", "managedFields")
_HEARTBEAT = "lastHeartbeatTime"

_encode = msgspec.json.Encoder().encode
encode_sorted = msgspec.json.Encoder(order="sorted").encode
_decode = msgspec.json.Decoder().decode
_one_level: Callable[[Any], Json] = msgspec.json.Decoder(_RawObject).decode
_two_levels: Callable[[Any], Json] = msgspec.json.Decoder(dict[str, _RawObject | str]).decode
_conditions = msgspec.json.Decoder(list[_RawObject]).decode


class Unreadable(NodeledgerError):
    """A document that cannot be told apart from the others. Leaving it out would count it as deleted."""


class Identified(NamedTuple):
    """A document that has been identified and not yet parsed."""

    uid: str
    exact: bytes
    """The hash of its bytes less the volatile fields. Equal hashes mean equal content; unequal ones mean nothing."""
    text: bytes
    """The document less those fields."""


def identify(kind: Kind, document: bytes | msgspec.Raw) -> Identified:
    """Identify and fingerprint a document, building next to no Python objects."""
    try:
        try:
            parts = _two_levels(document)
            metadata, status = parts["metadata"], parts.get("status")
            if isinstance(status, dict) and "conditions" in status:
                conditions = _conditions(status["conditions"])
                for condition in conditions:
                    condition.pop(_HEARTBEAT, None)
                status["conditions"] = sorted(map(msgspec.Raw, map(_encode, conditions)), key=bytes)
        except msgspec.ValidationError:  # An odd shape. Its heartbeats stay in, and `parse` takes them out.
            parts = _one_level(document)
            metadata = parts["metadata"] = _one_level(parts["metadata"])
        for field in VOLATILE_METADATA:
            metadata.pop(field, None)
        uid = _decode(metadata["uid"]) if "uid" in metadata else None
        if not (uid and isinstance(uid, str)):
            uid = _named(kind, {key: _decode(metadata[key]) for key in ("name", "namespace") if key in metadata})
    except (msgspec.DecodeError, UnicodeError, KeyError, AttributeError, RecursionError) as error:
        cause = "it has no metadata" if isinstance(error, KeyError | AttributeError) else error
        raise Unreadable(f"a {kind.name} cannot be read: {cause}") from None
    parts.pop("kind", None)  # Items of a list may or may not say what they are.
    if parts.get("apiVersion") in ("v1", msgspec.Raw(b'"v1"')):
        del parts["apiVersion"]
    text = _encode(parts)
    return Identified(uid, quick_hash(kind, document) or xxh3_128_digest(text), text)


def quick_hash(kind: Kind, document: bytes | msgspec.Raw) -> bytes | None:
    """The exact hash, where it takes no parsing: a kind with an allow list leaves its volatile fields behind."""
    return xxh3_128_digest(document) if kind.allow else None


def parse(kind: Kind, found: Identified, policy: Policy) -> Json:
    """The document's content: no volatile field, no ignored key and no redacted value."""
    try:
        document: Json = _decode(found.text)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Unreadable(f"{found.uid} cannot be read: {error}") from None
    for which in ("labels", "annotations"):
        if isinstance(entries := document["metadata"].get(which), dict):
            policy.keys.apply(which, entries)
    for path in kind.volatile:
        _drop(document, steps(path))
    if kind.has_nested_keys:
        policy.keys.apply_within(document)
    elif isinstance(spec := document.get("spec"), dict) and "taints" in spec:
        policy.keys.apply_within({"taints": spec["taints"]})
    if isinstance(status := document.get("status"), dict) and isinstance(conditions := status.get("conditions"), list):
        for condition in conditions:
            if isinstance(condition, dict):
                condition.pop(_HEARTBEAT, None)
        conditions.sort(key=encode_sorted)
    return document


def exact_fingerprint(exact: bytes, policy: Policy) -> str:
    return xxh3_128_hexdigest(exact, policy.seed)


def canonical_fingerprint(document: Json, policy: Policy) -> str:
    """Slower than the exact one, but blind to spacing, to the order of keys and to ignored keys."""
    return xxh3_128_hexdigest(encode_sorted(document), policy.seed)


def _drop(value: Any, path: list[str]) -> None:
    if isinstance(value, dict) and path[1:]:
        _drop(value.get(path[0]), path[1:])
    elif isinstance(value, dict):
        value.pop(path[0], None)


def _named(kind: Kind, metadata: Json) -> str:
    name = metadata.get("name")
    if name == "" or type(name) not in (str, int):
        raise Unreadable(f"a {kind.name} has neither a name nor a uid")
    return kind.stand_in(metadata.get("namespace"), name)
