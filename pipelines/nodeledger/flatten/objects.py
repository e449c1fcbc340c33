"""Objects of any kind in, Arrow tables out. A new kind is a declaration in `schemas/` and an entry here."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import NamedTuple

import polars as pl
import pyarrow as pa

from nodeledger.flatten.content import Json
from nodeledger.flatten.derive import Deriver
from nodeledger.flatten.fields import microseconds, read_text
from nodeledger.flatten.frames import OWNER, to_arrow
from nodeledger.flatten.node_pools import karpenter_row, kubeform_row
from nodeledger.flatten.nodes import Rows, node_rows
from nodeledger.flatten.policy import Policy
from nodeledger.flatten.runtime_classes import runtime_class_row
from nodeledger.tables import tables_of

_FLATTENERS: dict[str, Callable[[Json, Deriver], Rows]] = {
    "Node": node_rows,
    "RuntimeClass": lambda document, _: {"runtime_classes": [runtime_class_row(document)]},
    "ContainerNodePool": lambda document, _: {"node_pools": [kubeform_row(document)]},
    "NodePool": lambda document, _: {"node_pools": [karpenter_row(document)]},
}


class Version(NamedTuple):
    """An object's content from some time on."""

    cluster: str
    uid: str
    content: Json
    """From `content.parse`. Flattening takes it apart."""
    valid_from: datetime


def flatten(kind: str, versions: Iterable[Version], policy: Policy) -> dict[str, pa.Table]:
    """Each table of the kind, in its declared schema."""
    tables, derive = tables_of(kind), Deriver(policy.rules)
    rows: Rows = {table.name: [] for table in tables}
    owners = []
    for owner, version in enumerate(versions):
        metadata = version.content["metadata"]
        name = read_text(metadata.get("name"))[0]
        # A uid that stands in for a missing one is not the document's, and `extra` must say which it is.
        if metadata.get("uid") == version.uid != name and not version.uid.startswith(f"{kind}/"):
            del metadata["uid"]
        if kind == "Node" and isinstance(metadata.get("name"), str):
            del metadata["name"]
        owners.append((version.cluster, version.uid, name, microseconds(version.valid_from), None))
        for table, found in _FLATTENERS[kind](version.content, derive).items():
            for row in found:
                row[OWNER] = owner
            rows[table] += found
    schema = dict.fromkeys(("cluster", tables[0].key, "node_name"), pl.String)
    frame = pl.DataFrame(owners, schema={**schema, "valid_from": pl.Int64, "valid_to": pl.Int64}, orient="row")
    return {table.name: to_arrow(table, rows.pop(table.name), frame) for table in tables}
