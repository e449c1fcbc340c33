"""The table `_sync`: whose copy this is, and how far it has come. It changes in the same transaction as the rows."""

from datetime import datetime

import msgspec
from msgspec import Struct, field

from nodeledger.errors import NodeledgerError
from nodeledger.package_data import statement
from nodeledger.postgres.database import Database
from nodeledger.postgres.values import Columns
from nodeledger.warehouse.engine import identifier, literal, timestamp
from nodeledger.warehouse.facts import BEGINNING, Group
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.manifest import DataFile, Manifest

TABLE = "_sync"
_COLUMNS = ["warehouse", "commit", "committed_at", "synced_at", "state"]


class Copied(Struct):
    """One table of the copy."""

    columns: Columns
    keyed_by: str = ""
    """A digest of how its rows were made. With another, the table is filled again."""
    files: list[DataFile] = field(default_factory=list)
    """Those that the warehouse had then."""
    cursor: int = 0
    """For a history table, where the change feed goes on."""
    stored_until: list[Group] = field(default_factory=list)
    """For a fact, how far its rows came from those files."""
    views: str = ""
    """A digest of the view and the function that were made over it."""
    comments: str = ""


class State(Struct):
    warehouse: str = ""
    manifest: str = ""
    """A digest of the manifest that was copied, and of the release's catalog."""
    last_scrub: int = 0
    as_of: datetime = BEGINNING
    """What `now()` was in the facts."""
    holds_until: datetime = BEGINNING
    """When the clock alone next changes a row."""
    tables: dict[str, Copied] = field(default_factory=dict)


def objects_in(database: Database) -> dict[str, list[str]]:
    """All that the schema holds, whoever made it: each relation with its columns in order, and each function."""
    found = database.records(statement("postgres/objects").format(schema=literal(database.schema)))
    return {each["name"]: each["columns"] for each in found}


def read_state(database: Database, objects: dict[str, list[str]]) -> State | None:
    if TABLE not in objects:
        return None
    rows = database.records(f"select state from {database.name(TABLE)}") if objects[TABLE] == _COLUMNS else []
    try:
        return msgspec.json.decode(rows[0]["state"] if len(rows) == 1 else "", type=State)
    except msgspec.DecodeError:
        raise NodeledgerError(
            f"{database.name(TABLE)} is not as sync left it, so the schema is left alone. Drop the copy's tables, or "
            "name another --schema."
        ) from None


def owner(database: Database, state: State, warehouse: Warehouse, manifest: Manifest) -> str:
    """What the copy knows this warehouse by. Until its first commit in format 3, that is only where it lies."""
    place = f"at {warehouse.storage.folder.resolve() if warehouse.storage.folder else warehouse}"
    if state.warehouse not in ("", manifest.id, place):
        raise NodeledgerError(
            f"the schema {identifier(database.schema)} holds the copy of another warehouse than {warehouse}, so it is "
            "left alone. Name another --schema, or drop that one."
        )
    return manifest.id or place


def create_state(database: Database) -> None:
    # Even "if not exists" needs the right to create schemas.
    if not database.records(f"select 1 as found from pg_namespace where nspname = {literal(database.schema)}"):
        database.execute(f"create schema {identifier(database.schema)}")
    database.execute(statement("postgres/state").format(table=database.name(TABLE)))


def write_state(database: Database, state: State, manifest: Manifest | None = None) -> None:
    """With a manifest, the copy now equals that commit."""
    values = {"warehouse": literal(state.warehouse), "state": literal(msgspec.json.encode(state).decode())}
    if manifest:
        committed_at = timestamp(manifest.committed_at) if manifest.committed_at else "null"
        values |= {"commit": f"{manifest.generation:d}", "committed_at": committed_at, "synced_at": "clock_timestamp()"}
    changes = ", ".join(f"{identifier(name)} = {value}" for name, value in values.items())
    database.execute(f"update {database.name(TABLE)} set {changes}")
