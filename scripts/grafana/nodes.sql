-- Virtual nodes are left out. Within a gap, the last known state is carried forward.
--
-- title: Nodes at midnight UTC
-- draw: bars
select ts as time, cluster as metric, sum(nodes)::float8 as value
from ${schema}.fleet_daily
where @is_chosen and $__timeFilter(ts)
group by 1, 2
order by 1, 2
