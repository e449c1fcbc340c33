-- One row per pool with nodes in the latest known state: how far its kubelets are from the API server.
--
-- pool: The pool, or unknown.
-- server_version: The API server's version, if known.
-- target_minor: The API server's minor version, else that of the cluster's newest kubelet.
-- nodes: Nodes, less the virtual ones.
-- on_target: Those of them whose kubelet has the target minor.
-- share_on_target: on_target over nodes, from 0 to 1.
-- oldest_kubelet: The pool's oldest kubelet.
-- newest_kubelet: The pool's newest kubelet.
-- skew_status: ok, at_limit (the server cannot move up), too_old, newer_than_server or unknown. A kubelet may be three minors behind, or two if it is before 1.25.
-- end_of_life: When upstream support for the oldest kubelet ends, from kubernetes_releases.
-- is_end_of_life: True if that is past. NULL if it is not known.
-- virtual_nodes: Fargate and virtual-kubelet nodes, which are in no other column.
-- is_stale: True if the cluster is stale.
create view upgrade_progress as
with kubelets as (
    select
        cluster,
        coalesce(pool, 'unknown') as pool,
        case when not is_virtual then kubelet_version end as kubelet,
        case when not is_virtual then kubelet_minor end as minor,
        count(*) filter (not is_virtual) as machines,
        count(*) filter (is_virtual) as virtuals
    from nodes
    group by all
),

aimed as (
    select
        kubelets.*,
        server_version,
        stale_at,
        try_cast(version_key(server_version)[2] as int) as server_minor,
        coalesce(server_minor, max(minor) over (partition by cluster)) as target_minor
    from kubelets
    left join cluster_cadence using (cluster)
),

pools as (
    select
        cluster, pool, server_version, server_minor, target_minor, stale_at,
        sum(machines)::bigint as nodes,
        coalesce(sum(machines) filter (minor = target_minor), 0)::bigint as on_target,
        sum(virtuals)::bigint as virtual_nodes,
        first(kubelet order by version_key(kubelet), kubelet) filter (minor is not null) as oldest_kubelet,
        last(kubelet order by version_key(kubelet), kubelet) filter (minor is not null) as newest_kubelet,
        min(minor) as oldest_minor,
        max(minor) as newest_minor
    from aimed
    group by all
)

select
    cluster,
    pool,
    server_version,
    target_minor,
    nodes,
    on_target,
    round(on_target / nullif(nodes, 0), 4) as share_on_target,
    oldest_kubelet,
    newest_kubelet,
    case
        when server_minor is null or oldest_minor is null then 'unknown'
        when newest_minor > server_minor then 'newer_than_server'
        when server_minor - oldest_minor > case when oldest_minor < 25 then 2 else 3 end then 'too_old'
        when server_minor - oldest_minor = case when oldest_minor < 25 then 2 else 3 end then 'at_limit'
        else 'ok'
    end as skew_status,
    end_of_life,
    oldest_minor < (select min(minor) from kubernetes_releases) or end_of_life < utc_day(now()) as is_end_of_life,
    virtual_nodes,
    now() > stale_at as is_stale
from pools
left join kubernetes_releases on minor = oldest_minor
