-- What is the fleet made of, or what was it at some time?
--
-- groups: cluster pool provider region zone instance_type capacity_type architecture kubelet_version os_image gpu_model
-- by: cluster
with machines as (
    select
        cluster, ready, is_virtual, cpu_capacity, memory_capacity_bytes, gpu_count,
        coalesce(columns([
            'pool', 'provider', 'region', 'zone', 'instance_type', 'capacity_type', 'architecture', 'kubelet_version',
            'os_image', 'gpu_model'
        ]), 'unknown')
    from nodes_at($at)
)

select $by
    count(*) filter (not is_virtual) as nodes,
    count(*) filter (not is_virtual and ready) as ready_nodes,
    count(*) filter (is_virtual) as virtual_nodes,
    round(coalesce(sum(cpu_capacity) filter (not is_virtual), 0), 3) as cpu_capacity,
    round(coalesce(sum(memory_capacity_bytes) filter (not is_virtual), 0) / 2 ** 30, 1) as memory_gib,
    coalesce(sum(gpu_count) filter (not is_virtual), 0)::bigint as gpus,
    bool_or(is_stale) as is_stale
from machines
join $scope using (cluster)
group by all
order by all
