-- For each of node_spans that is a machine's, a row with no namespace, which has what pods could request there, and one
-- row per workload and set of labels, which has what it requested. Both are amounts times the hours in which pods are known.
--
-- GPUs are as the scheduler counts them, so a time slice is one.
create macro node_requests(start, stop) as table
with spans as materialized (
    select
        * exclude (allocatable, cpu_capacity, memory_capacity_bytes),
        row_number() over () as span,
        gpus_in(allocatable, 'device') as gpu_allocatable
    from node_spans(start, stop)
    where not is_virtual
),

-- Snapshots show pods from seen_from to seen_to, which stands for the span's hours in that period of known pods.
offered as materialized (
    select
        span, cluster, node_name, day, mib_per_card, gpu_allocatable / nullif(gpu_count, 0) as slices_per_card,
        greatest(valid_from, counted_from, known_from) as seen_from,
        least(possibly_until, known_to) as seen_to,
        node_hours(counted_from, surely_until, possibly_until, since := known_from, until := known_to) as known_hours
    from spans
    join (
        select *, make_timestamp(unnest(utc_midnights(known_from, known_to)))::date as day from known_periods('Pod', start, stop)
    ) using (cluster, day)
    where periods_overlap(counted_from, possibly_until, known_from, known_to)
),

pod_days as (
    select *, make_timestamp(unnest(utc_midnights(greatest(valid_from, start), least(valid_to, last_at))))::date as day
    from pods_between(start, stop)
    join (select cluster, max(seen_to) as last_at from offered group by cluster) using (cluster)
),

requested as (
    select
        span, namespace, workload_kind, workload, pod_labels, namespace_labels,
        sum(cpu_request * held) as cpu_requested_hours,
        sum(memory_request_bytes / 2 ** 30 * held) as memory_requested_gib_hours,
        sum(coalesce(cards_requested(shares, mib_per_card) * slices_per_card, gpu_request) * held) as gpu_requested_hours
    from (
        select *, known_hours * share_within(seen_from, seen_to, valid_from, coalesce(valid_to, seen_to)) as held
        from pod_days
        join offered using (cluster, node_name, day)
        where seen_from < seen_to and periods_overlap(valid_from, valid_to, seen_from, seen_to)
    )
    group by all
),

room as (
    select
        span,
        node_hours(counted_from, surely_until, possibly_until) as hours,
        coalesce(pods_known, 0) as known_hours,
        cpu_allocatable * pods_seen as cpu_allocatable_hours,
        memory_allocatable_bytes / 2 ** 30 * pods_seen as memory_allocatable_gib_hours,
        gpu_allocatable * pods_seen as gpu_allocatable_hours
    from spans
    left join (
        -- Before the day on which a node is first seen, no snapshot says what was requested of it.
        select span, sum(known_hours) as pods_known, sum(known_hours * (seen_from < seen_to)::int) as pods_seen
        from offered
        group by span
    ) using (span)
)

select
    day, cluster, node_uid, node_name, provider, region, zone, pool, instance_type, capacity_type, instance_id,
    variant, counted_from, surely_until, possibly_until, parts.* exclude (span)
from (from room union all by name from requested) as parts
join spans using (span)
