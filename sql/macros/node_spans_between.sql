-- One row per node, unbroken stay and UTC day from start to stop: the node was surely there from counted_from to
-- surely_until, and possibly until possibly_until. Without `by_day`, a stay is one row, on its first day.
create macro node_spans_between(start, stop, by_day := true) as table
with lives as materialized (
    from node_lifetimes_since(utc(start))
    where started_at < utc(stop)
),

-- A node that went and came back under one uid is not counted while it was away.
stays as materialized (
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
    join snapshot_steps_between(greatest((select least(min(left_at), now()) from stays), utc(start)), timestamptz '9999-12-31') as s
        on s.cluster = y.cluster and s.next_at is not distinct from y.left_at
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
        epoch_us(least(surely_until, utc(stop), true_until)) as sure,
        epoch_us(least(possibly_until, utc(stop), true_until)) as high
    from spans
    -- A snapshot that is dated in the future proves no hours.
    join (select cluster, last_ok_at as true_until from cluster_cadence where last_ok_at is not null) using (cluster)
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

cut as (
    select
        cluster,
        node_uid,
        make_timestamp(midnight)::date as day,
        greatest(low, midnight) as first_us,
        case when by_day then midnight + 86400000000 end as last_us,
        make_timestamptz(first_us) as counted_from,
        make_timestamptz(greatest(least(sure, last_us), first_us)) as surely_until,
        make_timestamptz(least(high, last_us)) as possibly_until
    from days
)

select
    day, cluster, node_uid, node_name, provider, region, zone, pool, instance_type, capacity_type, instance_id, is_virtual,
    cpu_capacity, memory_capacity_bytes, gpu_count, counted_from, surely_until, possibly_until
from cut
join lives using (cluster, node_uid)
