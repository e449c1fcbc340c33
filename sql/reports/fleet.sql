-- How has the size of the fleet moved?
--
-- range: 30d
-- trend: nodes
-- gaps: shown
-- has: pool capacity_type kubelet_minor
-- day: utc_day(ts)
with counted as (
    from (select *, $attributes from bridged('nodes_history', $start, $stop)) where is_wanted
)

select ts, $by
    sum(nodes)::bigint as nodes,
    sum(ready_nodes)::bigint as ready_nodes,
    sum(virtual_nodes)::bigint as virtual_nodes,
    round(machine_sum(cpu_capacity, false), 3) as cpu_capacity,
    round(machine_sum(memory_capacity_bytes, false) / 2 ** 30, 1) as memory_gib,
    machine_sum(gpus, false)::bigint as gpus,
    count(distinct cluster) as clusters,
    count(distinct cluster) filter (scope.is_stale) as clusters_stale_now,
    bool_or(series.is_stale) as is_stale,
    sum(unknown_gpu_nodes)::bigint as unknown_gpu_nodes
from (
    select $unpacked $calendar * replace (coalesce('1.' || kubelet_minor, 'unknown') as kubelet_minor)
    from fleet_states('counted', $start, $stop, $step)
) as series
join $scope_periods as scope using (cluster)
where scope_from <= ts and ts < scope_to
group by all
order by all
