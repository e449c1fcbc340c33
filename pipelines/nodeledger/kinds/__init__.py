"""The built-in kinds. A warehouse's or a config's `registry` has these and its custom ones."""

from nodeledger.kind import Kind
from nodeledger.kinds import (
    cluster_api,
    container_node_pool,
    event,
    namespace,
    node,
    node_claim,
    node_class,
    node_pool,
    pod,
    resource_claim,
    resource_slice,
    runtime_class,
)

KINDS: dict[str, Kind] = {}


def declare_kind(kind: Kind) -> None:
    """Add a kind whose tables are declared."""
    if kind.is_append_only and len(kind.tables) > 1:
        raise ValueError(f"{kind.name} is append-only, so it can have only one table")
    if len(kind.selectors) > 1 and not kind.is_append_only:
        raise ValueError(f"{kind.name} has history, so one list must hold all of its objects")
    KINDS[kind.name] = kind


def default_kinds() -> list[str]:
    return [kind.name for kind in KINDS.values() if kind.is_default]


for _kind in (
    node.KIND,
    runtime_class.KIND,
    container_node_pool.KIND,
    container_node_pool.LATER_KIND,
    node_pool.KIND,
    node_claim.KIND,
    node_class.EC2,
    node_class.AKS,
    cluster_api.MACHINE,
    cluster_api.DEPLOYMENT,
    event.KIND,
    resource_slice.KIND,
    resource_claim.KIND,
    namespace.KIND,
    pod.KIND,
):
    declare_kind(_kind)

[PRIMARY] = [kind for kind in KINDS.values() if kind.is_primary]
