-- The rows of node_hours_daily, counting only the hours from start to stop. Without `by_day`, a stay's hours all fall
-- on its first day, which is faster for totals.
create macro node_hours_between(start, stop, by_day := true) as table
with lives as materialized (
    from node_lifetimes
    where (gone_at is null or gone_at >= utc(start)) and started_at < utc(stop)
),

-- A node that went and came back under one uid is not counted while it was away.
stays as (
    select cluster, node_uid, min(valid_from) as came_at, arg_max_null(valid_to, valid_from) as left_at
    from (
        select *, count(*) filter (is_return) over (partition by cluster, node_uid order by valid_from) as stay
        from (
            select
                cluster, node_uid, valid_from, valid_to,
                valid_from > lag(valid_to) over (partition by cluster, node_uid order by valid_from) as is_return
            from nodes_history
            semi join (from lives where was_absent) using (cluster, node_uid)
        )
    )
    group by cluster, node_uid, stay
),

stays_seen as (
    select y.*, s.taken_at as seen_until, s.next_status
    from stays as y
    join snapshot_steps as s on s.cluster = y.cluster and s.next_at is not distinct from y.left_at
),

-- A retirement is no observation, so no hours run up to it.
spans as (
    select cluster, node_uid, started_at as counted_from, last_seen_at as surely_until,
        case when ended_by in ('removed', 'rebuilt') then gone_at else last_seen_at end as possibly_until
    from lives
    where not was_absent
    union all
    select cluster, node_uid, case when came_at = first_seen_at then started_at else came_at end, seen_until,
        case when next_status = 'ok' then left_at else seen_until end
    from stays_seen
    join lives using (cluster, node_uid)
),

-- Times are in microseconds from here on.
clipped as (
    select
        cluster,
        node_uid,
        epoch_us(greatest(counted_from, utc(start))) as low,
        epoch_us(least(surely_until, utc(stop))) as sure,
        epoch_us(least(possibly_until, utc(stop))) as high
    from spans
    where high > low or (high = low and counted_from = possibly_until)
),

days as (
    select
        *,
        epoch_us(unnest(generate_series(
            make_timestamp(low)::date::timestamp,
            make_timestamp(case when by_day then greatest(high - 1, low) else low end),
            interval 1 day
        ))) as midnight
    from clipped
),

counted as (
    select
        cluster,
        node_uid,
        make_timestamp(midnight)::date as day,
        sum(greatest(least(sure, case when by_day then midnight + 86400000000 end) - greatest(low, midnight), 0))
            / 3600000000 as hours_min,
        sum(least(high, case when by_day then midnight + 86400000000 end) - greatest(low, midnight))
            / 3600000000 as hours_max
    from days
    group by cluster, node_uid, midnight
)

select
    day, cluster, node_uid, node_name, provider, region, zone, pool, instance_type, capacity_type, instance_id, is_virtual,
    hours_min,
    hours_max,
    (hours_min + hours_max) / 2 as hours,
    case when is_virtual then 0 else hours * cpu_capacity end as cpu_hours,
    case when is_virtual then 0 else hours * gpu_count end as gpu_hours,
    case when is_virtual then 0 else hours_min * gpu_count end as gpu_hours_min,
    case when is_virtual then 0 else hours_max * gpu_count end as gpu_hours_max
from counted
join lives using (cluster, node_uid)
