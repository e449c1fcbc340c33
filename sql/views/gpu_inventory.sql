-- One row per GPU machine in the latest known state, known by its resources, its labels, its past or its machine type.
--
-- pool: The node's pool, or unknown.
-- instance_type: The node's machine type, or unknown.
-- gpu_model: The model, or unknown.
-- physical: Physical GPUs; if it shows none now, the most that it ever did. NULL if it never said.
-- advertised: GPUs in its capacity, time slices and MIG devices included.
-- allocatable: Those of them that pods may use.
-- status: ok, none_advertised (no driver or device plugin) or not_allocatable (some are unhealthy).
-- is_stale: True if the cluster is stale.
create view gpu_inventory as
with offered as (
    select
        cluster,
        node_uid,
        coalesce(sum(try_cast(capacity as int)), 0)::bigint as advertised,
        coalesce(sum(try_cast(allocatable as int)), 0)::bigint as allocatable
    from resources
    where name in ('nvidia.com/gpu', 'nvidia.com/gpu.shared', 'amd.com/gpu') or name like 'nvidia.com/mig-%'
        -- Old kubelets list this one, as 0, on every machine.
        or (name = 'alpha.kubernetes.io/nvidia-gpu' and capacity > 0)
    group by cluster, node_uid
),

ever as (
    select cluster, node_uid, max(gpu_count) as most
    from nodes_history
    where gpu_count > 0
    group by cluster, node_uid
)

select
    cluster,
    node_uid,
    node_name,
    coalesce(pool, 'unknown') as pool,
    coalesce(instance_type, 'unknown') as instance_type,
    coalesce(gpu_model, 'unknown') as gpu_model,
    coalesce(nullif(gpu_count, 0), most) as physical,
    coalesce(o.advertised, 0) as advertised,
    coalesce(o.allocatable, 0) as allocatable,
    case
        when coalesce(o.advertised, 0) = 0 then 'none_advertised'
        when o.allocatable < o.advertised then 'not_allocatable'
        else 'ok'
    end as status,
    ready,
    created_at,
    now() > stale_at as is_stale
from nodes as n
left join offered as o using (cluster, node_uid)
left join ever using (cluster, node_uid)
left join cluster_cadence using (cluster)
where not is_virtual and (
    most is not null or o.advertised is not null or n.gpu_model is not null
    or n.labels['nvidia.com/gpu.present'] = 'true'
    or coalesce(n.labels['kubernetes.azure.com/accelerator'], n.labels['accelerator']) in ('nvidia', 'amd')
    -- The GPU families of AWS, Azure, Google Cloud and Oracle.
    or regexp_matches(
        lower(n.instance_type),
        '^((p|gr?)\d[a-z0-9-]*\.(\d*xlarge|metal)|standard_n[cdgv]|a[234]x?-(high|mega|ultra|edge)gpu|g[24]-standard-\d+$|(vm|bm)\.gpu)'
    ) and n.provider is distinct from 'linode'
)
