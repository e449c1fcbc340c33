-- How long do new nodes take to become Ready and usable, and which never do?
--
-- range: 30d
-- by: pool instance_type node_image
-- has: node_name pool zone instance_type capacity_type
-- day: utc_day(requested_at)
-- note: Times run from the creation of the NodeClaim, or of the Node if it has none. A time to usable that only a snapshot gives is late by up to the time between two.
with started as materialized (
    select $calendar * from node_startups($start, $stop)
)

select $by
    count(*) as nodes,
    round(median(seconds_to_ready)) as median_seconds_to_ready,
    round(quantile_cont(seconds_to_ready, 0.95)) as p95_seconds_to_ready,
    round(median(seconds_to_usable)) as median_seconds_to_usable,
    round(quantile_cont(seconds_to_usable, 0.95)) as p95_seconds_to_usable,
    count(*) filter (never_ready) as never_ready,
    count(*) filter (never_usable) as never_usable,
    count(*) filter (seconds_to_ready is null and not never_ready) as ready_unknown,
    count(*) filter (seconds_to_usable is null and not never_usable) as usable_unknown,
    bool_or(is_stale) as is_stale,
    list_sort(coalesce(list(node_name) filter (never_usable), [])) as never_usable_nodes
from (
    from (from started where node_uid is not null) $join_scope
    union all by name
    from (from started where node_uid is null) join $unseen_scope using (cluster)
)
where scope_from <= seen_at and seen_at < scope_to
group by all
having count(*) > 0
order by all
