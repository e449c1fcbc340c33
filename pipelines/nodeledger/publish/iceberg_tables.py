"""Making one Iceberg table show a commit: its columns, its files and its old snapshots, in one catalog change."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import pairwise

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog import Catalog, MetastoreCatalog
from pyiceberg.exceptions import CommitFailedException, NoSuchTableError, TableAlreadyExistsError
from pyiceberg.io.pyarrow import (
    compute_statistics_plan,
    data_file_statistics_from_parquet_metadata,
    parquet_path_to_id_mapping,
)
from pyiceberg.manifest import DataFile as IcebergFile
from pyiceberg.manifest import DataFileContent, FileFormat
from pyiceberg.table import Table, TableProperties, Transaction
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.snapshots import Snapshot
from pyiceberg.table.update.snapshot import ExpireSnapshots, ManageSnapshots
from pyiceberg.typedef import Record

from nodeledger.errors import NodeledgerError
from nodeledger.publish.iceberg_places import overlapped
from nodeledger.publish.iceberg_plan import Plan, WantedTable
from nodeledger.warehouse.iceberg_records import Snapshots
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.manifest import DataFile

_TRIES = 4
_WAREHOUSE, _COMMIT, _SCRUB, _SCHEMA = (f"nodeledger.{name}" for name in ("warehouse", "commit", "scrub", "schema"))
_NAMES_COPIES = "nodeledger.names-copies"
_PROPERTIES = {
    _NAMES_COPIES: "true",
    # The loader deletes old files. An engine's clean-up would not know which of them a later commit names again.
    "gc.enabled": "false",
    # A retry would be made from what the table held before. `publish` starts again instead.
    "commit.retry.num-retries": "0",
    "write.metadata.delete-after-commit.enabled": "true",
    "write.metadata.previous-versions-max": "10",
    # A column's lowest and highest text would outlast a scrub in the metadata. Only the cluster and times have them.
    "write.metadata.metrics.default": "counts",
}


class Misplaced(NodeledgerError):
    """The catalog puts a table where deleting its folder would harm the warehouse."""


class Publisher:
    def __init__(self, catalog: Catalog, plan: Plan, note_progress: Callable[[], None]) -> None:
        self._catalog, self._plan, self._note_progress = catalog, plan, note_progress
        self._warehouse = Warehouse(plan.warehouse)

    def publish(self, wanted: WantedTable) -> Snapshots:
        """Returns the table's live snapshots."""
        for _ in range(_TRIES - 1):
            with suppress(CommitFailedException, TableAlreadyExistsError):  # Another loader was first.
                return self._publish(wanted)
        return self._publish(wanted)

    def _publish(self, wanted: WantedTable) -> Snapshots:
        self._note_progress()
        plan, table = self._plan, self._table(wanted)
        is_overtaken = int(table.properties.get(_COMMIT, 0)) > plan.generation
        # A table may also be ahead because the warehouse was restored, and must then go back with it.
        if not (is_overtaken and self._warehouse.manifest().generation > plan.generation):
            self._update(table, wanted)
        return {str(snapshot.snapshot_id): self._names(table, snapshot) for snapshot in table.snapshots()}

    def _table(self, wanted: WantedTable) -> Table:
        plan, name = self._plan, f"{self._plan.settings.namespace}.{wanted.name}"
        try:
            table = self._catalog.load_table(name)
        except NoSuchTableError:
            properties = _PROPERTIES | {_WAREHOUSE: plan.url, _SCRUB: str(plan.last_scrub)}
            schema = self._schema(wanted)
            if isinstance(self._catalog, MetastoreCatalog):  # Not every REST catalog can say this beforehand.
                self._check_place(name, self._catalog.create_table_transaction(name, schema).table_metadata.location)
            table = self._catalog.create_table(name, schema, properties=properties)
        if table.properties.get(_WAREHOUSE) != plan.url:
            way_out = "drop the tables"
            if _WAREHOUSE in table.properties and _NAMES_COPIES not in table.properties:
                way_out = "unregister the tables. Release 0.2.0 made them, and a purge would delete that other data/"
            raise NodeledgerError(
                f"the table {name} is not of the warehouse at {plan.url}, so it was left alone. Choose another "
                f"namespace or, if the warehouse has moved, {way_out}."
            )
        try:
            self._check_place(name, table.location())
        except Misplaced:
            self._catalog.drop_table(name)  # This deletes no file, as the next drop might.
            raise
        return table

    def _check_place(self, name: str, location: str) -> None:
        if folder := overlapped(location, self._plan.url, self._plan.warehouse):
            raise Misplaced(
                f"the table {name} is left out of the catalog, because its folder would overlap the warehouse's "
                f"{folder}, which dropping it could delete. Give the catalog or the namespace another place."
            )

    def _update(self, table: Table, wanted: WantedTable) -> None:
        plan, before = self._plan, table.snapshots()
        is_scrubbed = table.properties.get(_SCRUB) != str(plan.last_scrub)
        # A purge also deletes the files that a snapshot lists as deleted, so the new one must have no parent.
        starts_again = is_scrubbed or self._may_name_data(table)
        parent = None if starts_again else table.current_snapshot()
        files = {file.name: file for file in wanted.files if file.rows}
        is_changed = files.keys() != set(self._names(table, parent) if parent else ())
        is_redeclared = table.properties.get(_SCHEMA) != plan.schema_digest
        if not (is_changed or is_redeclared or starts_again or self._expired(table.metadata, starts_again)):
            return
        with table.transaction() as transaction:
            if starts_again:
                with ManageSnapshots(transaction) as snapshots:
                    for name in table.refs():
                        snapshots.remove_branch(name)  # It removes a tag too.
            if is_redeclared:
                _set_columns(transaction, self._schema(wanted))
            if is_changed:
                self._set_files(transaction, _files(table, parent) if parent else [], files)
            if expired := self._expired(transaction.table_metadata, starts_again):
                ExpireSnapshots(transaction).by_ids(expired).commit()
            state = {_COMMIT: str(plan.generation), _SCRUB: str(plan.last_scrub), _NAMES_COPIES: "true"}
            transaction.set_properties({"comment": wanted.doc, _SCHEMA: plan.schema_digest, **state})
        self._delete_metadata(table, [snapshot for snapshot in before if snapshot.snapshot_id in expired])

    def _may_name_data(self, table: Table) -> bool:
        """Release 0.2.0 named the files of data/. After a return to it, it did so in tables that have the property."""
        names = (name for snapshot in table.snapshots() for name in self._names(table, snapshot))
        return _NAMES_COPIES not in table.properties or any(name.startswith("data/") for name in names)

    def _set_files(self, transaction: Transaction, old: list[IcebergFile], files: dict[str, DataFile]) -> None:
        """One snapshot drops and adds. `add_files` and a delete would be two, and the first would count rows twice."""
        had = {self._name(file): file for file in old}
        with transaction.update_snapshot({_COMMIT: str(self._plan.generation)}).overwrite() as snapshot:
            for name in had.keys() - files.keys():
                snapshot.delete_data_file(had[name])
            metadata = transaction.table_metadata  # Each look at it makes a deep copy.
            for name in sorted(files.keys() - had.keys()):
                snapshot.append_data_file(self._describe(metadata, files[name]))

    def _describe(self, metadata: TableMetadata, file: DataFile) -> IcebergFile:
        """As `add_files` does, but through the warehouse's own login, which the catalog's may not stand in for."""
        schema = metadata.schema()
        statistics = data_file_statistics_from_parquet_metadata(
            self._footer(file), compute_statistics_plan(schema, metadata.properties), parquet_path_to_id_mapping(schema)
        )
        return IcebergFile.from_args(
            content=DataFileContent.DATA,
            file_path=f"{self._plan.url}/{file.name}",
            file_format=FileFormat.PARQUET,
            partition=Record(),
            file_size_in_bytes=file.size,
            spec_id=metadata.default_spec_id,
            **statistics.to_serialized_dict(),
        )

    def _expired(self, metadata: TableMetadata, starts_again: bool) -> list[int]:
        """A snapshot's age counts from when the next took its place. One that a user has tagged stays."""
        limit = self._plan.expire_before.timestamp() * 1000
        kept = {ref.snapshot_id for ref in metadata.refs.values()}
        ordered = sorted(metadata.snapshots, key=lambda snapshot: snapshot.sequence_number or 0)
        old = ordered if starts_again else [one for one, after in pairwise(ordered) if after.timestamp_ms < limit]
        return [snapshot.snapshot_id for snapshot in old if snapshot.snapshot_id not in kept]

    def _delete_metadata(self, table: Table, expired: list[Snapshot]) -> None:
        """PyIceberg leaves an expired snapshot's own files behind.

        A live snapshot can share one only by way of the first of a line of live snapshots, or of one that is tagged.
        """
        if not expired:
            return
        live, tagged = {s.snapshot_id for s in table.snapshots()}, {ref.snapshot_id for ref in table.refs().values()}
        sharing = [s for s in table.snapshots() if s.parent_snapshot_id not in live or s.snapshot_id in tagged]

        def paths(snapshots: list[Snapshot]) -> Iterable[str]:
            for snapshot in snapshots:
                self._note_progress()
                yield snapshot.manifest_list
                yield from (manifest.manifest_path for manifest in snapshot.manifests(table.io))

        with suppress(FileNotFoundError):
            for path in set(paths(expired)) - set(paths(sharing)):
                self._note_progress()
                table.io.delete(path)

    def _names(self, table: Table, snapshot: Snapshot) -> list[str]:
        known, key = self._plan.known, str(snapshot.snapshot_id)
        if key not in known:
            self._note_progress()
            known[key] = [self._name(file) for file in _files(table, snapshot)]
        return known[key]

    def _name(self, file: IcebergFile) -> str:
        return file.file_path.removeprefix(f"{self._plan.url}/")

    def _schema(self, wanted: WantedTable) -> pa.Schema:
        """All files of a table share one."""
        stored = self._footer(wanted.files[0]).schema.to_arrow_schema()
        return pa.schema(field.with_metadata({"doc": wanted.column_docs[field.name]}) for field in stored)

    def _footer(self, file: DataFile) -> pq.FileMetaData:
        self._note_progress()
        with self._warehouse.storage.open(file.name) as stored:
            return pq.read_metadata(stored)


def _files(table: Table, snapshot: Snapshot) -> list[IcebergFile]:
    manifests = snapshot.manifests(table.io)
    return [entry.data_file for manifest in manifests for entry in manifest.fetch_manifest_entry(table.io)]


def _set_columns(transaction: Transaction, schema: pa.Schema) -> None:
    """The files have no field ids, so readers find each column by its name."""
    with transaction.update_schema() as update:
        update.union_by_name(schema)
        for name in set(transaction.table_metadata.schema().as_arrow().names) - set(schema.names):
            update.delete_column(name)
    if transaction.table_metadata.schema().as_arrow().names != schema.names:
        with transaction.update_schema() as update:
            for name in reversed(schema.names):
                update.move_first(name)
    bounded = (field.name for field in schema if field.name == "cluster" or pa.types.is_temporal(field.type))
    mapping = transaction.table_metadata.schema().name_mapping.model_dump_json()
    properties = {f"write.metadata.metrics.column.{name}": "full" for name in bounded}
    transaction.set_properties(properties | {TableProperties.DEFAULT_NAME_MAPPING: mapping})
