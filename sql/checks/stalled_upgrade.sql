-- A pool has kubelets behind the cluster's minor version, and its upgrade has not moved for the threshold.
--
-- threshold: 7d
-- key: pool
-- unknown: select cluster, 'a kubelet''s version is unknown' from nodes where kubernetes_minor(kubelet_version) is null and not is_virtual
with behind as materialized (
    select cluster, pool, target_minor, nodes, on_target
    from upgrade_progress
    where kubernetes_minor(oldest_kubelet) < target_minor
),

lives as materialized (
    select
        cluster, coalesce(pool, 'unknown') as pool, kubernetes_minor(kubelet_version) as minor, min(valid_from) as first_at,
        case when count(valid_to) = count(*) then max(valid_to) end as left_at
    from nodes_history
    semi join behind using (cluster)
    where not is_virtual
    group by cluster, pool, minor, node_uid
),

arrivals as (
    select cluster, minor as target_minor, min(first_at) as arrived_at
    from (
        select cluster, minor, first_at from lives
        union all
        select cluster, kubernetes_minor(server_version), min(taken_at)
        from observations
        group by cluster, server_version
    )
    group by all
),

-- In a pool that has not begun, old nodes that go are only replaced by other old ones.
steps as (
    select cluster, pool, max(left_at) as moved_at
    from lives
    join behind using (cluster, pool)
    where minor < target_minor and on_target > 0
    group by all
)

select cluster, pool, greatest(arrived_at, moved_at) as since, format('{} of {} nodes on 1.{}', on_target, nodes, target_minor) as detail
from behind
join arrivals using (cluster, target_minor)
join cluster_cadence using (cluster)
left join steps using (cluster, pool)
where confirmed_at - since >= $threshold
