-- (idle) is what no pod requested, and (unknown) is the time in which pods were not collected.
--
-- title: Cost by namespace, in whole UTC days
-- width: 24
select namespace, @cost_columns
from ${schema}.workload_costs_daily
where @is_chosen and @is_day_in_range
group by namespace, currency
order by cost desc nulls last, namespace
