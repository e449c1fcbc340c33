-- One row per point from start to stop, cluster and version of a component: how many nodes run it, less the virtual
-- ones. The component is kubelet, kernel, runtime, os or node_image, and the points are those of fleet_series.
create macro software_series(component, start, stop, step) as table
with edges as (
    select
        cluster,
        coalesce(node_component(component, kubelet_version, kernel_version, container_runtime_version, os_image, node_image), 'unknown') as version,
        unnest([valid_from, valid_to]) as changed_at,
        unnest([1, -1]) as sign
    from bridged('nodes_history', utc(start), utc(stop))
    where not is_virtual
),

totals as materialized (
    select cluster, version, changed_at, sum(sum(sign)) over (partition by cluster, version order by changed_at)::bigint as nodes
    from edges
    where changed_at is not null
    group by cluster, version, changed_at
),

points as (
    select ts, cluster, version, is_stale
    from series_points(utc(start), utc(stop), step)
    join (select distinct cluster, version from totals) using (cluster)
)

select ts, p.cluster, p.version, nodes, is_stale
from points as p
asof join totals as t on t.cluster = p.cluster and t.version = p.version and t.changed_at <= p.ts
where nodes > 0
