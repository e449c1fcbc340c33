-- One row per UTC day and cluster, and one for each pool that had nodes that day: the least, the mean and the most over
-- the time that was observed. Peaks do not add up, so choose a level and do not sum its pools. Virtual nodes are left out.
--
-- day: The UTC day. A day with no observed time has no row.
-- level: cluster for the whole cluster, or pool.
-- pool: The pool, or unknown. NULL for the whole cluster.
-- observed_hours: How much of the day these figures cover. Gaps are left out.
-- min_nodes: The fewest nodes at one time.
-- mean_nodes: The mean number of nodes, weighted by time.
-- peak_nodes: The most nodes at one time.
-- min_cpu_capacity: The fewest cores at one time.
-- mean_cpu_capacity: The mean number of cores.
-- peak_cpu_capacity: The most cores at one time.
-- min_memory_capacity_bytes: The least memory at one time.
-- mean_memory_capacity_bytes: The mean memory.
-- peak_memory_capacity_bytes: The most memory at one time.
-- min_gpus: The fewest physical GPUs at one time.
-- mean_gpus: The mean number of physical GPUs.
-- peak_gpus: The most physical GPUs at one time.
-- peak_unknown_gpu_nodes: The most nodes at one time whose GPUs could not be counted, and are in no figure.
create view fleet_daily_range as
-- Times are in microseconds. A stretch that ends with an observation includes that instant.
with stretches as materialized (
    select cluster, epoch_us(greatest(started_at, pruned_before('nodes'))) as low,
        epoch_us(coalesce(ended_at, last_ok_at))
            + (coalesce(lead(state) over (partition by cluster order by started_at, state = 'silent'), 'silent') = 'silent')::int as high
    from coverage
    join cluster_cadence using (cluster)
    qualify state = 'observed' and high > low
),

edges as (
    select
        cluster,
        coalesce(pool, 'unknown') as pool,
        try_cast(cpu_capacity * 1000 as bigint) as millicores,
        memory_capacity_bytes,
        gpu_count,
        epoch_us(unnest([valid_from, valid_to])) as changed_at,
        unnest([1, -1]) as sign
    from nodes_history
    where not is_virtual
),

moves as (
    select
        cluster, pool, changed_at,
        sum(sign) as machines,
        sum(sign * millicores::hugeint) as millicores,
        sum(sign * memory_capacity_bytes::hugeint) as bytes,
        sum(sign * gpu_count::bigint) as gpus,
        sum(sign * (millicores is null)::int) as no_cpu,
        sum(sign * (memory_capacity_bytes is null)::int) as no_memory,
        sum(sign * (gpu_count is null)::int) as no_gpus
    from edges
    where changed_at is not null
    group by grouping sets ((cluster, changed_at), (cluster, pool, changed_at))
),

-- Each cluster and pool is empty before its first node.
starts as (
    select cluster, pool, 0 as changed_at, 0 as machines from moves where pool is not null
    union
    select cluster, null, 0, 0 from stretches
),

states as (
    select
        cluster, pool, changed_at as low, lead(changed_at) over running as high,
        sum(machines) over running as nodes,
        known_sum(sum(millicores) over running, sum(no_cpu) over running) / 1000 as cores,
        known_sum(sum(bytes) over running, sum(no_memory) over running) as memory,
        known_sum(sum(gpus) over running, sum(no_gpus) over running) as cards,
        coalesce(sum(no_gpus) over running, 0) as uncounted
    from (from moves union all by name from starts)
    window running as (partition by cluster, pool order by changed_at)
),

state_days as (
    select states.*, unnest(generate_series(
        greatest(low, first_us) // 86400000000, (least(high, last_us) - 1) // 86400000000
    )) as day_number
    from states
    join (select cluster, min(low) as first_us, max(high) as last_us from stretches group by cluster) using (cluster)
),

observed_days as (
    select *, unnest(generate_series(low // 86400000000, (high - 1) // 86400000000)) as day_number
    from stretches
),

pieces as (
    select
        s.* exclude (low, high),
        least(s.high, o.high, (day_number + 1) * 86400000000) - greatest(s.low, o.low, day_number * 86400000000) as length
    from state_days as s
    join observed_days as o using (cluster, day_number)
)

select
    make_timestamp(day_number * 86400000000)::date as day,
    cluster,
    case when pool is null then 'cluster' else 'pool' end as level,
    pool,
    round(sum(length) / 3600000000, 3) as observed_hours,
    min(nodes)::bigint as min_nodes,
    round(sum(nodes * length) / sum(length), 3) as mean_nodes,
    max(nodes)::bigint as peak_nodes,
    case when count(cores) = count(*) then min(cores) end as min_cpu_capacity,
    round(known_sum(sum(cores * length), count(*) - count(cores)) / sum(length), 3) as mean_cpu_capacity,
    known_sum(max(cores), count(*) - count(cores)) as peak_cpu_capacity,
    case when count(memory) = count(*) then try_cast(min(memory) as bigint) end as min_memory_capacity_bytes,
    try_cast(known_sum(sum(memory * length), count(*) - count(memory)) / sum(length) as bigint) as mean_memory_capacity_bytes,
    try_cast(known_sum(max(memory), count(*) - count(memory)) as bigint) as peak_memory_capacity_bytes,
    case when count(cards) = count(*) then min(cards)::bigint end as min_gpus,
    round(known_sum(sum(cards * length), count(*) - count(cards)) / sum(length), 3) as mean_gpus,
    known_sum(max(cards), count(*) - count(cards))::bigint as peak_gpus,
    max(uncounted)::bigint as peak_unknown_gpu_nodes
from pieces
where length > 0
group by day_number, cluster, pool
having pool is null or peak_nodes > 0
