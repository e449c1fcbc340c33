-- The fleet every five days.
select
    utc_day(ts) as day,
    sum(nodes)::bigint as nodes,
    coalesce(sum(nodes) filter (capacity_type = 'spot'), 0)::bigint as spot,
    sum(cpu_capacity)::bigint as cpu_cores,
    sum(gpus)::bigint as gpus,
    coalesce(sum(nodes) filter (kubelet_minor = 36), 0)::bigint as "on_1.36",
    bar("on_1.36", 0, sum(nodes), 30).rtrim() as upgraded
from fleet_series((select min(taken_at) from observations), (select max(taken_at) from observations), interval 5 day)
group by ts
order by ts
