"""A large table's open rows are divided among files by cluster, so that a load rewrites only its own clusters' files.

Each current file says with which cluster name it starts, and holds those from there to where the next one starts.
Several files that start with the same name are *segments* of one partition, and each has all the rows of some objects.
"""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from nodeledger.warehouse.engine import literal
from nodeledger.warehouse.manifest import DataFile

MAX_BYTES = 1 << 20
"""A larger file is divided, unless it holds one cluster."""


class Partition(NamedTuple):
    first: str
    following: str | None
    """Where the next partition starts."""
    files: list[DataFile]

    def holds(self) -> str:
        """The condition that a row belongs here."""
        below = "" if self.following is None else f" and cluster < {literal(self.following)}"
        return f"cluster >= {literal(self.first)}{below}"

    def has(self, cluster: str) -> bool:
        return self.first <= cluster and (self.following is None or cluster < self.following)

    def cut_to(self, other: "Partition") -> "Partition":
        """Its files, for only those of its clusters that the other has too."""
        ends = [name for name in (self.following, other.following) if name is not None]
        return Partition(max(self.first, other.first), min(ends, default=None), self.files)

    def less(self, others: Iterable["Partition"]) -> list["Partition"]:
        """Its files, for each stretch of its clusters that none of the others has. They overlap it, and no other."""
        ordered = sorted(others, key=lambda other: other.first)
        firsts = [self.first, *(other.following for other in ordered)]
        ends = [*(other.first for other in ordered), self.following]
        return [
            Partition(first, end, self.files)
            for first, end in zip(firsts, ends, strict=True)
            if first is not None and (end is None or first < end)
        ]


EVERY_CLUSTER = Partition("", None, [])


def partitions(current: Sequence[DataFile], clusters: Collection[str] | None = None) -> list[Partition]:
    """Those that hold any of these clusters, or would. There is always one, since a query needs a file's schema."""
    firsts = sorted({"", *(file.first_cluster for file in current)})
    found = [
        Partition(first, following, [file for file in current if file.first_cluster == first])
        for first, following in zip(firsts, [*firsts[1:], None], strict=True)
    ]
    if clusters is None:
        return found
    return [found[place] for place in sorted({bisect_right(firsts, name) - 1 for name in clusters} or {0})]


def divide(file: DataFile, rows_by_cluster: Iterable[tuple[str, int]]) -> list[Partition]:
    """Parts of about half the largest size, so that they have room to grow. They have no files yet."""
    most, firsts, held = file.rows * MAX_BYTES / 2 / file.size, [file.first_cluster], 0
    for cluster, rows in sorted(rows_by_cluster):
        if held and held + rows > most:
            firsts.append(cluster)
            held = 0
        held += rows
    return [Partition(first, following, []) for first, following in zip(firsts, [*firsts[1:], None], strict=True)]
