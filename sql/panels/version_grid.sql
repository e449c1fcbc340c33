-- Nodes at the window's end: the ten clusters furthest behind, and the rest.
with sizes as materialized (
    from fleet_series($stop, $stop, interval 1 hour)
    where cluster in $clusters and nodes > 0
),

oldest as (
    select cluster, row_number() over (order by min(kubelet_minor), sum(nodes) desc, cluster) as place
    from sizes
    group by cluster
)

select if(place <= 10, cluster, 'other') as cluster, coalesce('1.' || kubelet_minor, 'unknown') as kubelet, sum(nodes)::bigint as nodes
from sizes
join oldest using (cluster)
group by all
order by min(place), kubelet
