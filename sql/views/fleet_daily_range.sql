-- One row per UTC day and cluster, and one for each pool that had nodes that day: the least, the mean and the most.
-- Peaks do not add up, so choose a level and do not sum its pools. Virtual nodes are left out.
--
-- day: The UTC day. A day outside the record has no row.
-- level: cluster for the whole cluster, or pool.
-- pool: The pool, or unknown. NULL for the whole cluster.
-- observed_hours: How much of the day these figures cover. The last state is carried across a gap.
-- min_nodes: The fewest nodes at one time.
-- mean_nodes: The hours of node_hours_daily, over observed_hours.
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
-- gap_hours: The part of observed_hours that lies in gaps.
create view fleet_daily_range as
-- Times are in microseconds. A stretch runs from one observation to the last before a retirement, and includes that instant.
with stretches as materialized (
    select cluster, epoch_us(greatest(min(taken_at), pruned_before('nodes'))) as low, epoch_us(max(taken_at)) + 1 as high
    from (
        select *, count(*) filter (status = 'retired') over (partition by cluster order by taken_at) as retirements
        from ledger_landmarks()
        where kind = 'Node' and taken_at <= latest_true_time()
    )
    where status = 'ok'
    group by cluster, retirements
    having high > low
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
    from bridged('nodes_history', timestamptz '0001-01-02 00:00:00Z', timestamptz '9999-01-01 00:00:00Z')
    where not is_virtual
),

moves as (
    select
        cluster, pool, changed_at,
        sum(sign) as real_nodes,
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
    select cluster, pool, 0 as changed_at, 0 as real_nodes from moves where pool is not null
    union
    select cluster, null, 0, 0 from stretches
),

states as (
    select
        cluster, pool, changed_at as low, lead(changed_at) over running as high,
        sum(real_nodes) over running as nodes,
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
        least(s.high, o.high, (day_number + 1) * 86400000000) - greatest(s.low, o.low, day_number * 86400000000) as length,
        length - (o.high <= least(s.high, (day_number + 1) * 86400000000))::int as elapsed
    from state_days as s
    join observed_days as o using (cluster, day_number)
),

seen as (
    select
        make_timestamp(day_number * 86400000000)::date as day, cluster, pool,
        sum(elapsed) / 3600000000 as covered,
        min(nodes) as min_nodes, max(nodes) as peak_nodes, max(uncounted) as peak_uncounted,
        case when count(columns(['cores', 'memory', 'cards'])) = count(*) then min(columns(['cores', 'memory', 'cards'])) end as "min_\0",
        known_sum(max(cores), count(*) - count(cores)) as peak_cores,
        known_sum(max(memory), count(*) - count(memory)) as peak_memory,
        known_sum(max(cards), count(*) - count(cards)) as peak_cards
    from pieces
    where length > 0
    group by all
),

-- Decimals add up the same in any order.
used as (
    select
        day, cluster, pool as used_pool,
        sum(try_cast(columns(['hours', 'cpu_hours', 'memory_gib_hours', 'gpu_hours']) as decimal(28, 9)))::double
    from node_hours_daily
    where not is_virtual
    group by grouping sets ((day, cluster), (day, cluster, pool))
),

gaps as (
    select
        make_timestamp(midnight)::date as day, cluster,
        sum(least(epoch_us(ended_at), midnight + 86400000000) - greatest(epoch_us(started_at), midnight)) / 3600000000 as gap_hours
    from (
        select *, unnest(utc_midnights(started_at, ended_at)) as midnight
        from coverage
        semi join stretches on stretches.cluster = coverage.cluster and epoch_us(started_at) >= low and epoch_us(ended_at) < high
        where is_gap
    )
    group by all
),

-- A day that is a single instant has no hours, and its mean is what was there.
means as (
    select
        seen.*, coalesce(gap_hours, 0) as in_gaps,
        case when covered > 0 then coalesce(hours, 0) / covered else peak_nodes end as nodes,
        case when covered > 0 and peak_cores is not null then coalesce(cpu_hours, 0) / covered else peak_cores end as cores,
        case when covered > 0 and peak_memory is not null then coalesce(memory_gib_hours, 0) * 2 ** 30 / covered else peak_memory end as memory,
        case when covered > 0 and peak_cards is not null then coalesce(gpu_hours, 0) / covered else peak_cards end as cards
    from seen
    left join used on used.day = seen.day and used.cluster = seen.cluster and used_pool is not distinct from pool
    left join gaps on gaps.day = seen.day and gaps.cluster = seen.cluster
)

-- Hours also run between snapshots, so a mean can show that there were more or fewer than any snapshot saw.
select
    day,
    cluster,
    case when pool is null then 'cluster' else 'pool' end as level,
    pool,
    round(covered, 6) as observed_hours,
    least(means.min_nodes, floor(round(nodes, 6)))::bigint as min_nodes,
    round(nodes::decimal(28, 9), 6)::double as mean_nodes,
    greatest(means.peak_nodes, ceil(round(nodes, 6)))::bigint as peak_nodes,
    case when min_cores is not null then least(min_cores, round(cores, 3)) end as min_cpu_capacity,
    round(cores, 3) as mean_cpu_capacity,
    greatest(peak_cores, round(cores, 3)) as peak_cpu_capacity,
    case when min_memory is not null then try_cast(least(min_memory, memory) as bigint) end as min_memory_capacity_bytes,
    try_cast(memory as bigint) as mean_memory_capacity_bytes,
    try_cast(greatest(peak_memory, memory) as bigint) as peak_memory_capacity_bytes,
    case when min_cards is not null then least(min_cards, floor(round(cards, 3)))::bigint end as min_gpus,
    round(cards, 3) as mean_gpus,
    greatest(peak_cards, ceil(round(cards, 3)))::bigint as peak_gpus,
    peak_uncounted::bigint as peak_unknown_gpu_nodes,
    round(in_gaps, 6) as gap_hours
from means
where pool is null or means.peak_nodes > 0 or nodes > 0
