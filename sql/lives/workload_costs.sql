-- The rows of workload_costs_between, for times that are TIMESTAMPTZ.
create macro workload_costs(start, stop) as table
with requests as materialized (
    select
        cluster, node_uid, day, variant, namespace, workload_kind, workload,
        sum(known_hours) / nullif(sum(hours), 0) as known,
        sum(columns('_(allocatable|requested)_'))
    from node_requests(start, stop)
    group by all
),

-- CPU and memory weigh the same. GPUs are most of what their machines cost.
weighed as materialized (
    select
        cluster, node_uid, day, variant, asked.namespace, asked.workload_kind, asked.workload, room.known,
        case when room.gpu_allocatable_hours > 0 then 0.1 else 0.5 end * (
            coalesce(asked.cpu_requested_hours / nullif(room.cpu_allocatable_hours, 0), 0)
            + coalesce(asked.memory_requested_gib_hours / nullif(room.memory_allocatable_gib_hours, 0), 0)
        ) + 0.8 * coalesce(asked.gpu_requested_hours / nullif(room.gpu_allocatable_hours, 0), 0) as weight
    from requests as asked
    join (from requests where namespace is null and known > 0) as room using (cluster, node_uid, day, variant)
),

totals as materialized (
    select cluster, node_uid, day, variant, any_value(known) as known, sum(weight) as taken from weighed group by all
),

parts as (
    select cluster, node_uid, day, variant, namespace, workload_kind, workload, w.known * weight / greatest(taken, 1) as part
    from weighed as w
    join totals using (cluster, node_uid, day, variant)
    where namespace is not null
    union all
    select cluster, node_uid, day, variant, '(idle)', '(idle)', '(idle)', known * (1 - taken) from totals where taken < 1 - 1e-9
    union all
    select cluster, node_uid, day, variant, null, null, null, 1 - known from totals where known < 1 - 1e-9
)

select
    costs.* exclude (variant) replace (
        cost * coalesce(part, 1) as cost,
        hours * coalesce(part, 1) as hours,
        hours_min * coalesce(part, 1) as hours_min,
        unpriced_hours * coalesce(part, 1) as unpriced_hours
    ),
    coalesce(namespace, '(unknown)') as namespace,
    coalesce(workload_kind, '(unknown)') as workload_kind,
    coalesce(workload, '(unknown)') as workload
from node_costs(start, stop) as costs
left join parts using (cluster, node_uid, day, variant)
