-- How long had the nodes that went lived, and why did they go?
--
-- range: 30d
-- groups: cluster pool instance_type capacity_type zone removal_hint
-- by: cluster pool capacity_type
-- note: Lifetimes read long: a node that came and went between two snapshots is not counted.
select $by
    count(*) as removed,
    round(min(lifetime_hours), 1) as shortest_hours,
    round(median(lifetime_hours), 1) as median_hours,
    round(max(lifetime_hours), 1) as longest_hours,
    count(*) filter (removal_hint = 'interruption') as interrupted,
    bool_or(is_stale) as is_stale
from (select * replace (coalesce(removal_hint, 'unknown') as removal_hint) from node_lifetimes)
join $scope using (cluster)
where ended_by = 'removed' and not is_virtual and gone_at between $start and $stop
group by all
order by all
