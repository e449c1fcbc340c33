-- How big is each pool, what is it made of, and how is it spread?
--
-- shows: cluster pool
with versions as not materialized (
    from (select *, $attributes from nodes_history) where is_wanted
)

select $by cluster, pool, nodes, ready_nodes, virtual_nodes, declared_nodes, min_nodes, max_nodes,
    nullif(array_to_string(instance_types, ' '), '') as instance_types,
    nullif(array_to_string(kubelet_versions, ' '), '') as kubelet_versions,
    spot_share, unknown_capacity_share, largest_zone_share, cpu_reserved_share, memory_reserved_share,
    oldest_created_at, scope.is_stale
from (select $unpacked * from pools_of('versions'))
join $scope as scope using (cluster)
-- An empty pool has no attributes.
where nodes + virtual_nodes > 0 or not $is_by_node
order by $order cluster, pool
