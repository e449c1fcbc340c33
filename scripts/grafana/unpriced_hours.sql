-- Node hours that no bill and no price covers, and that are in no cost.
--
-- title: Hours with no price each UTC day
-- draw: bars
select day::timestamp at time zone 'UTC' as time, cluster as metric, sum(unpriced_hours) as value
from ${schema}.node_costs_daily
where @is_chosen and @is_day_in_range
group by 1, 2
order by 1, 2
