-- The lines are not stacked, because their currencies may differ. The cost leaves out the unpriced hours.
--
-- title: Cost each UTC day
-- draw: lines
-- decimals: 2
select day::timestamp at time zone 'UTC' as time, cluster || ' (' || currency || ')' as metric, sum(cost) as value
from ${schema}.node_costs_daily
where @is_chosen and @is_day_in_range and currency is not null
group by 1, 2
order by 1, 2
