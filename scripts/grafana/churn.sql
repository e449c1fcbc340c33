-- These are lower bounds: a node that came and went between two snapshots is not counted.
--
-- title: Nodes added and removed each UTC day
-- draw: bars side by side
select day::timestamp at time zone 'UTC' as time, sum(added)::float8 as added, sum(removed)::float8 as removed
from ${schema}.churn_daily
where @is_chosen and @is_day_in_range
group by 1
order by 1
