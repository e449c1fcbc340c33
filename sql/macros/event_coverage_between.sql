-- The rows of event_coverage that touch the time from start to stop, which are TIMESTAMPTZ. A period that reaches
-- beyond that time is cut at the nearest observation outside it.
create macro event_coverage_between(start, stop) as table
with reach as materialized (
    select
        s.cluster,
        s.taken_at as moment,
        -- A list holds the last hour, and an exporter's log everything since its oldest Event.
        least(s.taken_at - interval 1 hour, e.oldest_at) as since
    from snapshots_around('Event', start, timestamptz '9999-12-31') as s
    left join (select cluster, seen_at, min(last_at) as oldest_at from kube_events_history group by cluster, seen_at) as e
        on e.cluster = s.cluster and e.seen_at = s.taken_at
    where s.status = 'ok'
),

steps as (
    select cluster, taken_at, next_at, taken_at + to_microseconds((epoch_us(next_at) - epoch_us(taken_at)) // 2) as moment
    from snapshot_steps_between(start, stop)
    where status = 'ok' and next_status = 'ok'
),

hours as (
    select cluster, epoch_us(moment) // 3600000000 as hour, min(moment) as first_at, max(moment) as last_at
    from reach
    group by all
),

-- Most intervals are settled by a list in the hour that they end in, or the next, which spares sorting them.
judged as materialized (
    select s.*, (own.last_at >= s.moment or epoch_us(later.first_at) - epoch_us(next_at) < 3600000000) is true as is_plain
    from steps as s
    left join hours as own on own.cluster = s.cluster and own.hour = epoch_us(next_at) // 3600000000
    left join hours as later on later.cluster = s.cluster and later.hour = epoch_us(next_at) // 3600000000 + 1
),

covered as (
    select cluster, taken_at, next_at from judged where is_plain
    union all
    select cluster, taken_at, next_at
    from (
        (from judged where not is_plain)
        union all by name
        (from reach semi join (from judged where not is_plain) using (cluster))
    )
    qualify min(since) over (partition by cluster order by moment desc) < next_at
),

ends as (
    select *, taken_at is distinct from lag(next_at) over in_turn as is_first
    from covered
    window in_turn as (partition by cluster order by taken_at)
    qualify is_first or next_at is distinct from lead(taken_at) over in_turn
)

select cluster, min(taken_at) as started_at, max(next_at) as ended_at
from (select *, count(*) filter (is_first) over (partition by cluster order by taken_at) as period from ends)
group by cluster, period
