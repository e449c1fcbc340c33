-- One row per point from start to stop, cluster and version of a component: how many nodes run it, less the virtual
-- ones. The component is kubelet, kernel, runtime, os or node_image, and the points are those of fleet_series.
create macro software_series(component, start, stop, step) as table
with running as (
    select *,
        coalesce(node_component(component, kubelet_version, kernel_version, container_runtime_version, os_image, node_image), 'unknown') as attributes
    from bridged('nodes_history', utc(start), utc(stop))
)

select ts, cluster, attributes as version, sum(nodes)::bigint as nodes, is_stale
from fleet_states('running', utc(start), utc(stop), step) as states
where states.nodes > 0
group by all
