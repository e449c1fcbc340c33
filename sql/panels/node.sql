-- A node's last version that starts by the window's end, else its first.
select node_name, pool, instance_type, capacity_type, zone, internal_ip, instance_id, created_at, valid_from, valid_to
from nodes_history
where cluster in $clusters and node_uid = $node
order by if(valid_from <= $stop, valid_from, null) desc nulls last, valid_from
limit 1
