-- One row per pool, component and version that any node has run: who runs it now, and when the pool was rid of it.
--
-- pool: The pool, or unknown.
-- component: kubelet, kernel, runtime, os or node_image.
-- version: The version as reported, or unknown. Compare with version_key().
-- nodes: Nodes that run it in the latest known state, less the virtual ones.
-- virtual_nodes: Virtual nodes that report it.
-- first_seen_at: The first observation with it.
-- last_seen_at: The last observation with it.
-- cleared_at: The first snapshot since which no node has run it. NULL while one does, and for a stale cluster.
-- is_stale: True if the cluster is stale.
create view software_exposure as
with stacks as (
    select
        cluster, pool, kubelet_version, kernel_version, container_runtime_version, os_image, node_image,
        count(*) filter (valid_to is null and not is_virtual) as machines,
        count(*) filter (valid_to is null and is_virtual) as virtuals,
        min(valid_from) as first_seen_at,
        max(valid_to) as last_end
    from nodes_history
    group by all
),

parts as (
    select
        *,
        unnest(['kubelet', 'kernel', 'runtime', 'os', 'node_image']) as component,
        unnest([kubelet_version, kernel_version, container_runtime_version, os_image, node_image]) as reported
    from stacks
),

versions as (
    select
        cluster,
        coalesce(pool, 'unknown') as pool,
        component,
        coalesce(nullif(reported, ''), 'unknown') as version,
        sum(machines)::bigint as nodes,
        sum(virtuals)::bigint as virtual_nodes,
        min(first_seen_at) as first_seen_at,
        case when sum(machines + virtuals) = 0 then max(last_end) end as ended_at
    from parts
    group by all
)

select
    v.cluster, pool, component, version, v.nodes, v.virtual_nodes, first_seen_at,
    s.taken_at as last_seen_at,
    case when state <> 'stale' then ended_at end as cleared_at,
    state = 'stale' as is_stale
from versions as v
join clusters as c on c.cluster = v.cluster
left join snapshot_steps as s on s.cluster = v.cluster and s.next_at is not distinct from v.ended_at
