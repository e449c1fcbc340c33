-- Hours in the window, in all and for the ten largest of each kind. Virtual nodes are left out.
with used as (
    select cluster, pool, instance_type, capacity_type, sum(hours) as hours, sum(cpu_hours) as cpu_hours, sum(gpu_hours) as gpu_hours
    from node_hours_between($start, $stop, by_day := false)
    where cluster in $clusters and not is_virtual
    group by all
),

named as (
    select
        unnest(['total', 'team', 'cluster', 'pool', 'instance_type']) as grouped_by,
        unnest(['total', coalesce(tags['team'], 'unknown'), cluster, cluster || ' / ' || pool, instance_type]) as name,
        capacity_type, hours, cpu_hours, gpu_hours
    from used
    join clusters using (cluster)
),

largest as (
    select grouped_by, name, row_number() over (partition by grouped_by order by sum(hours) desc, name) as place
    from named
    group by grouped_by, name
)

select
    grouped_by,
    if(place <= 10, name, 'other') as name,
    coalesce(capacity_type, 'all') as capacity_type,
    round(sum(hours), 1) as hours,
    round(sum(hours) / nullif((select sum(hours) from used), 0), 4) as share,
    round(sum(cpu_hours), 1) as cpu_hours,
    round(sum(gpu_hours), 1) as gpu_hours
from named
join largest using (grouped_by, name)
group by grouped_by, 2, rollup (named.capacity_type)
order by grouped_by, min(place), 3
