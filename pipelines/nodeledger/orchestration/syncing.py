"""The PostgreSQL copy of the config's [sync], as an asset after the tables."""

from collections.abc import Iterable, Iterator
from typing import Any

import dagster as dg

from nodeledger.errors import NodeledgerError
from nodeledger.orchestration.resources import NodeledgerResource


def postgres_asset(key: dg.AssetKey, group: str, tables: Iterable[dg.AssetKey]) -> dg.AssetsDefinition:
    """It is outside the loader's pool and waits for no other run, so a slow database holds up no load."""
    check = dg.AssetCheckSpec("synced", asset=key, description="The copy has reached the newest commit.")

    @dg.asset(key=key, group_name=group, deps=tables, kinds={"postgres"}, check_specs=[check], output_required=False)
    def postgres_copy(context: dg.AssetExecutionContext, nodeledger: NodeledgerResource) -> Iterator[Any]:
        """The copy in PostgreSQL. A database that is down is a warning, and the next run catches up."""
        if isinstance(outcome := run_sync(context, nodeledger), str):
            yield dg.AssetCheckResult(passed=False, severity=dg.AssetCheckSeverity.WARN, metadata={"cause": outcome})
        else:
            yield dg.MaterializeResult(metadata=outcome)
            yield dg.AssetCheckResult(passed=True)

    return postgres_copy


def run_sync(context: dg.AssetExecutionContext, nodeledger: NodeledgerResource) -> dict[str, int] | str:
    """What the run did, or why it failed."""
    with nodeledger.open() as (warehouse, config):
        try:
            from nodeledger.postgres.run import sync

            result = sync(None, warehouse, config=config, wait=False)
        except NodeledgerError as error:
            context.log.warning(f"The PostgreSQL copy is behind. {error}")
            return str(error)
    for warning in result.warnings:
        context.log.warning(warning)
    return {"commit": result.commit, "added": result.added, "removed": result.removed}
