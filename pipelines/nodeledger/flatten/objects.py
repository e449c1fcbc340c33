"""Objects of any kind in, Arrow tables out. A new kind is a declaration in `schemas/` and an entry here."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime

import polars as pl
import pyarrow as pa

from nodeledger.flatten.content import Json
from nodeledger.flatten.derive import Deriver
from nodeledger.flatten.fields import microseconds, read_text
from nodeledger.flatten.frames import to_arrow
from nodeledger.flatten.node_pools import karpenter_row, kubeform_row
from nodeledger.flatten.nodes import Rows, node_rows
from nodeledger.flatten.policy import Policy
from nodeledger.flatten.runtime_classes import runtime_class_row
from nodeledger.tables import tables_of

_TIME = pl.Datetime("us", "UTC")
_FLATTENERS: dict[str, Callable[[Json, Deriver], Rows]] = {
    "Node": node_rows,
    "RuntimeClass": lambda document, _: {"runtime_classes": [runtime_class_row(document)]},
    "ContainerNodePool": lambda document, _: {"node_pools": [kubeform_row(document)]},
    "NodePool": lambda document, _: {"node_pools": [karpenter_row(document)]},
}


class Flattener:
    """Gathers versions of objects of one kind, and gives them as tables."""

    def __init__(self, kind: str, policy: Policy) -> None:
        self._kind, self._derive = kind, Deriver(policy.rules)
        self._owners: list[tuple[str, str, str | None, int, None]] = []
        self._rows: Rows = defaultdict(list)
        self._counts: dict[str, list[int]] = defaultdict(list)

    def add(self, cluster: str, uid: str, content: Json, valid_from: datetime) -> None:
        """`content` is from `content.parse`, and is taken apart."""
        metadata = content["metadata"]
        name = read_text(metadata.get("name"))[0]
        # A uid that stands in for a missing one is not the document's, and `extra` must say which it is.
        if metadata.get("uid") == uid != name and not uid.startswith(f"{self._kind}/"):
            del metadata["uid"]
        if self._kind == "Node" and isinstance(metadata.get("name"), str):
            del metadata["name"]
        self._owners.append((cluster, uid, name, microseconds(valid_from), None))
        for table, rows in _FLATTENERS[self._kind](content, self._derive).items():
            self._rows[table] += rows
            self._counts[table].append(len(rows))

    def tables(self) -> Iterator[tuple[str, pa.Table]]:
        """Each table of the kind. Its schema is the declared one, but for how Arrow lays out text and lists."""
        tables = tables_of(self._kind)
        texts = dict.fromkeys(("cluster", tables[0].key, "node_name"), pl.String)
        owners = pl.DataFrame(self._owners, {**texts, "valid_from": _TIME, "valid_to": _TIME}, orient="row")
        for table in tables:
            yield table.name, to_arrow(table, self._rows[table.name], self._counts[table.name], owners)
