-- One row: a node's lifetime, and what it was when last seen.
with last_version as (
    select ready, unschedulable, kubelet_version, os_image, kernel_version, container_runtime_version
    from nodes_history
    where cluster = $cluster and node_uid = $uid
    order by valid_from desc
    limit 1
),

held as (
    select address, min(position) as position
    from addresses_history
    where cluster = $cluster and node_uid = $uid and address <> node_name
    group by address
)

select life.*, last_version.*, (select coalesce(list(address order by position, address), []) from held) as addresses
from node_lifetimes as life, last_version
where cluster = $cluster and node_uid = $uid
