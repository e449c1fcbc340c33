-- Nodes in the ten largest clusters and in the rest.
with series as materialized (
    from fleet_series($start, $stop, $step)
    where cluster in $clusters
),

largest as (
    select cluster, row_number() over (order by sum(nodes) desc, cluster) as place
    from series
    group by cluster
)

select
    ts,
    if(place <= 10, cluster, 'other') as cluster,
    sum(nodes)::bigint as nodes
from series
join largest using (cluster)
group by all
order by min(place), ts
