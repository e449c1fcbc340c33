-- A machine that is still in the fleet has had the threshold's number of unplanned faults in 30 days, under any name.
--
-- threshold: 3
with lives as materialized (
    from node_machines
),

latest as (
    select cluster, node_name, machine_key, confirmed_at
    from lives
    join cluster_cadence using (cluster)
    where gone_at is null
    qualify row_number() over (partition by machine_key order by first_seen_at desc, node_name, cluster) = 1
),

failures as (
    select machine_key, started_at, class from node_faults join lives using (cluster, node_uid) where planned is null
)

select
    cluster, node_name, min(started_at) as since,
    format('{} faults in 30 days: {}', count(*), array_to_string(list_sort(list_distinct(list(class))), ', ')) as detail
from latest
join failures using (machine_key)
where hours_between(started_at, confirmed_at) <= 30 * 24
group by cluster, node_name
having count(*) >= $threshold
