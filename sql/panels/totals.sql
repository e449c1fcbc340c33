-- The fleet at the window's end and seven days before. Virtual nodes are in no other total.
select
    ts,
    sum(nodes)::bigint as nodes,
    sum(nodes - ready_nodes)::bigint as not_ready,
    sum(cpu_capacity) as cpu_cores,
    round(sum(memory_capacity_bytes) / 2 ** 30) as memory_gib,
    sum(gpus)::bigint as gpus,
    sum(virtual_nodes)::bigint as virtual_nodes,
    count(distinct cluster) as clusters
from fleet_series($stop - interval 168 hour, $stop, interval 168 hour)
where cluster in $clusters
group by ts
order by ts
