"""Taking secrets out of a document that is still text, on its way into the inbox."""

import json
import re
from itertools import chain

import msgspec
from ahocorasick_rs import BytesAhoCorasick

from nodeledger.flatten.policy import KeyFilter

_PLAIN_RUN = re.compile(r"\[.*\]|([\w./-]+)", re.ASCII)
_ESCAPES = (rb"\/", rb"\u")
_ESCAPE = re.compile(rb"\\(?:/|u(?!003[ce]|0026))")
"""One that may hide a key from a search of the bytes. The API server writes only those of <, > and &."""
_parts = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class Redactor:
    """Most documents hold no such key, and are not parsed."""

    def __init__(self, keys: KeyFilter) -> None:
        self._keys = keys
        globs = chain.from_iterable(msgspec.structs.astuple(keys.lists))
        pieces = {max(_PLAIN_RUN.findall(glob), key=len, default="").encode() for glob in globs}
        # Every key that the lists match has one of these pieces in it. A glob such as * has none to search for.
        self._find = None if b"" in pieces else BytesAhoCorasick([*_ESCAPES, *pieces]).find_matches_as_indexes

    def may_change(self, text: bytes) -> bool:
        if not self._find:
            return True
        found = {number for number, _, _ in self._find(text)}
        return bool(found) and (max(found) >= len(_ESCAPES) or bool(_ESCAPE.search(text)))

    def __call__(self, document: bytes) -> bytes:
        """The same object if nothing matches. Raises ValueError or RecursionError for one that cannot be read."""
        if not self.may_change(document):
            return document
        parts = _parts(document)
        changed = {
            name: redacted
            for name, text in parts.items()
            if self.may_change(bytes(text)) and (redacted := self._part(name, bytes(text))) is not None
        }
        return msgspec.json.encode(parts | changed) if changed else document

    def _part(self, name: str, text: bytes) -> msgspec.Raw | None:
        """`json` lets text that is not UTF-8 pass, so such a document is redacted before a load refuses it."""
        holder = {name: json.loads(text.decode(errors="surrogateescape"))}
        if name == "metadata" and isinstance(holder[name], dict):
            holder[name].pop("managedFields", None)  # It repeats every key, and is not content.
        before = json.dumps(holder)
        self._keys.apply_within(holder)
        if json.dumps(holder) == before:
            return None
        return msgspec.Raw(json.dumps(holder[name], ensure_ascii=False).encode(errors="surrogateescape"))
