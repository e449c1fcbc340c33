-- Which nodes need a look?
--
-- recalls: 24h
-- shows: cluster node_name pool
with listed as (
    from (select * exclude (is_stale) from attention)
    $join_scope
    where $match is null or contains(lower(concat_ws(' ', node_name, pool, finding, detail)), lower($match))
)

select $by cluster, node_name, pool, finding, since, detail, is_stale
from listed
join $cluster_ranks using (cluster)
order by $order
    list_position(['not_ready', 'flapping', 'gpus_not_allocatable', 'pressure', 'condition', 'stuck_deleting', 'planned_work', 'cordoned'], finding),
    cluster_rank, node_name, detail
