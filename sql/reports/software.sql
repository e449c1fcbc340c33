-- Who runs which kubelet, kernel, runtime, OS or node image, and since when?
select $by component, version, cluster, pool, nodes, virtual_nodes, first_seen_at, last_seen_at, cleared_at, scope.is_stale
from software_exposure
join $scope as scope using (cluster)
where first_seen_at <= $stop and (cleared_at is null or cleared_at > $start)
    and ($component is null or component = $component)
    and ($match is null or contains(lower(version), lower($match)))
    and ($below is null or coalesce(version_key(version) < version_key($below), true))
order by $by component, version_key(version), version, cluster, pool
