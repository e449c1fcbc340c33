-- One row: a node's lifetime, what it was when last seen, and why it went.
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
),

departure as materialized (
    from node_departures_between('0001-01-02', '9999-01-01', only_names := names_of_node($cluster, $uid))
    where cluster = $cluster and node_uid = $uid
)

select
    life.*, last_version.*, (select coalesce(list(address order by position, address), []) from held) as addresses,
    d.cause, d.evidence, d.were_events_collected, false as is_from_events
from node_lifetimes as life
cross join last_version
left join departure as d on true
where life.cluster = $cluster and life.node_uid = $uid
union all by name
select * exclude (evidence_at, removed_at), 'removed' as ended_by, []::varchar[] as last_taints, []::varchar[] as addresses
from departure
where is_from_events
