-- A node is as old as the threshold.
--
-- threshold: 90d
select cluster, node_name, created_at + $threshold as since, 'created on ' || utc_day(created_at) as detail
from nodes
join cluster_cadence using (cluster)
where not is_virtual and confirmed_at - created_at >= $threshold
