-- One row per cluster and point of a series at which its state is known, with the observation that gives it.
-- `step_number` counts the points from 1. The times are TIMESTAMPTZ, and the steps are taken in UTC.
create macro series_points(first_point, last_point, step) as table
with moments as (
    select unnest(generate_series(
        make_timestamp(epoch_us(first_point)), make_timestamp(epoch_us(least(last_point, now()))), step::interval
    )) as moment
),

points as (
    select cluster, step_number, ts
    from (select cluster, min(taken_at) as first_ok_at from landmark_observations() group by cluster)
    join (select row_number() over (order by moment) as step_number, make_timestamptz(epoch_us(moment)) as ts from moments)
        on ts >= first_ok_at
),

steps as (
    select *, lead(status) over (partition by cluster order by taken_at) as next_status
    from listings(first_point, last_point, ['Node'])
    where status <> 'failed'
)

select p.cluster, step_number, ts, taken_at as observed_at, ts > taken_at + holds_for(source, stale_after) as is_stale
from points as p
asof join steps as l on l.cluster = p.cluster and l.taken_at <= p.ts
-- State is carried across a gap only if an observation closes it.
where status = 'ok' and (next_status = 'ok' or ts <= taken_at + stale_after)
