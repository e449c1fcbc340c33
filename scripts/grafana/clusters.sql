-- Whether each cluster's record is fresh. A cluster also turns stale here if sync has stopped.
--
-- title: Clusters now
select cluster, state, nodes, ready_nodes, last_ok_at,
    case when last_ok_at is null or last_error_at > last_ok_at then last_error end as error
from ${schema}.clusters
where @is_chosen
order by array_position(array['stale', 'never_seen', 'failing', 'ok', 'retired'], state), cluster
