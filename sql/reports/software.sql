-- Who runs which kubelet, kernel, runtime, OS or node image, and since when?
--
-- shows: cluster pool
-- day: utc_day(first_seen_at)
with node_versions as (
    from (select *, $attributes from nodes_history) where is_wanted
)

select $by component, version, cluster, pool, nodes, virtual_nodes, first_seen_at, last_seen_at, cleared_at, scope.is_stale
from (select $unpacked $calendar * from software_of('node_versions', $at))
join $scope as scope using (cluster)
where first_seen_at <= $stop and (cleared_at is null or cleared_at > $start)
    and (not $is_at or nodes + virtual_nodes > 0)
    and ($component is null or component = $component)
    and ($match is null or contains(lower(version), lower($match))
        -- An unknown version may be the one in question. A bare search is spared every pool's unknown node image.
        or (is_placeholder(component, version) and coalesce($below, $component) is not null))
    and ($below is null or coalesce(compare_software(component, version, $below) < 0, true))
order by $order component, version_key(version), version, cluster, pool
