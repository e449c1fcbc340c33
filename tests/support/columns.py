"""An earlier release, as far as its columns go."""

from contextlib import ExitStack
from unittest import mock

import msgspec

from nodeledger import registry, tables
from nodeledger.flatten import fields
from nodeledger.warehouse import catalog


def without_column(missing):
    """Until the stack is closed, each of these tables lacks the column that it is mapped to."""
    stack = ExitStack()
    stack.callback(_clear_caches)
    for name, column in missing.items():
        table = tables.TABLES[name]
        older = msgspec.structs.replace(table, columns=tuple(c for c in table.columns if c.name != column))
        stack.enter_context(mock.patch.dict(tables.TABLES, {name: older}))
    _clear_caches()
    return stack


def _clear_caches():
    for cached in (registry.registry_of, catalog.digest, fields._homes, fields._element_reader):
        cached.cache_clear()
