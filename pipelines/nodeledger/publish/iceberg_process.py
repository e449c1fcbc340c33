"""The process that talks to the Iceberg catalog. It reads a plan on stdin, and writes its answer on stdout."""

import faulthandler
import os
import sys
from collections.abc import Iterator
from typing import IO, Any

import msgspec

from nodeledger.errors import NodeledgerError
from nodeledger.publish.iceberg_plan import CONNECTED, Answer, Plan
from nodeledger.warehouse.iceberg_records import Snapshots


def carry_out(plan: Plan, output: IO[bytes]) -> Answer:
    def note_progress() -> None:
        """Unless this is called again in time, the process ends, even within a call or with its parent gone."""
        faulthandler.dump_traceback_later(plan.settings.timeout, exit=True)

    step, snapshots = "connecting", Snapshots()
    refusal: str | None = None
    try:
        from pyiceberg.catalog import load_catalog

        from nodeledger.publish.iceberg_tables import Misplaced, Publisher

        note_progress()
        properties = _properties(plan.settings.catalog)
        catalog = load_catalog(properties.pop("name", "default"), **properties)
        # A role may be allowed to use a namespace, and not to create one.
        if not catalog.namespace_exists(plan.settings.namespace):
            catalog.create_namespace_if_not_exists(plan.settings.namespace)
        output.write(CONNECTED)
        output.flush()
        publisher = Publisher(catalog, plan, note_progress)
        for table in plan.tables:
            step = f"publishing {table.name}"
            try:
                snapshots |= publisher.publish(table)
            except Misplaced as error:  # The tables that follow may be as dangerous.
                refusal = refusal or str(error)
    except NodeledgerError as error:
        return Answer(failure=str(error))
    except Exception as error:
        return Answer(failure=f"{step} gave {_without_secrets(error)}")
    return Answer(snapshots, refusal)


def _properties(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML reads a bare `s3.region` as a table. PyIceberg wants dotted names and text, and a table only for `auth`."""
    found: dict[str, Any] = {}
    for key, value in table.items():
        if prefix + key == "auth":
            found[key] = value
        elif isinstance(value, dict):
            found |= _properties(value, f"{prefix}{key}.")
        else:
            found[prefix + key] = str(value).lower() if isinstance(value, bool) else str(value)
    return found


def _without_secrets(error: BaseException) -> str:
    """An error's text may quote any part of a URL, a token or a server's answer, so only its type is given."""
    chain = list(_causes(error))
    details = [type(error).__name__]
    for cause in chain:
        if isinstance(cause, ModuleNotFoundError):
            return f"no module named {cause.name}. Install nodeledger[iceberg], and any driver that the catalog needs."
        if isinstance(cause, OSError) and isinstance(cause.errno, int) and cause.errno > 0:
            details.append(os.strerror(cause.errno))
        if isinstance(status := getattr(getattr(cause, "response", None), "status_code", None), int):
            details.append(f"HTTP {status}")
        if isinstance(name := getattr(cause, "sqlite_errorname", None), str):
            details.append(name)
    details.append(type(chain[-1]).__name__)
    return f"{', '.join(dict.fromkeys(details))}. Its text is left out, since it may hold a secret."


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen: list[BaseException] = []
    while error is not None and error not in seen:
        yield error
        seen.append(error)
        error = error.__cause__ or error.__context__


def main() -> None:
    with os.fdopen(os.dup(1), "wb") as output:
        os.dup2(2, 1)  # What a library prints is no part of the answer.
        output.write(msgspec.json.encode(carry_out(msgspec.json.decode(sys.stdin.buffer.read(), type=Plan), output)))


if __name__ == "__main__":
    main()
