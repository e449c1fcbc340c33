-- GPU machines in the latest known state, the broken ones first.
select node_name, cluster, status, gpu_model, physical, allocatable, node_uid
from gpu_inventory
where cluster in $clusters
order by status = 'ok', cluster, gpu_model, node_name
