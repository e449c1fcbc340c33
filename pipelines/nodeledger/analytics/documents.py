"""Objects as they were, as Kubernetes documents. The macros `<table>_documents` do the rebuilding."""

import json
import re
from datetime import datetime
from typing import Any

from nodeledger.analytics.connection import Reader
from nodeledger.tables import KINDS

END_OF_TIME = "9999-12-31"
# Readers disagree on which bare words are numbers, times or booleans, so only what none of them converts goes bare.
_BARE = re.compile(
    r"(?!(?:y|n|yes|no|on|off|true|false|null|nan|inf|e\d+)$)[a-z][\w./@:+ -]*", re.IGNORECASE | re.ASCII
)


def documents_at(
    reader: Reader, kind: str, cluster: str, at: datetime | None = None, name: str | None = None
) -> list[dict[str, Any]]:
    """The objects of a kind's table, by name. With no time, the latest known."""
    query = f"select document from {KINDS[kind].table}_documents($at) where cluster = $cluster"
    parameters = {"at": at or END_OF_TIME, "cluster": cluster}
    if name is not None:
        query, parameters = f"{query} and name = $name", parameters | {"name": name}
    found = reader.query(f"{query} order by name, document::varchar", parameters).fetchall()
    return [json.loads(text, object_pairs_hook=lambda pairs: dict(sorted(pairs))) for (text,) in found]


def as_list(documents: list[dict[str, Any]]) -> dict[str, Any]:
    """As kubectl has it, with `kind` after the items, so that a cut file shows."""
    return {"apiVersion": "v1", "items": documents, "kind": "List", "metadata": {"resourceVersion": ""}}


def as_yaml(document: dict[str, Any]) -> str:
    import yaml

    class Dumper(yaml.CSafeDumper):  # type: ignore[misc]
        def represent_text(self, text: str) -> Any:
            return self.represent_scalar("tag:yaml.org,2002:str", text, style=None if _BARE.fullmatch(text) else '"')

    Dumper.add_representer(str, Dumper.represent_text)
    return str(yaml.dump(document, Dumper=Dumper, width=1 << 30))
