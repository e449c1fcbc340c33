-- The nodes that one node's machine has been, the earliest first.
with lives as materialized (
    from node_machines
)

select cluster, node_uid, node_name, first_seen_at, gone_at, joined_by
from lives
where machine_key = (select machine_key from lives where cluster = $cluster and node_uid = $uid)
order by first_seen_at, cluster, node_uid
