"""`scrub` in a custom kind's table, where a column may be one label, or JSON with labels, selectors or taints in it."""

import msgspec

from nodeledger.declaration import Declaration, Field
from nodeledger.flatten.fields import as_json
from nodeledger.flatten.paths import enclosed, parse_path, value_at, within_enclosed
from nodeledger.flatten.policy import REDACTED, KeyFilter
from nodeledger.kind import Json
from nodeledger.load.rewrite import rewrite_rows
from nodeledger.warehouse.transaction import Transaction


def scrub_custom(tx: Transaction, declared: Declaration, keys: KeyFilter) -> int:
    """Returns how many rows changed."""
    fields = [each for each in declared.fields if each.type == "json" or _scrubbed(each, keys, "any") != "any"]

    def changes(row: Json) -> Json:
        return {each.name: _scrubbed(each, keys, row[each.name]) for each in fields if row[each.name] is not None}

    table = tx.registry.tables[declared.table]
    return rewrite_rows(tx, table, [each.name for each in fields], changes) if fields else 0


def _scrubbed(field: Field, keys: KeyFilter, stored: object) -> object:
    """A row does not say which of the column's paths it came from, so each of them counts."""
    value = msgspec.json.decode(str(stored)) if field.type == "json" else stored
    for steps in map(parse_path, field.paths):
        keys.apply_within(document := enclosed(value, steps))
        value = value_at(document, within_enclosed(steps))
    if field.type == "json":
        return None if value is None else as_json(value)
    return None if value == REDACTED and field.type != "text" else value
