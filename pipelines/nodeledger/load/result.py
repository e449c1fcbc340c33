"""What a load did."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from nodeledger.warehouse.attempt import Attempt
from nodeledger.warehouse.inbox import Reason

Progress = Callable[[int, int], None]
"""Takes the work done and the work in all."""


class MassEnding(NamedTuple):
    """A snapshot that ended more than half of the nodes that its cluster had."""

    cluster: str
    taken_at: datetime
    ended: int
    before: int


@dataclass
class LoadResult:
    loaded: list[Attempt] = field(default_factory=list)
    """The attempts that entered the ledger, failed ones included."""
    repeated: list[Attempt] = field(default_factory=list)
    """Those that were in the ledger already."""
    set_aside: dict[str, Reason] = field(default_factory=dict)
    """The inbox entries that could not be loaded, by name. Each message names its cluster and the way out."""
    early: list[Attempt] = field(default_factory=list)
    """Those that are dated in the future. They wait in the inbox until their time."""
    without_base: list[str] = field(default_factory=list)
    """The entries that hold only a watch's changes since a snapshot that is missing. They wait for it a few minutes."""
    bugs: dict[str, str] = field(default_factory=dict)
    """The entries that met a bug in nodeledger, each with a message. They go on waiting."""
    changed_objects: int = 0
    """How many times an object appeared, changed or went, as far as fingerprints can tell."""
    mass_endings: list[MassEnding] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    are_prices_refused: bool = False
    """The config names a list of prices that could not be read. A warning says why."""

    def add(self, other: "LoadResult") -> None:
        """Take in what became of another group's entries."""
        self.loaded += other.loaded
        self.repeated += other.repeated
        self.set_aside |= other.set_aside
        self.changed_objects += other.changed_objects
        self.mass_endings += other.mass_endings
        self.warnings += other.warnings
