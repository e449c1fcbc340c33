-- What changed, the latest first. The time is that of the first snapshot that showed it.
select observed_at, cluster, node_name, pool, event, field, old_value, new_value, node_uid
from node_events_between($start, $stop)
where cluster in $clusters and $conditions
order by observed_at desc, cluster, node_name, event, field, node_uid, old_value, new_value
