-- A node is still there the threshold after its deletion was asked for.
--
-- threshold: 1h
select cluster, node_name, deletion_requested_at as since, 'a finalizer holds its deletion' as detail
from nodes
join cluster_cadence using (cluster)
where confirmed_at - deletion_requested_at >= $threshold
