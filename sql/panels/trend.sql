-- Nodes in the ten largest clusters and in the rest, the steadiest at the bottom.
with sizes as materialized (
    select ts, cluster, sum(nodes) as nodes
    from fleet_series($start, $stop, $step)
    where cluster in $clusters
    group by ts, cluster
),

ranked as (
    select
        cluster,
        row_number() over (order by sum(nodes) desc, cluster) <= 10 as is_named,
        max(nodes) - min(nodes) as swing
    from sizes
    group by cluster
)

select ts, if(is_named, cluster, 'other') as cluster, sum(nodes)::bigint as nodes
from sizes
join ranked using (cluster)
group by ts, is_named, 2
order by is_named desc, max(if(is_named, swing, 0)), 2, ts
