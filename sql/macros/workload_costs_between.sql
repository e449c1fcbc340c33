-- The rows of node_costs_between, each split by what the node's pods requested. The parts add up to the whole: (idle)
-- is what no pod requested, and (unknown) is the time in which pods are not known.
create macro workload_costs_between(start, stop) as table
with costs as materialized (
    from node_costs_between(start, stop)
),

offered as materialized (
    from allocatable_between(start, stop)
),

room as (
    select
        cluster, node_uid, day,
        sum(cpu_allocatable * hours_between(offered_from, offered_to)) as cpu_room,
        sum(memory_allocatable_bytes * hours_between(offered_from, offered_to)) as memory_room,
        sum(gpu_allocatable * hours_between(offered_from, offered_to)) as gpu_room
    from offered
    group by all
),

requested as (
    select
        cluster, node_uid, day, namespace, workload_kind, workload,
        sum(cpu_request * held) as cpu, sum(memory_request_bytes * held) as memory, sum(gpu_request * held) as gpu
    from (
        select *, hours_between(greatest(valid_from, offered_from), least(valid_to, offered_to)) as held
        from pod_days_between(start, stop)
        join offered using (cluster, node_name, day)
        where periods_overlap(valid_from, valid_to, offered_from, offered_to)
    )
    group by all
),

-- CPU and memory weigh the same. GPUs are most of what their machines cost.
weighed as (
    select
        cluster, node_uid, day, namespace, workload_kind, workload,
        case when gpu_room > 0 then 0.1 else 0.5 end
            * (coalesce(cpu / nullif(cpu_room, 0), 0) + coalesce(memory / nullif(memory_room, 0), 0))
            + 0.8 * coalesce(gpu / nullif(gpu_room, 0), 0) as weight
    from requested
    join room using (cluster, node_uid, day)
),

node_days as materialized (
    select cluster, node_uid, day, known, coalesce(taken, 0) as taken
    from (
        select
            cluster, node_uid, day,
            least(coalesce(sum(share_within(counted_from, possibly_until, known_from, known_to)) filter (known_from is not null), 0), 1)
                as known
        from (select distinct cluster, node_uid, day, counted_from, possibly_until from costs where not is_virtual)
        left join pod_coverage_days(start, stop) using (cluster, day)
        group by all
    )
    left join (select cluster, node_uid, day, sum(weight) as taken from weighed group by all) using (cluster, node_uid, day)
),

parts as (
    select cluster, node_uid, day, namespace, workload_kind, workload, known * weight / greatest(taken, 1) as part
    from weighed
    join node_days using (cluster, node_uid, day)
    where known > 0
    union all
    select cluster, node_uid, day, '(idle)', '(idle)', '(idle)', known * (1 - taken)
    from node_days
    where known > 0 and taken < 1
    union all
    select cluster, node_uid, day, '(unknown)', '(unknown)', '(unknown)', 1 - known
    from node_days
    where known < 1 - 1e-9
)

select
    costs.* replace (
        cost * coalesce(part, 1) as cost,
        hours * coalesce(part, 1) as hours,
        hours_min * coalesce(part, 1) as hours_min,
        unpriced_hours * coalesce(part, 1) as unpriced_hours
    ),
    coalesce(namespace, '(unknown)') as namespace,
    coalesce(workload_kind, '(unknown)') as workload_kind,
    coalesce(workload, '(unknown)') as workload
from costs
left join parts using (cluster, node_uid, day)
