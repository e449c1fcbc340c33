-- A cluster has nodes that are exposed, or may be, to an advisory of the threshold's severity, a worse one or an unknown one.
--
-- threshold: high
-- key: advisory
-- needs: advisories
with running as (
    select cluster as grouped_by, cluster, node_uid, valid_from as since, true as is_there, false as is_stale,
        unnest(software_run(kubelet_version, container_runtime_version, kernel_version, os_image, operating_system), recursive := true)
    from nodes
)

select
    grouped_by as cluster, advisory,
    concat(
        severity, ' severity in the ', component, ' of ',
        concat_ws(' and ', nullif(nodes_now, 0), 'possibly ' || nullif(uncertain_now, 0)),
        case when nodes_now + uncertain_now = 1 then ' node' else ' nodes' end,
        coalesce(', fixed in ' || fixed_version, ', with no known fix')
    ) as detail
from exposed_nodes('running')
where may_be_as_severe(severity, $threshold)
