-- What happened to which node, in order?
--
-- range: 1d
select $by observed_at, cluster, node_name, pool, event, field, old_value, new_value, is_stale
from node_events_between($start, $stop)
join $scope using (cluster)
where $match is null or contains(lower(concat_ws(' ', node_name, pool, event, field, old_value, new_value)), lower($match))
order by $by observed_at, cluster, node_name, event, field, old_value, new_value
