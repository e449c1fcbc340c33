-- What fleet_series gives, for times that are TIMESTAMPTZ. It counts the versions of a table that is given by its name,
-- and groups by that table's column `attributes` too.
create macro fleet_states(versions_table, first_point, last_point, step) as table
with points as materialized (
    from series_points(first_point, last_point, step)
),

-- Each version adds itself where it starts and takes itself away where it ends, so the cost follows the number of
-- versions, not versions times points. The sums are exact: an error in a running total would never go away.
edges as (
    select
        cluster,
        coalesce(pool, 'unknown') as pool,
        coalesce(capacity_type, 'unknown') as capacity_type,
        -- Until a rederive, the stored column may hold 0 for a placeholder.
        kubernetes_minor(kubelet_version) as kubelet_minor,
        attributes,
        ready,
        is_virtual,
        try_cast(cpu_capacity * 1000 as bigint) as millicores,
        memory_capacity_bytes,
        gpu_count,
        unnest([valid_from, valid_to]) as changed_at,
        unnest([1, -1]) as sign
    from query_table(versions_table)
),

-- Summing before the ASOF join also keeps equal rows out of it, which DuckDB 1.4 would count once.
moves as (
    select
        cluster, pool, capacity_type, kubelet_minor, attributes, changed_at,
        sum(sign * (not is_virtual)::int) as real_nodes,
        sum(sign * (not is_virtual and ready)::int) as ready_machines,
        sum(sign * is_virtual::int) as virtuals,
        sum(sign * millicores::hugeint) filter (not is_virtual) as millicores,
        sum(sign * memory_capacity_bytes::hugeint) filter (not is_virtual) as bytes,
        sum(sign * gpu_count::bigint) filter (not is_virtual) as gpus,
        sum(sign) filter (not is_virtual and millicores is null) as no_cpu,
        sum(sign) filter (not is_virtual and memory_capacity_bytes is null) as no_memory,
        sum(sign) filter (not is_virtual and gpu_count is null) as no_gpus
    from edges
    group by all
),

changes as (
    select
        m.cluster, pool, capacity_type, kubelet_minor, attributes, step_number,
        sum(real_nodes) as real_nodes, sum(ready_machines) as ready_machines, sum(virtuals) as virtuals,
        sum(millicores) as millicores, sum(bytes) as bytes, sum(gpus) as gpus,
        sum(no_cpu) as no_cpu, sum(no_memory) as no_memory, sum(no_gpus) as no_gpus
    from moves as m
    asof join points as p on p.cluster = m.cluster and p.ts >= m.changed_at
    group by all
),

totals as (
    select
        cluster, pool, capacity_type, kubelet_minor, attributes,
        step_number as first_step,
        coalesce(lead(step_number) over running, (select max(step_number) + 1 from points)) as next_step,
        sum(real_nodes) over running as real_nodes,
        sum(ready_machines) over running as ready_machines,
        sum(virtuals) over running as virtuals,
        sum(millicores) over running as millicores,
        sum(bytes) over running as bytes,
        sum(gpus) over running as gpus,
        sum(no_cpu) over running as no_cpu,
        sum(no_memory) over running as no_memory,
        sum(no_gpus) over running as no_gpus
    from changes
    window running as (partition by cluster, pool, capacity_type, kubelet_minor, attributes order by step_number)
),

filled as (
    select *, unnest(range(first_step, next_step)) as step_number
    from totals
    where real_nodes + virtuals > 0
)

select
    ts,
    cluster,
    coalesce(pool, 'unknown') as pool,
    coalesce(capacity_type, 'unknown') as capacity_type,
    kubelet_minor,
    coalesce(real_nodes, 0)::bigint as nodes,
    coalesce(ready_machines, 0)::bigint as ready_nodes,
    coalesce(virtuals, 0)::bigint as virtual_nodes,
    known_sum(millicores, no_cpu)::double / 1000 as cpu_capacity,
    try_cast(known_sum(bytes, no_memory) as bigint) as memory_capacity_bytes,
    known_sum(gpus, no_gpus)::bigint as gpus,
    is_stale,
    observed_at,
    coalesce(no_gpus, 0)::bigint as unknown_gpu_nodes,
    attributes
from points
left join filled using (cluster, step_number)
