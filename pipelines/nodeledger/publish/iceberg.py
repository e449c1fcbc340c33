"""Publishing a commit as Iceberg tables over copies of the warehouse's files.

PyIceberg runs in a process of its own. Its catalogs have no common timeout, and only a process can be ended in the
middle of a call. Its logs, which may quote the catalog's secrets, go nowhere.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from nodeledger.config import Iceberg
from nodeledger.publish.iceberg_plan import CONNECTED, Answer, Plan, WantedTable
from nodeledger.times import now, parse_age
from nodeledger.warehouse import catalog, iceberg_copies, iceberg_records
from nodeledger.warehouse.facts import facts
from nodeledger.warehouse.iceberg_records import Snapshots
from nodeledger.warehouse.location import Warehouse
from nodeledger.warehouse.manifest import Manifest
from nodeledger.warehouse.retention import GRACE


def publish(warehouse: Warehouse, manifest: Manifest, settings: Iceberg) -> None:
    """Bring the catalog to this commit, or record why that failed."""
    storage = warehouse.storage
    location = str(storage.folder.resolve()) if storage.folder else storage.location
    url = (settings.location or (f"file://{location}" if storage.folder else location)).rstrip("/")
    if url.startswith("az://"):
        cause = "Iceberg's readers do not know az://. Give [iceberg] the warehouse's abfss:// URL as its location."
        return iceberg_records.record_failure(storage, cause)
    stored = list(_tables(manifest))
    try:
        # Here and not in PyIceberg's process, whose timeout a large file could outlast at every try.
        iceberg_copies.make(storage, (file for table in stored for file in table.files))
    except OSError as error:
        return iceberg_records.record_failure(storage, f"copying files to {iceberg_copies.FOLDER} gave {error}.")
    earlier, known = iceberg_records.records(storage), Snapshots()
    for record in (record for record in earlier if record.is_done):
        with suppress(OSError):
            known |= iceberg_records.read(storage, record)
    tables, expire_before = list(map(_over_copies, stored)), now() - parse_age(settings.expire_after)
    plan = Plan(
        settings,
        location,
        url,
        manifest.generation,
        manifest.last_scrub,
        catalog.digest_with(manifest.registry),
        expire_before,
        tables,
        known,
    )

    files = [file.name for table in tables for file in table.files]
    started = iceberg_records.write(storage, manifest.generation, {"next": files}, is_done=False)
    answer, was_connected = _run(plan)
    if answer.failure:
        if not was_connected:  # However long a catalog is down, only the files that it already names are kept.
            storage.delete([started])
        return iceberg_records.record_failure(storage, answer.failure)
    iceberg_records.write(storage, manifest.generation, answer.snapshots, is_done=True)
    # A recent record that is only started may be that of another loader, still at work.
    over = (r for r in earlier if r.is_done or r.generation < manifest.last_scrub or now() - r.written_at > GRACE)
    return iceberg_records.clear(storage, [started, *(record.name for record in over)])


def _tables(manifest: Manifest) -> Iterator[WantedTable]:
    for name, (table, is_whole) in catalog.relations(manifest.registry).items():
        if is_whole:
            docs = {column.name: column.doc for column in table.columns}
            yield WantedTable(name, catalog.relation_doc(table, is_whole), docs, manifest.files[table.name])
    for name, fact in facts().items():
        if files := manifest.files.get(name):
            yield WantedTable(name, fact.doc, catalog.usual_docs() | fact.column_docs, files)


def _over_copies(table: WantedTable) -> WantedTable:
    files = [replace(file, name=iceberg_copies.name_of(file.name)) for file in table.files]
    return replace(table, files=files)


def _run(plan: Plan) -> tuple[Answer, bool]:
    # -P keeps the working directory, which may hold anything, off the module path.
    command = [sys.executable, "-P", "-m", "nodeledger.publish.iceberg_process"]
    done = subprocess.run(command, input=msgspec.json.encode(plan), capture_output=True, check=False)
    try:
        answer = msgspec.json.decode(done.stdout.removeprefix(CONNECTED), type=Answer)
    except msgspec.DecodeError:
        is_late = b"Timeout (" in done.stderr
        failure = f"PyIceberg ended with status {done.returncode}."
        answer = Answer(failure=f"there was no answer within {plan.settings.timeout:g} s." if is_late else failure)
    return answer, done.stdout.startswith(CONNECTED)
