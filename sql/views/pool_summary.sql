-- One row per pool that has nodes, has had them or is declared, in the latest known state. Retired clusters are left out.
--
-- pool: The pool, or unknown.
-- nodes: Nodes, less the virtual ones. No other column counts the virtual ones either.
-- ready_nodes: Those of them that are Ready.
-- declared_nodes: The declared size, over all its zones.
-- min_nodes: The declared lower bound, over all its zones.
-- max_nodes: The declared upper bound, over all its zones.
-- instance_types: Its machine types, sorted.
-- kubelet_versions: Its kubelet versions, sorted as text.
-- spot_share: The share of its nodes known to be spot, from 0 to 1.
-- unknown_capacity_share: The share whose capacity type nothing says.
-- cpu_capacity: CPU capacity in cores.
-- memory_capacity_bytes: Memory capacity.
-- gpus: Physical GPUs, of the nodes whose count is known. NULL if only unknown_gpu_nodes have any.
-- cpu_reserved_share: The share of CPU capacity that pods may not use.
-- memory_reserved_share: The share of memory capacity that pods may not use.
-- nodes_by_zone: How many nodes each zone has.
-- largest_zone_share: The share of its nodes that the loss of one zone could take.
-- oldest_node: The name of its oldest node.
-- oldest_created_at: When that node was created.
-- emptied_at: When its last node went, if it has none.
-- virtual_nodes: Virtual nodes, such as Fargate's and virtual-kubelet's.
-- is_stale: True if the cluster is stale.
-- unknown_gpu_nodes: Nodes that have GPUs and do not say how many.
-- accelerators: Accelerators that are not GPUs. NULL if some node does not say how many it has.
create view pool_summary as
with versions as not materialized (
    select *, 0 as attributes from nodes_history
)

select
    cluster, pool, nodes, ready_nodes, declared_nodes, min_nodes, max_nodes, instance_types, kubelet_versions, spot_share,
    unknown_capacity_share, cpu_capacity, memory_capacity_bytes, gpus, cpu_reserved_share, memory_reserved_share,
    nodes_by_zone, largest_zone_share, oldest_node, oldest_created_at, emptied_at, virtual_nodes, is_stale,
    unknown_gpu_nodes, accelerators
from pools_of('versions')
