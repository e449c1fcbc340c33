-- The rows of node_departures for the chosen machines, with day, is_stale, and the tags and labels to group by.
with departed as materialized (
    select * exclude (were_events_collected), utc_day(gone_at) as day
    from node_departures_between($start, $stop, with_coverage := false)
    where not is_virtual
)

from (
    from (from departed where not is_from_events) join $node_scope using (cluster, node_uid)
    union all by name
    from (from departed where is_from_events) join $unlabelled_scope using (cluster)
)
where scope_from <= gone_at and gone_at < scope_to
