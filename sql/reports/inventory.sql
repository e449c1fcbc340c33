-- What is the fleet made of, or what was it at some time?
--
-- by: cluster
select $by
    count(*) filter (not is_virtual) as nodes,
    count(*) filter (not is_virtual and ready) as ready_nodes,
    count(*) filter (is_virtual) as virtual_nodes,
    round(machine_sum(cpu_capacity, is_virtual), 3) as cpu_capacity,
    round(machine_sum(memory_capacity_bytes, is_virtual) / 2 ** 30, 1) as memory_gib,
    machine_sum(gpu_count, is_virtual)::bigint as gpus,
    bool_or(is_stale) as is_stale,
    count(*) filter (not is_virtual and gpu_count is null) as unknown_gpu_nodes,
    count(*) filter (not is_virtual and cpu_capacity is null) as unknown_cpu_nodes,
    count(*) filter (not is_virtual and memory_capacity_bytes is null) as unknown_memory_nodes
from (select cluster, node_uid, ready, is_virtual, cpu_capacity, memory_capacity_bytes, gpu_count from nodes_at($at))
$join_scope
group by all
order by all
