-- A lane for each of up to 50 nodes: those that had trouble, then those that were there longest.
with versions as materialized (
    select
        cluster, node_uid, node_name, coalesce(pool, 'unknown') as pool, coalesce(zone, 'unknown') as zone,
        kubelet_version, kernel_version, boot_id,
        case when not ready then 'not Ready' when unschedulable then 'cordoned' else 'Ready' end as state,
        greatest(valid_from, $start) as started_at,
        least(valid_to, $stop) as ended_at
    from nodes_history
    where cluster in $clusters and valid_from <= $stop and (valid_to is null or valid_to > $start)
        and contains(lower(concat_ws(' ', node_name, internal_ip, external_ip, instance_id)), lower($search))
),

shown as (
    select cluster, node_uid, min(pool) as first_pool, min(started_at) as first_at, count(*) over () as nodes_in_window
    from versions
    group by cluster, node_uid
    order by node_uid = $node desc, bool_or(state <> 'Ready') desc, max(ended_at) - first_at desc, cluster, node_uid
    limit 50
)

select
    cluster, node_uid, node_name, pool, zone, state, started_at, ended_at, kubelet_version, kernel_version,
    coalesce(boot_id <> lag(boot_id) over (partition by cluster, node_uid order by started_at), false) as is_reboot,
    nodes_in_window
from versions
join shown using (cluster, node_uid)
order by cluster, first_pool, first_at, node_name, started_at
