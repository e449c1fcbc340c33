-- Each node as it was when it last matched.
with versions as (
    select
        cluster, node_uid, node_name,
        case when not ready then 'not Ready' when unschedulable then 'cordoned' else 'Ready' end as state,
        pool, instance_type, capacity_type, zone, kubelet_version, kernel_version, container_runtime_version, os_image,
        node_image, internal_ip, instance_id, cpu_capacity, memory_capacity_bytes, gpu_count, is_virtual, created_at,
        valid_from, valid_to
    from $table
    where cluster in $clusters and valid_from <= $stop and (valid_to is null or valid_to > $start)
        and $conditions
    qualify valid_from = max(valid_from) over (partition by cluster, node_uid)
),

listed as (
    select versions.* exclude (valid_from, valid_to) replace (if(gone_at <= $stop, 'gone', state) as state), gone_at
    from versions
    left join (select cluster, node_uid, gone_at from node_lifetimes) using (cluster, node_uid)
)

from listed
order by $order, cluster, node_name, node_uid
