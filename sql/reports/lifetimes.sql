-- How long had the nodes that went lived, and why did they go?
--
-- range: 30d
-- by: cluster pool capacity_type
-- has: node_name pool instance_type capacity_type zone
-- groups: removal_hint
-- day: utc_day(gone_at)
-- note: Lifetimes read long: a node that came and went between two snapshots is not counted. interrupted counts only those last seen with an interruption taint, so 0 proves nothing: see the report interruptions.
select $by
    count(*) as removed,
    round(min(lifetime_hours), 1) as shortest_hours,
    round(median(lifetime_hours), 1) as median_hours,
    round(max(lifetime_hours), 1) as longest_hours,
    count(*) filter (removal_hint = 'interruption') as interrupted,
    bool_or(is_stale) as is_stale
from (
    select $calendar * exclude (provider, region, instance_id) replace (coalesce(removal_hint, 'unknown') as removal_hint)
    from node_lifetimes_within($start, $stop)
)
$join_scope
where ended_by = 'removed' and not is_virtual and gone_at between $start and $stop
    and scope_from <= gone_at and gone_at < scope_to
group by all
order by all
