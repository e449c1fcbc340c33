-- The latest known state, worst first.
select cluster, state, nodes, nodes - ready_nodes as not_ready, server_version, age
from clusters
where cluster in $clusters
order by list_position(['stale', 'never_seen', 'failing', 'ok', 'retired'], state), not_ready desc, nodes desc, cluster
