-- Each node as it was when it last matched.
with departed as materialized (
    from node_departures where cluster in $clusters
)

from (
    select listed.*, cause, evidence, were_events_collected, false as is_from_events
    from $nodes as listed
    left join departed using (cluster, node_uid)
    union all by name
    select
        cluster, node_uid, node_name, 'gone' as state, pool, instance_type, capacity_type, zone, false as is_virtual, created_at,
        gone_at, cause, evidence, were_events_collected, is_from_events
    from departed
    where is_from_events and gone_at > $start and coalesce(created_at, last_seen_at) <= $stop and $of_events
)
order by $order, cluster, node_name, node_uid
