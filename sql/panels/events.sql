-- What changed, the latest first. The time is that of the first snapshot that showed it.
select observed_at, e.cluster, node_name, pool, event, field, old_value, new_value, e.node_uid, cause, evidence, were_events_collected
from (from node_events_between($start, $stop) where cluster in $clusters and $conditions) as e
left join (
    select 'removed' as event, cluster, node_uid, cause, evidence, were_events_collected from node_departures_within($start, $stop)
) using (event, cluster, node_uid)
order by observed_at desc, cluster, node_name, event, field, node_uid, old_value, new_value
