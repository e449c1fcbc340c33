-- The capacity of the nodes. Within a gap, the last known state is carried forward.
--
-- title: CPU cores at midnight UTC
-- draw: bars
select ts as time, cluster as metric,
    case when sum(cpu_capacity) > 0 or count(cpu_capacity) = count(*) then sum(cpu_capacity)::float8 end as value
from ${schema}.fleet_daily
where @is_chosen and $__timeFilter(ts)
group by 1, 2
order by 1, 2
