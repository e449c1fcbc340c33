-- It counts the whole of each UTC day that the range touches. The cost leaves out the unpriced hours.
--
-- title: Cost by cluster, in whole UTC days
select cluster, @cost_columns
from ${schema}.node_costs_daily
where @is_chosen and @is_day_in_range
group by cluster, currency
order by cost desc nulls last, cluster
