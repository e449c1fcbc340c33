"""The `inbox` asset: one fan-out lists batches of clusters, and a second prepares the load of groups of them."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
import msgspec

from nodeledger.errors import NodeledgerError
from nodeledger.extract.api.outcomes import causes
from nodeledger.extract.api.targets import Target, resolve_targets
from nodeledger.orchestration.resources import HANDOFF, NodeledgerResource
from nodeledger.warehouse.attempt import Attempt

CHECK = "every_cluster_listed"


@dg.op(out=dg.DynamicOut(io_manager_key=HANDOFF))
def find_clusters(nodeledger: NodeledgerResource) -> Iterator[dg.DynamicOutput[Any]]:
    """The config's clusters, in batches. A batch is known by its number, since a mapping key cannot be an ARN."""
    with nodeledger.open() as (warehouse, config):
        targets = resolve_targets(config)
        warehouse.admit(config)
    for number, start in enumerate(range(0, len(targets), config.batch_size)):
        yield dg.DynamicOutput(_as_json(targets[start : start + config.batch_size]), f"batch_{number}")


@dg.op(out=dg.Out(io_manager_key=HANDOFF), retry_policy=dg.RetryPolicy(max_retries=2))
def snapshot_clusters(context: dg.OpExecutionContext, nodeledger: NodeledgerResource, batch: Any) -> Any:
    """Snapshot a batch side by side. A cluster's failure is a value, because a step that raised would stop the load."""
    from nodeledger.extract.api.fleet import extract

    with nodeledger.open() as (warehouse, config):
        taken = extract(msgspec.convert(batch, list[Target]), warehouse.admit(config), config)
    attempts = [entry.attempt for entry in taken.entries if entry.attempt.is_primary]
    for warning in taken.warnings:
        context.log.warning(warning)
    for cause in causes(attempts):
        context.log.error(str(cause))
    return _as_json(attempts)


@dg.op(out=dg.DynamicOut(io_manager_key=HANDOFF))
def find_groups(
    context: dg.OpExecutionContext, nodeledger: NodeledgerResource, batches: list[Any]
) -> Iterator[dg.DynamicOutput[Any]]:
    """The clusters that have snapshots waiting, in groups. There are none if one group would hold them all."""
    from nodeledger.load import groups

    with nodeledger.open() as (warehouse, config):
        try:
            found = groups.of_size(warehouse, config, config.batch_size)
        except NodeledgerError as error:  # The load meets it too, and records it for `status`.
            context.log.warning(str(error))
            found = []
    for number, group in enumerate(found):
        yield dg.DynamicOutput(_as_json(group), f"group_{number}")


@dg.op(out=dg.Out(io_manager_key=HANDOFF), retry_policy=dg.RetryPolicy(max_retries=2))
def prepare_group(context: dg.OpExecutionContext, nodeledger: NodeledgerResource, group: Any) -> Any:
    """Do a group's share of the load, and leave the files in the warehouse for its commit. Says whether it did."""
    from nodeledger.load.groups import Group
    from nodeledger.load.prepare import describe_failure, prepare

    with nodeledger.open() as (warehouse, config):
        if failure := prepare(warehouse, config, msgspec.convert(group, Group)):
            context.log.warning(describe_failure(failure))
    return {"is_prepared": not failure}


@dg.op(out={"result": dg.Out(dg.Nothing), "check": dg.Out(dg.Nothing)})
def count_clusters(batches: list[Any], groups: list[Any]) -> Iterator[dg.Output[None] | dg.AssetCheckResult]:
    """Say which clusters answered."""
    attempts = [attempt for batch in batches for attempt in msgspec.convert(batch, list[Attempt])]
    failed = [attempt.cluster for attempt in attempts if attempt.status == "failed"]
    nodes = sum(attempt.object_count or 0 for attempt in attempts)
    counts = {"clusters": len(attempts), "failed_clusters": len(failed), "nodes": nodes}
    yield dg.Output(None, metadata=counts | {"prepared_groups": sum(group["is_prepared"] for group in groups)})
    listed = f"Listed {len(attempts) - len(failed):,} of {len(attempts):,} clusters."
    yield dg.AssetCheckResult(
        passed=not failed,
        severity=dg.AssetCheckSeverity.ERROR if len(failed) == len(attempts) else dg.AssetCheckSeverity.WARN,
        description=" ".join([listed, *map(str, causes(attempts))]),
        metadata={"failed": failed},
    )


def inbox_asset(key: dg.AssetKey, group: str) -> dg.AssetsDefinition:
    check = dg.AssetCheckSpec(CHECK, asset=key, description="Every cluster's nodes could be listed.")

    @dg.graph_asset(key=key, group_name=group, kinds={"kubernetes"}, check_specs=[check])
    def inbox() -> dict[str, Any]:
        """A snapshot of every cluster, durable and not yet loaded."""
        batches = find_clusters().map(snapshot_clusters).collect()
        counted, checked = count_clusters(batches, find_groups(batches).map(prepare_group).collect())
        return {"result": counted, check.get_python_identifier(): checked}

    return inbox


def _as_json(value: object) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value))
