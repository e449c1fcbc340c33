-- Who runs each version in the latest known state, the oldest first, then the pools that are rid of it.
select version, cluster, pool, nodes, first_seen_at, cleared_at, is_stale
from software_exposure
where cluster in $clusters and component = $component and contains(lower(version), lower($search))
    and first_seen_at <= $stop and coalesce(cleared_at, $stop) >= $start and virtual_nodes = 0
order by nodes = 0, version_key(version), version, nodes desc, cluster, pool
