-- How has the size of the fleet moved?
--
-- range: 30d
-- groups: cluster pool capacity_type kubelet_minor
-- trend: nodes
select ts, $by
    sum(nodes)::bigint as nodes,
    sum(ready_nodes)::bigint as ready_nodes,
    sum(virtual_nodes)::bigint as virtual_nodes,
    round(sum(cpu_capacity), 3) as cpu_capacity,
    round(sum(memory_capacity_bytes) / 2 ** 30, 1) as memory_gib,
    sum(gpus)::bigint as gpus,
    count(distinct cluster) as clusters,
    count(distinct cluster) filter (scope.is_stale) as clusters_stale_now,
    bool_or(series.is_stale) as is_stale
from (
    select * replace (coalesce('1.' || kubelet_minor, 'unknown') as kubelet_minor)
    from fleet_series($start, $stop, $step)
) as series
join $scope as scope using (cluster)
group by all
order by all
