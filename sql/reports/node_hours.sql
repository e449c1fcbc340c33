-- Who used how many node, CPU and GPU hours?
--
-- range: 30d
-- groups: cluster pool provider region zone instance_type capacity_type day month
-- by: cluster pool capacity_type
with used as (
    select
        * replace (coalesce(provider, 'unknown') as provider, coalesce(region, 'unknown') as region),
        strftime(day, '%Y-%m') as month
    from node_hours_between($start, $stop)
)

select $by
    round(coalesce(sum(hours) filter (not is_virtual), 0), 2) as hours,
    round(coalesce(sum(hours_min) filter (not is_virtual), 0), 2) as hours_min,
    round(coalesce(sum(hours_max) filter (not is_virtual), 0), 2) as hours_max,
    round(sum(cpu_hours), 2) as cpu_hours,
    round(sum(gpu_hours), 2) as gpu_hours,
    round(coalesce(sum(hours) filter (is_virtual), 0), 2) as virtual_hours,
    bool_or(is_stale) as is_stale
from used
join $scope using (cluster)
group by all
order by all
