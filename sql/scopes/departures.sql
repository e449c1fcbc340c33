-- The rows of node_departures for the chosen machines, with is_stale and all that they are grouped by.
with departed as materialized (
    select $calendar * from (select *, utc_day(gone_at) as day from node_departures_within($start, $stop)) where not is_virtual
)

from (
    from (from departed where not is_from_events) $join_scope
    union all by name
    from (from departed where is_from_events) join $unseen_scope using (cluster)
)
where scope_from <= gone_at and gone_at < scope_to
