-- The nodes that a search finds. An IP address must match whole, and other text may be a part of a name or an id.
select cluster, node_uid
from nodes_history
where len($addresses::varchar[]) = 0
    and contains(lower(concat_ws(' ', node_name, instance_id, provider_id, node_uid)), lower($search))
union
select cluster, node_uid
from addresses_history
where if(len($addresses::varchar[]) = 0, contains(lower(address), lower($search)), lower(address) in $addresses::varchar[])
