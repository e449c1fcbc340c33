-- Which nodes need a look?
--
-- recalls: 24h
select $by cluster, node_name, pool, finding, since, detail, scope.is_stale
from attention
join $node_scope as scope using (cluster, node_uid)
where $match is null or contains(lower(concat_ws(' ', node_name, pool, finding, detail)), lower($match))
order by $by
    list_position(['not_ready', 'flapping', 'gpus_not_allocatable', 'pressure', 'condition', 'stuck_deleting', 'cordoned'], finding),
    cluster, node_name, detail
