-- One row per version of a node and UTC day from start to stop: the node was surely like that from counted_from to
-- surely_until, and possibly until possibly_until. Without `by_day`, a version is one row, on its first day.
-- `variant` tells a node's versions apart where they differ in what its hours and its cost are kept by.
create macro node_spans(start, stop, by_day := true) as table
with versions as (
    select
        v.*,
        valid_from = first_seen_at as is_first,
        greatest(case when not is_first then valid_from end, started_at) as began_at,
        case when valid_to = gone_at or a.left_at is not null then valid_to end as missed_at
    from bridged('nodes_history', start, timestamptz '9999-01-01 00:00:00Z') as v
    join node_lives(start, stop) using (cluster, node_uid)
    left join (from node_absences(start, stop) where not is_bridged) as a
        on a.cluster = v.cluster and a.node_uid = v.node_uid and a.left_at = v.valid_to
    where least(created_at, valid_from) < stop
),

-- Times are in microseconds from here on. A retirement is no observation, so no hours run up to it.
clipped as (
    select
        v.*,
        epoch_us(greatest(began_at, start)) as low,
        epoch_us(least(coalesce(s.taken_at, valid_to), last_ok_at, stop)) as sure,
        epoch_us(least(case when next_status = 'retired' then s.taken_at else valid_to end, last_ok_at, stop)) as high
    from versions as v
    join (select cluster, max(taken_at) as last_ok_at from landmark_observations() where taken_at <= latest_true_time() group by all)
        using (cluster)
    left join snapshot_steps_between(start, stop) as s on s.cluster = v.cluster and s.next_at = v.missed_at
    -- A node that has had no time yet is there all the same.
    where high > low or (is_first and high = low and low = epoch_us(began_at) and began_at < stop)
),

days as (
    select *, unnest(range(low // 86400000000 * 86400000000, case when by_day then greatest(high, low + 1) else low + 1 end, 86400000000)) as midnight
    from clipped
),

cut as (
    select
        *,
        greatest(low, midnight) as first_us,
        case when by_day then midnight + 86400000000 end as last_us,
        make_timestamptz(first_us) as counted_from,
        make_timestamptz(greatest(least(sure, last_us), first_us)) as surely_until,
        make_timestamptz(least(high, last_us)) as possibly_until
    from days
)

select
    make_timestamp(midnight)::date as day, cluster, node_uid, node_name, provider, region,
    coalesce(columns(['zone', 'pool', 'instance_type', 'capacity_type']), 'unknown'),
    instance_id, is_virtual, cpu_capacity, memory_capacity_bytes, gpu_count, cpu_allocatable, memory_allocatable_bytes,
    allocatable, card_mib(annotations) as mib_per_card, valid_from, counted_from, surely_until, possibly_until,
    hash(node_name, provider, region, zone, pool, instance_type, capacity_type, instance_id, is_virtual) as variant
from cut
