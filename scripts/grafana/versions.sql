-- How far upgrades have come.
--
-- title: Nodes by kubelet version at midnight UTC
-- draw: bars
select ts as time, coalesce('1.' || kubelet_minor, 'unknown') as metric, sum(nodes)::float8 as value
from ${schema}.fleet_daily
where @is_chosen and $__timeFilter(ts)
group by 1, 2
order by 1, 2
