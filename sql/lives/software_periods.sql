-- One row per node that was there from start to stop, component, and period in which none of its software changed.
-- All of such a node's periods are given, with 'infinity' for no end. is_only is true if it had just one.
create macro software_periods(start, stop) as table
with marked as (
    select
        cluster, node_uid, node_name, valid_from, coalesce(valid_to, 'infinity') as until,
        kubelet_version, container_runtime_version, kernel_version, os_image, operating_system,
        (valid_from, hash(kubelet_version, container_runtime_version, kernel_version, os_image, operating_system))
            is distinct from lag((valid_to, hash(kubelet_version, container_runtime_version, kernel_version, os_image, operating_system)))
            over (partition by cluster, node_uid order by valid_from) as is_first
    from bridged('nodes_history', timestamptz '0001-01-02 00:00:00Z', timestamptz '9999-12-31 00:00:00Z')
    semi join bridged('nodes_history', start, stop) using (cluster, node_uid)
),

joined as (
    select
        cluster, node_uid, period, kubelet_version, container_runtime_version, kernel_version, os_image, operating_system,
        min(node_name) as node_name, min(valid_from) as since, max(until) as until
    from (select *, count(*) filter (is_first) over (partition by cluster, node_uid order by valid_from) as period from marked)
    group by all
)

select
    cluster, node_uid, node_name, since, until, is_only,
    unnest(software_run(kubelet_version, container_runtime_version, kernel_version, os_image, operating_system), recursive := true)
from (select *, count(*) over (partition by cluster, node_uid) = 1 as is_only from joined)
