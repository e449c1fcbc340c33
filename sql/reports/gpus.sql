-- Which GPUs are there, and which can no pod use?
select $by cluster, node_name, pool, instance_type, gpu_model, physical, advertised, allocatable, status, ready, scope.is_stale
from gpu_inventory
join $node_scope as scope using (cluster, node_uid)
where $match is null or contains(lower(concat_ws(' ', node_name, pool, instance_type, gpu_model, status)), lower($match))
order by $by status in ('ok', 'dra'), cluster, pool, node_name
