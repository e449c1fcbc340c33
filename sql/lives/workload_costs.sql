-- The rows of workload_costs_between, for times that are TIMESTAMPTZ.
create macro workload_costs(start, stop) as table
with requests as materialized (
    select
        cluster, node_uid, day, variant, namespace, workload_kind, workload, pod_labels, namespace_labels,
        sum(known_hours) / nullif(sum(hours), 0) as known,
        sum(columns('_(allocatable|requested)_'))
    from node_requests(start, stop)
    group by all
),

-- By default CPU and memory weigh the same, and GPUs are most of what their machines cost.
weights as (
    select
        coalesce(max(value::double) filter (key = 'cpu'), 1) as of_cpu,
        coalesce(max(value::double) filter (key = 'memory'), 1) as of_memory,
        coalesce(max(value::double) filter (key = 'gpu'), 8) as of_gpu
    from settings
    where name = 'cost_weight'
),

weighed as materialized (
    select
        cluster, node_uid, day, variant, asked.namespace, asked.workload_kind, asked.workload, asked.pod_labels,
        asked.namespace_labels, room.known,
        (
            of_cpu * coalesce(asked.cpu_requested_hours / nullif(room.cpu_allocatable_hours, 0), 0)
            + of_memory * coalesce(asked.memory_requested_gib_hours / nullif(room.memory_allocatable_gib_hours, 0), 0)
            + of_gpu * coalesce(asked.gpu_requested_hours / nullif(room.gpu_allocatable_hours, 0), 0)
        ) / (of_cpu + of_memory + case when room.gpu_allocatable_hours > 0 then of_gpu else 0 end) as weight
    from requests as asked
    join (from requests where namespace is null and known > 0) as room using (cluster, node_uid, day, variant)
    cross join weights
),

totals as materialized (
    select cluster, node_uid, day, variant, any_value(known) as known, sum(weight) as taken from weighed group by all
),

parts as (
    select cluster, node_uid, day, variant, namespace, workload_kind, workload, pod_labels, namespace_labels,
        w.known * weight / greatest(taken, 1) as part
    from weighed as w
    join totals using (cluster, node_uid, day, variant)
    where namespace is not null
    union all
    select cluster, node_uid, day, variant, '(idle)', '(idle)', '(idle)', null, null, known * (1 - taken) from totals where taken < 1 - 1e-9
    union all
    select cluster, node_uid, day, variant, null, null, null, null, null, 1 - known from totals where known < 1 - 1e-9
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
    coalesce(workload, '(unknown)') as workload,
    pod_labels,
    namespace_labels
from node_costs(start, stop) as costs
left join parts using (cluster, node_uid, day, variant)
