-- Who used how many node, CPU, memory and GPU hours?
--
-- range: 30d
-- by: cluster pool capacity_type
-- has: day node_name pool zone instance_type capacity_type
-- day: day
select $by
    round(coalesce(sum(hours) filter (not is_virtual), 0), 2) as hours,
    round(coalesce(sum(hours_min) filter (not is_virtual), 0), 2) as hours_min,
    round(coalesce(sum(hours_max) filter (not is_virtual), 0), 2) as hours_max,
    round(machine_sum(cpu_hours, is_virtual), 2) as cpu_hours,
    round(machine_sum(gpu_hours, is_virtual), 2) as gpu_hours,
    round(coalesce(sum(hours) filter (is_virtual), 0), 2) as virtual_hours,
    bool_or(is_stale) as is_stale,
    round(machine_sum(memory_gib_hours, is_virtual), 2) as memory_gib_hours,
    round(coalesce(sum(hours) filter (gpu_hours is null), 0), 2) as unknown_gpu_node_hours,
    round(coalesce(sum(hours) filter (not is_virtual and cpu_hours is null), 0), 2) as unknown_cpu_node_hours
from $node_hours
group by all
order by all
