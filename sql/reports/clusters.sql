-- Which clusters are recorded, and how fresh is each?
--
-- shows: cluster
select $by cluster, state, nodes, ready_nodes, virtual_nodes, server_version, last_ok_at, age,
    case when last_ok_at is null or last_error_at > last_ok_at then last_error end as error
from clusters
join $scope using (cluster)
join $cluster_ranks using (cluster)
order by $order cluster_rank
