-- One row per declared pool.
select name, kind, namespace, pool, target_cluster, machine_type, node_count, min_nodes, max_nodes, version, spot
from node_pools_at($at)
where cluster = $cluster
