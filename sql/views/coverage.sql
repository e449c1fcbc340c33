-- One row per stretch of a cluster's record: observed, or a gap and its cause.
--
-- state: observed, failing (attempts failed), silent (no attempt for stale_after: the collector was down) or retired.
-- is_gap: True when failing or silent.
-- started_at: The stretch's first attempt; for a silence, the last attempt before it.
-- ended_at: Where the next stretch starts. NULL while it is ongoing.
-- ongoing: True for the cluster's last stretch.
-- hours: Its length, up to now if it is ongoing.
-- attempts: The snapshots tried in it.
-- error_class: The kind of failure. A new kind starts a new stretch.
-- error: The stretch's first failure in words.
create view coverage as
with attempts as (
    select
        cluster, taken_at, status, error_class, error,
        row_number() over in_turn as attempt_number,
        lag(status || coalesce(error_class, '')) over in_turn is distinct from status || coalesce(error_class, '') as differs,
        lag(taken_at) over in_turn as previous_at,
        lead(taken_at) over in_turn as next_at
    from snapshots
    where kind = 'Node'
    window in_turn as (partition by cluster order by taken_at)
),

judged as (
    select
        attempts.*,
        coalesce(epoch(stale_after), 86400) / 3600 as patience,
        differs or hours_between(previous_at, taken_at) > patience as starts_stretch,
        status <> 'retired' and hours_between(taken_at, coalesce(next_at, now())) > patience as starts_silence
    from attempts
    left join cluster_cadence using (cluster)
    where starts_stretch or starts_silence or next_at is null
),

edges as (
    select
        cluster, taken_at, error_class, error, attempt_number,
        unnest([
            case when starts_stretch then case status when 'ok' then 'observed' when 'failed' then 'failing' else status end end,
            case when starts_silence then 'silent' end
        ]) as state,
        max(attempt_number) over (partition by cluster) + 1 as end_number
    from judged
),

stretches as (
    select
        *,
        attempt_number + (state = 'silent')::int as first_number,
        lead(taken_at) over in_turn as ended_at,
        coalesce(lead(attempt_number + (state = 'silent')::int) over in_turn, end_number) as next_number
    from edges
    where state is not null
    window in_turn as (partition by cluster order by taken_at, state = 'silent')
)

select
    cluster,
    state,
    state in ('failing', 'silent') as is_gap,
    taken_at as started_at,
    ended_at,
    ended_at is null as ongoing,
    round(greatest(hours_between(taken_at, coalesce(ended_at, now())), 0), 3) as hours,
    next_number - first_number as attempts,
    case when state = 'failing' then error_class end as error_class,
    case when state = 'failing' then error end as error
from stretches
