-- The rows of pool_summary for a table of versions that is given by its name, grouped by its column `attributes` too.
-- What is declared is still the whole pool's.
create macro pools_of(versions_table) as table
with past as (
    select
        cluster,
        coalesce(pool, 'unknown') as pool,
        attributes,
        count(*) filter (valid_to is null and is_virtual) as virtual_nodes,
        case when count(*) = count(valid_to) then max(valid_to) end as emptied_at
    from query_table(versions_table)
    group by all
),

real_nodes as (
    select
        cluster,
        coalesce(pool, 'unknown') as pool,
        attributes,
        count(*) as nodes,
        count(*) filter (ready) as ready_nodes,
        list_sort(list(distinct coalesce(instance_type, 'unknown'))) as instance_types,
        list_sort(list(distinct coalesce(kubelet_version, 'unknown'))) as kubelet_versions,
        round(count(*) filter (capacity_type = 'spot') / count(*), 4) as spot_share,
        round(count(*) filter (capacity_type is null) / count(*), 4) as unknown_capacity_share,
        round(sum(cpu_capacity), 3) as cores,
        try_cast(sum(memory_capacity_bytes) as bigint) as bytes,
        sum(gpu_count)::bigint as gpus,
        count(*) filter (gpu_count is null) as unknown_gpu_nodes,
        case when count(accelerator_count) = count(*) then sum(accelerator_count)::bigint end as accelerators,
        sum(cpu_capacity - cpu_allocatable) as cores_reserved,
        sum(memory_capacity_bytes::hugeint - memory_allocatable_bytes) as bytes_reserved,
        histogram(coalesce(zone, 'unknown')) as nodes_by_zone,
        first(node_name order by created_at, node_name) as oldest_node,
        min(created_at) as oldest_created_at
    from query_table(versions_table)
    where valid_to is null and not is_virtual
    group by all
),

declared as (
    select
        d.cluster,
        d.pool,
        max(node_count::bigint * zones) as declared_nodes,
        max(min_nodes::bigint * zones) as min_nodes,
        max(max_nodes::bigint * zones) as max_nodes
    from declared_pools as d
    join node_pools as p on p.cluster = d.declared_in and p.uid = d.uid
    group by all
)

select
    cluster,
    pool,
    coalesce(m.nodes, 0) as nodes,
    coalesce(m.ready_nodes, 0) as ready_nodes,
    declared_nodes,
    min_nodes,
    max_nodes,
    coalesce(instance_types, []) as instance_types,
    coalesce(kubelet_versions, []) as kubelet_versions,
    spot_share,
    unknown_capacity_share,
    case when m.nodes is null then 0 else cores end as cpu_capacity,
    case when m.nodes is null then 0 else bytes end as memory_capacity_bytes,
    case when m.unknown_gpu_nodes > 0 then nullif(m.gpus, 0) else coalesce(m.gpus, 0) end as gpus,
    round(cores_reserved / nullif(cores, 0), 4) as cpu_reserved_share,
    round(bytes_reserved / nullif(bytes, 0), 4) as memory_reserved_share,
    nodes_by_zone,
    round(list_max(map_values(nodes_by_zone)) / m.nodes, 4) as largest_zone_share,
    oldest_node,
    oldest_created_at,
    emptied_at,
    coalesce(past.virtual_nodes, 0) as virtual_nodes,
    state = 'stale' as is_stale,
    coalesce(m.unknown_gpu_nodes, 0) as unknown_gpu_nodes,
    case when m.nodes is null then 0 else m.accelerators end as accelerators,
    past.attributes
from past
full join declared using (cluster, pool)
left join (select * rename (cluster as in_cluster, pool as in_pool) from real_nodes) as m
    on in_cluster = past.cluster and in_pool = past.pool and m.attributes is not distinct from past.attributes
join (select cluster, state from clusters) using (cluster)
where state not in ('retired', 'never_seen')
