-- What changed in the window, the latest first. The time is that of the first snapshot that showed it.
select observed_at, cluster, node_name, pool, event, field, old_value, new_value, node_uid
from node_events_between($start, $stop)
where cluster in $clusters and ($search = '' or (cluster, node_uid) in (
    select (cluster, node_uid)
    from nodes_history
    where valid_from <= $stop and (valid_to is null or valid_to >= $start)
        and contains(lower(concat_ws(' ', node_name, internal_ip, external_ip, instance_id)), lower($search))
))
order by observed_at desc, cluster, node_name, event, field
