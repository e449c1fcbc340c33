-- One row per pool, component and version that any node has run: who runs it now, and when the pool was rid of it.
--
-- pool: The pool, or unknown.
-- component: kubelet, kernel, runtime, os or node_image.
-- version: The version as reported, or unknown. Compare with version_key().
-- nodes: Nodes that run it in the latest known state, less the virtual ones.
-- virtual_nodes: Virtual nodes that report it.
-- first_seen_at: The first observation with it.
-- last_seen_at: The last observation with it.
-- cleared_at: The first snapshot since which no node has run it. NULL while one does, and for a stale cluster.
-- is_stale: True if the cluster is stale.
create view software_exposure as
with node_versions as (
    select *, 0 as attributes from nodes_history
)

select cluster, pool, component, version, nodes, virtual_nodes, first_seen_at, last_seen_at, cleared_at, is_stale
from software_of('node_versions', '9999-12-31')
