-- Why did nodes go, in each pool on each day?
--
-- range: 30d
-- by: day cluster pool
-- needs: Event
-- has: day node_name pool instance_type capacity_type zone
-- day: day
-- note: from_events counts those that came and went between two snapshots. Their pool is seldom known.
select $by
    cause,
    count(*) as nodes,
    count(*) filter (is_from_events) as from_events,
    round(median(lifetime_hours), 1) as median_lifetime_hours,
    bool_or(is_stale) as is_stale
from $departures
group by all
order by all
