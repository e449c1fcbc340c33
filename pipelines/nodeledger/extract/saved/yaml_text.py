"""YAML as JSON, with each scalar of the type that its writer meant."""

import re
import uuid
from typing import Any

import msgspec
import yaml_rs

from nodeledger.extract.saved.refusals import CUT, MAX_ALIASED_VALUES, MAX_YAML_BYTES, SAVE_AGAIN, TOO_DEEP, Refused

# Writers leave text such as 1234e567, 0o17 or _1 bare when it is no number to them, and the parser would make it one.
# So a bare scalar is a number only if it is spelled as writers spell numbers.
_NUMBER = r"-?(?:0|[1-9]\d*+)(?:\.0|\.\d*[1-9])?(?:e[-+]\d\d)?"
_END = r"(?:[ \t]*+(?:[\r\n#,\]}]|\Z)|:\s)"
_TEXT_LIKE_A_NUMBER = re.compile(rf"[-:,\n][ \t]++(?=[-+]?[._\d][-+.\w]*+{_END})(?!{_NUMBER}{_END})")
# The parser overflows the stack on deep blocks. Each level takes a column, and it bounds brackets by itself.
_DEEP_BLOCK = re.compile(r"\n[-?: \t]{1000}[-?: \t]*+\S")


def as_json(text: str) -> list[bytes]:
    """Each document that is not empty."""
    if "\0" in text:  # The parser would take it for the end.
        raise Refused(f"it has NUL bytes, as a file that was not fully written does. {SAVE_AGAIN}")
    text = "\n" + text.replace("\r\n", "\n").replace("\r", "\n")
    if _DEEP_BLOCK.search(text):
        raise Refused(TOO_DEEP)
    if text.rstrip().endswith("\nitems:"):
        raise Refused(CUT)
    # A prefix makes such a scalar text. Taking it out again also undoes a match inside a longer string.
    prefix = f"x{uuid.uuid4().hex}"
    try:
        marked = _TEXT_LIKE_A_NUMBER.sub(rf"\g<0>{prefix}", text[1:])
        parsed: Any = yaml_rs.loads(marked, parse_datetime=False, alias_limits=_alias_limits(text))
        if "<<:" in text:
            parsed = _merged(parsed)
        documents = [
            document for document in (parsed if isinstance(parsed, list) else [parsed]) if document is not None
        ]
        encoded = [msgspec.json.encode(document).replace(prefix.encode(), b"") for document in documents]
    except (ValueError, TypeError) as error:
        # The lines between these two quote the file, which may be one with secrets, passed by mistake.
        first, *rest = str(error).replace(prefix, "").splitlines()
        cause = ": ".join([first.removeprefix("YAML parse error "), *rest[-1:]])
        raise Refused(f"it is cut off or is not valid YAML ({cause}). {SAVE_AGAIN}") from None
    if any(map(_is_cut_list, documents)):
        raise Refused(f'it is cut off: kubectl ends a list with "kind: List", and this has none. {SAVE_AGAIN}')
    if documents and _ends_inside_a_node(text, documents[-1]):
        raise Refused(CUT)
    return encoded


def _alias_limits(text: str) -> yaml_rs.AliasLimits:
    """The parser's own limit lets aliases nest until it crashes, and copy a long string until memory runs out."""
    longest = max(map(len, text.split("\n"))) if " &" in text else 1
    return yaml_rs.AliasLimits(max_total_replayed_events=min(MAX_ALIASED_VALUES, MAX_YAML_BYTES // longest))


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
    return last.get("kind") == "Node" and "nodeInfo" not in str(last.get("status"))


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
