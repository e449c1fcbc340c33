"""Objects of any kind in, Arrow tables out."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING

import polars as pl

from nodeledger.flatten.derive import Deriver
from nodeledger.flatten.fields import declared_rows, microseconds, read_text
from nodeledger.flatten.frames import to_frame
from nodeledger.flatten.policy import Policy
from nodeledger.kind import MISFITS, Json, Kind, Rows

if TYPE_CHECKING:
    import pyarrow as pa

_TIME = pl.Datetime("us", "UTC")


class Flattener:
    """Gathers versions of objects of one kind, and gives them as tables."""

    def __init__(self, kind: Kind, policy: Policy) -> None:
        self._kind, self._derive = kind, Deriver(policy.rules)
        self._owners: list[tuple[str, str, str | None, int, None]] = []
        self._rows: Rows = defaultdict(list)
        self._counts: dict[str, list[int]] = defaultdict(list)

    def warnings(self) -> list[str]:
        """One for each cluster and column that had a value of the wrong type. No value is quoted."""
        found, misfits = dict[tuple[str, str, str], str | None](), iter(self._rows[MISFITS])
        for (cluster, _, name, *_), count in zip(self._owners, self._counts[MISFITS], strict=False):
            for misfit in islice(misfits, count):
                found.setdefault((cluster, misfit["column"], misfit["type"]), name)
        return [
            f'{cluster}: the column {column} of {self._kind.table} is NULL where the value is no "{kind}", '
            f'as in the {self._kind.name} "{name}". Check its path and type in the config.'
            for (cluster, column, kind), name in found.items()
        ]

    def add(self, cluster: str, uid: str, content: Json, time: datetime) -> None:
        """`content` is from `content.parse`, and is taken apart."""
        kind, metadata = self._kind, content["metadata"]
        name = read_text(metadata.get("name"))[0]
        # A uid that stands in for a missing one is not the document's, and `extra` must say which it is.
        if metadata.get("uid") == uid != name and not uid.startswith(f"{kind.name}/"):
            del metadata["uid"]
        if kind.root.name_column and isinstance(metadata.get("name"), str):
            del metadata["name"]
        self._owners.append((cluster, uid, name, microseconds(time), None))
        for table, rows in (kind.rows(content, self._derive) if kind.rows else declared_rows(kind, content)).items():
            self._rows[table] += rows
            self._counts[table].append(len(rows))

    def tables(self) -> Iterator[tuple[str, "pa.Table"]]:
        """Each table of the kind. Its schema is the declared one, but for how Arrow lays out text and lists."""
        frames = dict(self.frames())
        for table in self._kind.tables:
            if table.name in frames:
                yield table.name, frames[table.name].to_arrow(compat_level=pl.CompatLevel.newest())
            else:
                yield table.name, table.arrow_schema().empty_table()

    def frames(self) -> Iterator[tuple[str, pl.DataFrame]]:
        """Those that have rows."""
        root = self._kind.root
        texts = dict.fromkeys(("cluster", root.key, root.name_column or "_name"), pl.String)
        owners = pl.DataFrame(self._owners, {**texts, root.start_column: _TIME, "valid_to": _TIME}, orient="row")
        for table in self._kind.tables:
            if rows := self._rows[table.name]:
                yield table.name, to_frame(self._kind, table, rows, self._counts[table.name], owners)
