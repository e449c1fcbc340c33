"""Bringing a warehouse to this release's format, tables and columns, within the commit of whatever writes first."""

from collections.abc import Iterable
from copy import copy
from functools import partial

from nodeledger.declaration import Declaration, merged
from nodeledger.errors import NodeledgerError, UsageError
from nodeledger.flatten.derive import INPUTS, Deriver
from nodeledger.flatten.fields import take_from_extra
from nodeledger.flatten.policy import secret_keys
from nodeledger.flatten.redaction import Redactor
from nodeledger.flatten.rules import built_in_rules, format_1_gpu_rules
from nodeledger.kind import Json
from nodeledger.load import months
from nodeledger.load.rewrite import rewrite_rows
from nodeledger.package_data import schema_data
from nodeledger.tables import Table
from nodeledger.warehouse.manifest import FORMAT, Manifest
from nodeledger.warehouse.stored import with_declared_columns
from nodeledger.warehouse.transaction import Transaction


def migrate(tx: Transaction) -> list[str]:
    """Returns what to tell the user once the transaction is committed."""
    base, manifest = tx.base, tx.manifest
    manifest.format = FORMAT
    if base.format == 1:
        manifest.user_rules = max(0, len(base.rules) - schema_data("format_1")["built_in_rules"])
        manifest.rules = [*base.rules, *format_1_gpu_rules()]
    _align(tx, base)
    if base.format == FORMAT:
        return []
    return [
        f"{tx.warehouse} was migrated from format {base.format} to {FORMAT}, which earlier releases cannot read. It "
        'keeps its rules for the derived columns until "nodeledger rederive". CHANGELOG.md has the other upgrade steps.'
    ]


def adopt_kinds(tx: Transaction, given: Iterable[Declaration], *, is_newer: bool = True) -> None:
    """Add custom kinds, and columns of them. Raises UsageError, and changes nothing, if one conflicts."""
    before = copy(tx.manifest)
    tx.manifest.custom_kinds = merged(before.custom_kinds, given, is_newer=is_newer)
    if tx.manifest.custom_kinds != before.custom_kinds:
        _align(tx, before)


def _align(tx: Transaction, before: Manifest) -> None:
    """Give the warehouse each table and column that is declared."""
    tables = tx.registry.tables
    tx.manifest.columns = before.columns | {name: table.names for name, table in tables.items()}
    for name, table in tables.items():
        if name not in tx.manifest.files:
            tx.empty(name)
        elif before.columns_of(name) != table.names:
            tx.including_undoable(name, partial(add_columns, tx, table, before.columns_of(name)))
        if table.role == "dated":
            months.divide(tx, table)
    if before.generation and tx.manifest.columns != before.columns:
        tx.mark_correction()


def is_migrated(manifest: Manifest) -> bool:
    """Whether it has this release's format and columns, or nothing yet."""
    has_columns = all(manifest.columns_of(name) == table.names for name, table in manifest.registry.tables.items())
    return not manifest.generation or (manifest.format == FORMAT and has_columns)


def is_declared(manifest: Manifest, given: Iterable[Declaration | None], *, is_newer: bool = True) -> bool:
    """Whether `adopt_kinds` has nothing to do. Only a commit can do it."""
    try:
        return merged(manifest.custom_kinds, set(filter(None, given)), is_newer=is_newer) == manifest.custom_kinds
    except UsageError:
        return False


def redact_inbox(tx: Transaction) -> list[str]:
    """Earlier releases wrote secrets to the inbox, where some entries stay. Returns those that cannot be read."""
    return tx.warehouse.inbox.redact_stored(Redactor(secret_keys(tx.manifest.settings.keys, tx.manifest.scrubbed)))


def add_columns(tx: Transaction, table: Table, had: list[str]) -> None:
    """Rewrite a table whose files have the columns `had`, filling the new ones from what is stored."""
    if unknown := [name for name in had if name not in table.names]:
        raise NodeledgerError(
            f"{tx.warehouse}: {table.name} has the column {unknown[0]}, which this release does not know and would "
            "drop. Upgrade nodeledger."
        )
    tx.rewrite(tx.connection, table.name, tx.manifest.files[table.name], with_declared_columns(table, had, "from file"))
    new = [column for column in table.columns if column.name not in had]
    moved = [column for column in new if column.path and not column.fill]
    derived = [column.name for column in new if column.derived]
    # The other columns keep the rules that their rows were derived by.
    rules = tx.manifest.rules
    tx.manifest.rules = rules + [rule for rule in built_in_rules() if rule.column in derived and rule not in rules]
    derive = Deriver(tx.manifest.rules)

    def filled(row: Json) -> Json:
        found = derive(row) if derived else {}
        return {name: found[name] for name in derived} | (take_from_extra(moved, row) if moved else {})

    if read := [*(INPUTS if derived else []), *(["extra"] if moved else [])]:
        rewrite_rows(tx, table, list(dict.fromkeys([*read, *(column.name for column in new)])), filled)
    if any(not (column.path or column.derived or column.fill) for column in new):
        # Only flattening can fill such a column, and an object whose fingerprint is known is not flattened.
        tx.empty("fingerprints")
