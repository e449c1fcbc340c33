"""The kinds and tables of one warehouse or config: the built-in ones, and its custom ones."""

from functools import cache

from nodeledger.declaration import Declarations
from nodeledger.kinds import KINDS
from nodeledger.kinds.custom import custom_kind
from nodeledger.tables import TABLES, Table


class Registry:
    """`registry_of` gives the same one for the same declarations."""

    def __init__(self, custom: Declarations) -> None:
        own = [custom_kind(declared) for declared in custom]
        self.custom = custom
        self.kinds = KINDS | {kind.name: kind for kind in own}
        self.tables = TABLES | {kind.table: kind.root for kind in own}
        self.history, self.append_only = self._with_role("history"), self._with_role("append_only")
        self.of_kinds = self._with_role("history", "append_only")
        """The tables that snapshots fill."""
        self.public = self._with_role("history", "append_only", "ledger", "dated", "plain")

    def _with_role(self, *roles: str) -> dict[str, Table]:
        return {name: table for name, table in self.tables.items() if table.role in roles}


@cache
def registry_of(custom: Declarations) -> Registry:
    return Registry(custom)


def built_in() -> Registry:
    return registry_of(())
