"""status/published.json: the commit that parquet/ and the DuckDB file have reached, for `status` on any machine."""

import io
from contextlib import suppress

import msgspec

from nodeledger.warehouse.manifest import Manifest
from nodeledger.warehouse.storage import Storage

_NAME = "status/published.json"
PARQUET, DUCKDB, FACTS = "parquet", "duckdb", "facts"
_IN_WORDS = {PARQUET: "parquet/", DUCKDB: "The DuckDB file"}


class _Published(msgspec.Struct):
    generation: int
    failures: dict[str, str | None]
    """For each copy that is kept, why it does not show that commit, or None if it does."""


def record(storage: Storage, generation: int, failures: dict[str, str | None]) -> None:
    if (state := _Published(generation, failures)) != _read(storage):
        storage.put(_NAME, io.BytesIO(msgspec.json.encode(state)))


def why_behind(storage: Storage, manifest: Manifest) -> dict[str, str]:
    """A sentence for each of the facts, parquet/ and the DuckDB file that does not show the manifest's commit."""
    state, found = _read(storage), {FACTS: why_facts_are_behind(manifest)}
    for name, failure in state.failures.items() if state else ():
        if state and state.generation < manifest.generation:
            failure = (
                f'{_IN_WORDS[name]} may be behind: a load is still at work, or was stopped. Run "nodeledger load".'
            )
        found[name] = failure
    return {name: why for name, why in found.items() if why}


def why_facts_are_behind(manifest: Manifest) -> str | None:
    facts, way_out = manifest.facts, 'Our own answers work out what they lack, and "nodeledger load" tries again.'
    if facts.generation != manifest.generation:
        return f"The stored facts are behind commit {manifest.generation}. {way_out}"
    causes = " ".join(f"The stored fact {name} is behind: {each.cause}." for name, each in sorted(facts.behind.items()))
    return causes and f"{causes} {way_out}"


def clear(storage: Storage) -> None:
    storage.delete([_NAME])


def _read(storage: Storage) -> _Published | None:
    with suppress(OSError, msgspec.DecodeError, UnicodeError):
        return msgspec.json.decode(storage.read(_NAME), type=_Published)
    return None
