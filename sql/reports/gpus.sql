-- Which GPUs are there, and which can no pod use?
--
-- shows: cluster node_name pool instance_type gpu_model
with listed as (
    from (select * exclude (is_stale) from gpu_inventory)
    $join_scope
    where $match is null or contains(lower(concat_ws(' ', node_name, pool, instance_type, gpu_model, status)), lower($match))
)

select $by cluster, node_name, pool, instance_type, gpu_model, physical, advertised, allocatable, status, ready, is_stale
from listed
order by $order status in ('ok', 'dra'), cluster, pool, node_name
