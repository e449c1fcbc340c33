-- Nodes that run each version, the oldest at the bottom.
select ts, cluster, version, nodes, is_stale
from software_series($component, $start, $stop, $step)
where cluster in $clusters and contains(lower(version), lower($search))
order by version_key(version), version, ts, cluster
