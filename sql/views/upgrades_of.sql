-- The rows of upgrade_progress for those nodes of a table, given by its name, that are is_wanted, grouped by its column
-- `attributes` too. unversioned_nodes counts the nodes whose kubelet's version is not known.
create macro upgrades_of(nodes_table) as table
with kubelets as (
    select
        cluster,
        coalesce(pool, 'unknown') as pool,
        attributes,
        is_wanted,
        case when not is_virtual then kubelet_version end as kubelet,
        kubernetes_minor(kubelet) as minor,
        map_contains(labels, 'kubernetes.azure.com/cluster') or map_contains(labels, 'kubernetes.azure.com/agentpool') as is_aks,
        count(*) filter (not is_virtual) as real_nodes,
        count(*) filter (is_virtual) as virtuals
    from query_table(nodes_table)
    group by all
),

aimed as (
    select
        kubelets.*,
        server_version,
        stale_at,
        kubernetes_minor(server_version) as server_minor,
        coalesce(server_minor, max(minor) over (partition by cluster)) as target_minor,
        -- The control plane says whose support counts. A cluster of one's own may run a provider's kubelet.
        case
            when bool_or(coalesce(server_version, kubelet) like '%-eks-%') over (partition by cluster) then 'eks'
            when bool_or(coalesce(server_version, kubelet) like '%-gke.%') over (partition by cluster) then 'gke'
            when bool_or(is_aks) over (partition by cluster) then 'aks'
            else 'upstream'
        end as service
    from kubelets
    left join cluster_cadence using (cluster)
),

pools as (
    select
        cluster, pool, attributes, server_version, server_minor, target_minor, stale_at, service,
        sum(real_nodes)::bigint as nodes,
        coalesce(sum(real_nodes) filter (minor is null), 0) as unversioned,
        case when unversioned = 0 or unversioned < nodes then coalesce(sum(real_nodes) filter (minor = target_minor), 0)::bigint end as on_target,
        sum(virtuals)::bigint as virtual_nodes,
        first(kubelet order by version_key(kubelet), kubelet) filter (minor is not null) as oldest_kubelet,
        last(kubelet order by version_key(kubelet), kubelet) filter (minor is not null) as newest_kubelet,
        min(minor) as oldest_minor,
        max(minor) as newest_minor
    from aimed
    where is_wanted
    group by all
),

supported as (
    select
        pools.*,
        end_of_life,
        end_of_extended_support,
        case
            when end_of_life >= utc_day(now()) then 'standard'
            -- GKE's Extended channel adds about ten months, and the source of the dates leaves it out.
            when coalesce(end_of_extended_support, end_of_life + to_months(10 * (service = 'gke')::int))::date >= utc_day(now()) then 'extended'
            when end_of_life is not null or oldest_minor < first_minor then 'ended'
            -- A release with no date is supported for as long as an earlier one is.
            when oldest_minor > first_standard_minor then 'standard'
        end as support
    from pools
    left join (
        select service, min(minor) as first_minor,
            min(minor) filter (end_of_life >= utc_day(now())) as first_standard_minor
        from support_dates
        group by all
    ) using (service)
    left join (select * rename (minor as oldest_minor) from support_dates) using (service, oldest_minor)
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
        when unversioned > 0 then 'unknown'
        else 'ok'
    end as skew_status,
    end_of_life,
    support = 'ended' as is_end_of_life,
    virtual_nodes,
    now() > stale_at as is_stale,
    case
        when skew_status in ('too_old', 'newer_than_server') then skew_status
        when is_end_of_life then 'end_of_life'
        when support = 'extended' then 'extended_support'
        when skew_status = 'ok' and support is null then 'unknown'
        else skew_status
    end as status,
    attributes,
    unversioned::bigint as unversioned_nodes,
    service,
    support,
    end_of_extended_support
from supported
