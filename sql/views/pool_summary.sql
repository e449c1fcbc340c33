-- One row per pool that has nodes, has had them or is declared, in the latest known state. Retired clusters are left out.
--
-- pool: The pool, or unknown.
-- nodes: Nodes, less the virtual ones. No other column counts the virtual ones either.
-- ready_nodes: Those of them that are Ready.
-- declared_nodes: The declared size, over all its zones.
-- min_nodes: The declared lower bound, over all its zones.
-- max_nodes: The declared upper bound, over all its zones.
-- instance_types: Its machine types, sorted.
-- kubelet_versions: Its kubelet versions, sorted as text.
-- spot_share: The share of its nodes known to be spot, from 0 to 1.
-- unknown_capacity_share: The share whose capacity type nothing says.
-- cpu_capacity: CPU capacity in cores.
-- memory_capacity_bytes: Memory capacity.
-- gpus: Physical GPUs.
-- cpu_reserved_share: The share of CPU capacity that pods may not use.
-- memory_reserved_share: The share of memory capacity that pods may not use.
-- nodes_by_zone: How many nodes each zone has.
-- largest_zone_share: The share of its nodes that the loss of one zone could take.
-- oldest_node: The name of its oldest node.
-- oldest_created_at: When that node was created.
-- emptied_at: When its last node went, if it has none.
-- virtual_nodes: Fargate and virtual-kubelet nodes.
-- is_stale: True if the cluster is stale.
create view pool_summary as
with past as (
    select
        cluster,
        coalesce(pool, 'unknown') as pool,
        count(*) filter (valid_to is null and is_virtual) as virtual_nodes,
        case when count(*) = count(valid_to) then max(valid_to) end as emptied_at
    from nodes_history
    group by all
),

machines as (
    select
        cluster,
        coalesce(pool, 'unknown') as pool,
        count(*) as nodes,
        count(*) filter (ready) as ready_nodes,
        list_sort(list(distinct coalesce(instance_type, 'unknown'))) as instance_types,
        list_sort(list(distinct coalesce(kubelet_version, 'unknown'))) as kubelet_versions,
        round(count(*) filter (capacity_type = 'spot') / count(*), 4) as spot_share,
        round(count(*) filter (capacity_type is null) / count(*), 4) as unknown_capacity_share,
        round(sum(cpu_capacity), 3) as cores,
        try_cast(sum(memory_capacity_bytes) as bigint) as bytes,
        sum(gpu_count)::bigint as gpus,
        sum(cpu_capacity - cpu_allocatable) as cores_reserved,
        sum(memory_capacity_bytes::hugeint - memory_allocatable_bytes) as bytes_reserved,
        histogram(coalesce(zone, 'unknown')) as nodes_by_zone,
        first(node_name order by created_at, node_name) as oldest_node,
        min(created_at) as oldest_created_at
    from nodes
    where not is_virtual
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
    coalesce(gpus, 0) as gpus,
    round(cores_reserved / nullif(cores, 0), 4) as cpu_reserved_share,
    round(bytes_reserved / nullif(bytes, 0), 4) as memory_reserved_share,
    nodes_by_zone,
    round(list_max(map_values(nodes_by_zone)) / m.nodes, 4) as largest_zone_share,
    oldest_node,
    oldest_created_at,
    emptied_at,
    coalesce(past.virtual_nodes, 0) as virtual_nodes,
    state = 'stale' as is_stale
from past
full join declared using (cluster, pool)
left join machines as m using (cluster, pool)
join (select cluster, state from clusters) using (cluster)
where state not in ('retired', 'never_seen')
