-- One row per GPU machine in the latest known state, known by its resources, its DRA devices, its labels, its past or its machine type.
--
-- pool: The node's pool, or unknown.
-- instance_type: The node's machine type, or unknown.
-- gpu_model: The model, or unknown.
-- physical: Physical GPUs; if it shows none now, the most that it ever did. NULL if that is not known.
-- advertised: GPUs in its capacity, time slices and MIG devices included. A scheduler that offers only shares of cards gives it in its own unit. With none there, the cards that DRA offers.
-- allocatable: Those of them that pods may use.
-- status: ok, dra (DRA offers them, by its slices or, where the cluster has none, by a label), not_ready (the node is not Ready), none_advertised (no driver or device plugin) or not_allocatable (some are unhealthy).
-- is_stale: True if the cluster is stale.
create view gpu_inventory as
with offered as (
    select
        cluster,
        node_uid,
        coalesce(sum(try_cast(capacity as int)), 0)::bigint as advertised,
        coalesce(sum(try_cast(allocatable as int)), 0)::bigint as allocatable
    from resources
    where gpu_resource(name) is not null
        -- Old kubelets list this one, as 0, on every machine. Some schedulers do the same with theirs.
        and (capacity > 0 or regexp_matches(name, '^(nvidia|amd)\.com/'))
    group by cluster, node_uid, gpu_resource(name)
    qualify row_number() over (partition by cluster, node_uid order by advertised = 0, gpu_resource(name)) = 1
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
    coalesce(gpu_model, d.model, 'unknown') as gpu_model,
    coalesce(nullif(gpu_count, 0), d.cards, most) as physical,
    coalesce(nullif(o.advertised, 0), d.offered, 0) as advertised,
    coalesce(case when o.advertised > 0 then o.allocatable else d.untainted end, o.allocatable, 0) as allocatable,
    case
        when not ready then 'not_ready'
        when coalesce(o.advertised, 0) = 0 and d.untainted < d.offered then 'not_allocatable'
        when coalesce(o.advertised, 0) = 0 and d.offered > 0 then 'dra'
        when coalesce(o.advertised, 0) = 0 and has_slices is null and 'true' in (
            n.labels['cloud.google.com/gke-gpu-dra-driver'], n.labels['cloud.google.com/gke-nvidia-gpu-dra-driver'],
            n.labels['nvidia.com/dra-kubelet-plugin']
        ) then 'dra'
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
left join dra_gpus() as d using (cluster, node_name)
left join (select distinct cluster, true as has_slices from resource_slices) using (cluster)
left join cluster_cadence using (cluster)
-- The tests of labels and machine types are for rows that older rules derived, which have 0 where these have NULL.
where not is_virtual and (accelerator_type is null or o.advertised > 0) and (
    gpu_count is null or most is not null or o.advertised is not null or d.offered is not null or n.gpu_model is not null
    or n.labels['nvidia.com/gpu.present'] = 'true'
    or coalesce(n.labels['kubernetes.azure.com/accelerator'], n.labels['accelerator']) in ('nvidia', 'amd')
    -- The GPU families of AWS, Azure, Google Cloud and Oracle.
    or regexp_matches(
        lower(n.instance_type),
        '^((ml\.)?(p|gr?)\d[a-z0-9-]*\.(\d*xlarge|metal)|standard_n[cdgv]|a[234]x?-(high|mega|ultra|edge)gpu|g[24]-standard-\d+$|(vm|bm)\.gpu)'
    ) and n.provider is distinct from 'linode'
)
