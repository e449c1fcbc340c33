-- The rows of coverage that touch the time from start to stop, which are TIMESTAMPTZ. The gaps are whole. A stretch
-- that is no gap is right only within that time.
create macro coverage_between(start, stop) as table
with attempts as (
    select
        cluster, taken_at, status, error_class, error,
        row_number() over in_turn as attempt_number,
        lag(status || coalesce(error_class, '')) over in_turn is distinct from status || coalesce(error_class, '') as differs,
        source,
        lag(source) over in_turn as previous_source,
        lag(taken_at) over in_turn as previous_at,
        lead(taken_at) over in_turn as next_at
    from (
        select cluster, taken_at, status, source, null as error_class, null as error
        from snapshots_around('Node', least(start, now()), stop)
        where status <> 'failed'
        union all
        -- A run of failures may have begun at any time before.
        select cluster, taken_at, status, source, error_class, error
        from snapshots
        where kind = 'Node' and status = 'failed'
    )
    where taken_at <= latest_true_time()
    window in_turn as (partition by cluster order by taken_at)
),

judged as (
    select
        attempts.*,
        coalesce(epoch(holds_for(source, stale_after)), 86400) / 3600 as patience,
        coalesce(epoch(holds_for(previous_source, stale_after)), 86400) / 3600 as previous_patience,
        differs or hours_between(previous_at, taken_at) > previous_patience as starts_stretch,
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
where started_at <= stop and (ongoing or ended_at > start)
