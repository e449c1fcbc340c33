-- How big is each pool, what is it made of, and how is it spread?
select $by cluster, pool, nodes, ready_nodes, virtual_nodes, declared_nodes, min_nodes, max_nodes,
    nullif(array_to_string(instance_types, ' '), '') as instance_types,
    nullif(array_to_string(kubelet_versions, ' '), '') as kubelet_versions,
    spot_share, unknown_capacity_share, largest_zone_share, cpu_reserved_share, memory_reserved_share,
    oldest_created_at, scope.is_stale
from (select $labels * from pools_by_labels(label_keys := $label_keys, wanted_labels := $wanted_labels))
join $scope as scope using (cluster)
-- An empty pool has no labels.
where nodes + virtual_nodes > 0 or len($label_keys) + len($wanted_labels) = 0
order by $by cluster, pool
