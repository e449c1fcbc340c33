-- Physical GPUs, as far as they can be counted. Within a gap, the last known state is carried forward.
--
-- title: GPUs at midnight UTC
-- draw: bars
select ts as time, cluster as metric,
    case when sum(gpus) > 0 or count(gpus) = count(*) then sum(gpus)::float8 end as value
from ${schema}.fleet_daily
where @is_chosen and $__timeFilter(ts)
group by 1, 2
order by 1, 2
