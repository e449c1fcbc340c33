"""YAML as JSON, with each scalar of the type that its writer meant."""

import re
import uuid
from typing import Any

import msgspec
import yaml_rs

from nodeledger.extract.files.refusals import CUT, MAX_ALIASED_VALUES, MAX_YAML_BYTES, SAVE_AGAIN, TOO_DEEP, Refused
from nodeledger.kinds import PRIMARY

# Writers leave text such as 1234e567, 0o17 or _1 bare when it is no number to them, and the parser would make it one.
# So a bare scalar is a number only if it is spelled as writers spell numbers.
_NUMBER = r"-?(?:0|[1-9]\d*+)(?:\.0|\.\d*[1-9])?(?:e[-+]\d\d)?"
_END = r"(?:[ \t]*+(?:[\r\n#,\]}]|\Z)|:\s)"
_TEXT_LIKE_A_NUMBER = re.compile(rf"[-:,\n][ \t]++(?=[-+]?[._\d][-+.\w]*+{_END})(?!{_NUMBER}{_END})")
# The parser overflows the stack on deep blocks. Each level takes a column, and it bounds brackets by itself.
_DEEP_BLOCK = re.compile(r"\n[-?: \t]{1000}[-?: \t]*+\S")
_OPEN_ITEMS = re.compile(r"\nitems:\s*\Z")
_KUBECTL_ITEMS = re.compile(r"\nitems:(?=\n- )")
_AFTER_ITEMS = re.compile(r"\n(?!- )[^ \n]")
_PIECE = 1 << 20
_PREFIX = f"x{uuid.uuid4().hex}"


def as_json(text: str) -> list[bytes]:
    """Each document that is not empty."""
    if "\0" in text:  # The parser would take it for the end.
        raise Refused(f"it has NUL bytes, as a file that was not fully written does. {SAVE_AGAIN}")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if _DEEP_BLOCK.search(text) or _DEEP_BLOCK.match(f"\n{text[:_PIECE]}"):
        raise Refused(TOO_DEEP)
    if _OPEN_ITEMS.search(text):
        raise Refused(CUT)
    try:
        parsed = _parse_in_pieces(text) or _parse(text, _alias_budget(text))
        documents = [one for one in (parsed if isinstance(parsed, list) else [parsed]) if one is not None]
        encoded = [_encode(document) for document in documents]
    except (ValueError, TypeError) as error:
        # The lines between these two quote the file, which may be one with secrets, passed by mistake.
        first, *rest = str(error).replace(_PREFIX, "").splitlines()
        cause = ": ".join([first.removeprefix("YAML parse error "), *rest[-1:]])
        raise Refused(f"it is cut off or is not valid YAML ({cause}). {SAVE_AGAIN}") from None
    if any(map(_is_cut_list, documents)):
        raise Refused(f'it is cut off: kubectl ends a list with "kind: List", and this has none. {SAVE_AGAIN}')
    if documents and _ends_inside_a_node(text, documents[-1]):
        raise Refused(CUT)
    return encoded


def _parse(text: str, aliased_values: int) -> Any:
    # The prefix makes a scalar text. Taking it out again also undoes a match inside a longer string.
    marked = _TEXT_LIKE_A_NUMBER.sub(rf"\g<0>{_PREFIX}", text)
    limits = yaml_rs.AliasLimits(max_total_replayed_events=aliased_values)
    parsed = yaml_rs.loads(marked, parse_datetime=False, alias_limits=limits)
    return _merged(parsed) if "<<:" in text else parsed


def _encode(value: Any) -> bytes:
    return msgspec.json.encode(value).replace(_PREFIX.encode(), b"")


def _parse_in_pieces(text: str) -> dict[str, Any] | None:
    """A long list in kubectl's layout, a few items at a time, because parsing takes ten times the text's size.

    None for anything else, and for a fault: parsing the whole then gives its true line.
    """
    if len(text) <= _PIECE or "\n---" in text or not (items := _KUBECTL_ITEMS.search(text)):
        return None
    start = items.end()
    end = after.start() if (after := _AFTER_ITEMS.search(text, start)) else len(text)
    earlier = []
    try:
        while (cut := text.find("\n- ", start + _PIECE, end)) > 0:
            earlier += [msgspec.Raw(_encode(item)) for item in _parse(text[start:cut], 0)]
            start = cut
        document: dict[str, Any] = _parse(text[: items.end()] + text[start:], 0)
        document["items"][:0] = earlier
    except (ValueError, TypeError, KeyError):
        return None
    return document


def _alias_budget(text: str) -> int:
    """The parser's own limit lets aliases nest until it crashes, and copy a long string until memory runs out."""
    longest = max(map(len, text.split("\n"))) if " &" in text else 1
    return min(MAX_ALIASED_VALUES, MAX_YAML_BYTES // longest)


def _is_cut_list(document: Any) -> bool:
    """YAML cut between two items still parses, but the keys that sort after `items` are gone."""
    if not isinstance(document, dict) or "items" not in document:
        return False
    return "metadata" not in document and not str(document.get("kind")).endswith("List")


def _ends_inside_a_node(text: str, last: Any) -> bool:
    """With no list to close, the only sign of a cut is a broken last line in a saved Node that lacks its last part."""
    if text.endswith("\n") or not isinstance(last, dict) or not ("resourceVersion:" in text or "nodeInfo:" in text):
        return False
    if last.get("kind") == "NodeList" and list(last)[-1] == "items" and isinstance(last["items"], list):
        return any("nodeInfo" not in str(node) for node in last["items"][-1:])
    return last.get("kind") == PRIMARY.name and "nodeInfo" not in str(last.get("status"))


def _merged(value: Any) -> Any:
    """Apply the merge keys of hand-written manifests, which kubectl knows and the parser does not."""
    if isinstance(value, list):
        return [_merged(item) for item in value]
    if not isinstance(value, dict):
        return value
    own = {key: _merged(item) for key, item in value.items()}
    bases = own.pop("<<", [])
    for base in bases if isinstance(bases, list) else [bases]:
        own = {**base, **own}
    return own
