"""The fleet's checks, as asset checks on `nodes`."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from nodeledger.checks import run
from nodeledger.checks.declared import checks_in_force
from nodeledger.config import Config
from nodeledger.errors import UsageError
from nodeledger.orchestration.resources import POOL, NodeledgerResource

_MOST_LISTED = 100


def fleet_checks(nodes: dg.AssetKey, config: Config) -> list[dg.AssetChecksDefinition]:
    """One step runs them all, so that there is one message. None is blocking: a finding is no fault of the data."""
    checks = checks_in_force(config)
    declared = {check.identifier: check for check in checks}
    if clashing := [check.name for check in checks if declared[check.identifier] is not check]:
        raise UsageError(f'In Dagster, the check "{clashing[0]}" would have the name of another. Rename it.')
    if not declared:
        return []
    specs = [dg.AssetCheckSpec(name, asset=nodes, description=check.about) for name, check in declared.items()]

    @dg.multi_asset_check(specs=specs, can_subset=True, pool=POOL)
    def check_fleet(context: dg.AssetCheckExecutionContext, nodeledger: NodeledgerResource) -> Iterator[Any]:
        chosen = [declared[key.name] for key in context.selected_asset_check_keys]
        result = run_checks(context, nodeledger, [] if len(chosen) == len(declared) else [each.name for each in chosen])
        verdicts = {verdict.check.name: verdict for verdict in result.verdicts}
        gone = {"": "the check is no longer in the config, so reload the definitions"}
        for check in chosen:
            verdict = verdicts.get(check.name, run.Verdict(check, untold=gone))
            yield _as_result(nodes, verdict, result.status if not result.clusters else verdict.status)
        if result.errors:
            raise dg.Failure(" ".join(result.errors), allow_retries=False)

    return [check_fleet]


def run_checks(context: Any, nodeledger: NodeledgerResource, names: Sequence[str] = ()) -> run.CheckResult:
    with nodeledger.open() as (warehouse, config):
        result = run.check(warehouse, names, config=config)
    for warning in result.warnings:
        context.log.warning(warning)
    for error in (*result.errors, *(f"{each.check.name}: {each.error}" for each in result.verdicts if each.error)):
        context.log.error(error)
    return result


def _as_result(nodes: dg.AssetKey, verdict: run.Verdict, status: int) -> dg.AssetCheckResult:
    """Dagster draws a description as Markdown, so what came from a cluster goes only into JSON."""
    descriptions = {
        run.ALL_WELL: "Nothing was found.",
        run.FINDINGS: f"Open findings: {len(verdict.findings):,}.",
        run.CANNOT_TELL: "Not every cluster can be told.",
        run.ERROR: "The check could not run. The log has the error.",
    }
    listed = [
        {"cluster": each.cluster, "subject": each.subject, "detail": each.detail}
        for each in verdict.findings[:_MOST_LISTED]
    ]
    return dg.AssetCheckResult(
        asset_key=nodes,
        check_name=verdict.check.identifier,
        passed=status == run.ALL_WELL,
        severity=dg.AssetCheckSeverity.WARN if status == run.CANNOT_TELL else dg.AssetCheckSeverity.ERROR,
        description=descriptions[status],
        metadata={
            "open": len(verdict.findings),
            "findings": listed,
            "cannot_tell": verdict.untold,
            "does_not_apply": verdict.not_applicable,
        },
    )
