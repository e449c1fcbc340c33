"""The daily work: applying the retention, the checks of `verify`, and reading the advisories again."""

from collections.abc import Iterable, Iterator
from datetime import timedelta

import dagster as dg

from nodeledger.maintain.verify import CHECKS, verify
from nodeledger.orchestration.resources import POOL, NodeledgerResource
from nodeledger.package_data import names_in, read_header, statement
from nodeledger.times import now, rfc3339

_FINDS = {
    "files": "Files that are missing or damaged. The other checks pass over their tables.",
    "facts": "Stored facts that differ from what the history gives.",
    "mirror": "Folders of parquet/ that differ from the manifest.",
    **{name: read_header(statement(f"load/verify/{name}"))[0] for name in names_in("sql", "load/verify")},
}


def warehouse_asset(key: dg.AssetKey, group: str, tables: Iterable[dg.AssetKey]) -> dg.AssetsDefinition:
    @dg.asset(key=key, group_name=group, deps=tables, pool=POOL)
    def warehouse(context: dg.AssetExecutionContext, nodeledger: NodeledgerResource) -> dg.MaterializeResult[None]:
        """The stored files as a whole: swept, and pruned if the config sets retention_days."""
        from nodeledger.load.run import load_inbox
        from nodeledger.maintain.prune import prune

        with nodeledger.open() as (store, config):
            if config.retention_days:
                outcome = prune(store, now() - timedelta(days=config.retention_days), config=config)
                warnings = outcome.warnings
                if outcome.before:
                    context.log.info(f"Pruned the versions that ended before {rfc3339(outcome.before)}.")
            else:
                warnings = load_inbox(store, config).warnings
            sizes = [file.size for files in store.manifest().files.values() for file in files]
        for warning in warnings:
            context.log.warning(warning)
        return dg.MaterializeResult(metadata={"files": len(sizes), "bytes": sum(sizes)})

    return warehouse


def advisories_asset(key: dg.AssetKey, group: str) -> dg.AssetsDefinition:
    @dg.asset(key=key, group_name=group, pool=POOL)
    def advisories(context: dg.AssetExecutionContext, nodeledger: NodeledgerResource) -> dg.MaterializeResult[None]:
        """The sources that the config lists under advisories, read again. What cannot be read is a warning."""
        from nodeledger.jobs.advisories import import_advisories

        with nodeledger.open() as (store, config):
            result = import_advisories((), store, config=config)
        for warning in (*result.warnings, *(f"skipped {problem}" for problem in result.skipped)):
            context.log.warning(warning)
        return dg.MaterializeResult(metadata={**result.counts, "skipped": len(result.skipped)})

    return advisories


def warehouse_checks(key: dg.AssetKey) -> dg.AssetChecksDefinition:
    """They only read, so they stay out of the loader's pool. Being blocking makes damage fail the run."""
    specs = [dg.AssetCheckSpec(name, asset=key, description=f"Finds: {_FINDS[name]}", blocking=True) for name in CHECKS]

    @dg.multi_asset_check(specs=specs)
    def verify_warehouse(nodeledger: NodeledgerResource) -> Iterator[dg.AssetCheckResult]:
        with nodeledger.open() as (warehouse, _):
            findings = verify(warehouse)
        for name in CHECKS:
            problems = [f"{finding.table}: {finding.problem}" for finding in findings if finding.check == name]
            yield dg.AssetCheckResult(check_name=name, passed=not problems, metadata={"problems": problems})

    return verify_warehouse
