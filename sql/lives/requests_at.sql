-- The rows of node_requests for one instant, as if it lasted an hour, for the clusters of a table that is given by its
-- name. That table's `day` and `is_known` are passed on.
create macro requests_at(clusters_table, moment) as table
with capacity as materialized (
    select
        day, cluster, node_uid, node_name, coalesce(columns(['zone', 'pool', 'instance_type', 'capacity_type']), 'unknown'),
        is_known, moment as counted_from, moment as surely_until, moment as possibly_until, gpu_count,
        card_mib(annotations) as mib_per_card,
        cpu_allocatable as cpu_allocatable_hours,
        memory_allocatable_bytes / 2 ** 30 as memory_allocatable_gib_hours,
        gpus_in(allocatable, 'device') as gpu_allocatable_hours
    from nodes_history
    join query_table(clusters_table) using (cluster)
    where not is_virtual and valid_from <= moment and (valid_to is null or valid_to > moment)
)

select * exclude (gpu_count, mib_per_card) from capacity
union all by name
select
    capacity.* exclude (gpu_count, mib_per_card, cpu_allocatable_hours, memory_allocatable_gib_hours, gpu_allocatable_hours),
    namespace, workload_kind, workload, pod_labels, namespace_labels,
    cpu_request as cpu_requested_hours,
    memory_request_bytes / 2 ** 30 as memory_requested_gib_hours,
    coalesce(cards_requested(shares, mib_per_card) * gpu_allocatable_hours / nullif(gpu_count, 0), gpu_request) as gpu_requested_hours
from pods_between(moment, moment)
join capacity using (cluster, node_name)
where is_known
